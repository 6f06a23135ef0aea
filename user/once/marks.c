/* Reads the marks, and infers from them what was reached. */
#include "once/internal.h"

#include "plan/reach.h"

/* An arm's probe counts its hits in the counter before the arms'. */
static void mark_unwatched(const struct graph *graph, const struct counter *counters,
			   uint64_t *values)
{
	uint64_t hits = 0;
	for (size_t i = 0; i < arrlenu(counters); i++) {
		bool is_arm = counters[i].arc < block_arc(graph, 0);
		if (!is_arm)
			hits = counters[i].insn == NO_INDEX ? 1 : values[i];
		if (values[i])
			continue;
		if (counters[i].insn == NO_INDEX ? hits : is_arm && hits >= ONCE_PATIENCE)
			values[i] = MARK_UNWATCHED;
	}
}

static void cut_block(struct proc *proc, uint32_t point, bool was_reached, uint64_t run_to,
		      bool is_whole)
{
	FOR_EACH(cut, proc->cuts) {
		if (cut->point != point)
			continue;
		cut->count = !is_whole && cut->count;
		if (run_to > cut->vaddr)
			cut->vaddr = run_to;
	}
	if (!was_reached && !is_whole)
		arrput(proc->cuts, ((struct cut){ point, run_to, 1 }));
}

/* It may be called again, for another engine's marks. */
static void counts_from_reach(const struct counted_function *function, const struct reach *reach)
{
	const struct graph *graph = function->graph;
	struct proc *proc = function->proc;
	proc->calls |= reach->run_to[0] != 0;
	FOR_EACH(origin, function->origins) {
		struct point *point = &proc->points[origin - function->origins];
		uint32_t arc = origin_arc(graph, origin);
		uint64_t run_to = reach->run_to[origin->block];
		bool is_reached = origin->kind == POINT_ARM
					  ? reach->arcs[arc]
					  : run_to > origin_address(graph, origin);
		if (is_reached && origin->kind == POINT_BLOCK)
			cut_block(proc, point - proc->points, point->count, run_to,
				  reach->arcs[arc]);
		point->count |= is_reached;
		point->unmeasured = !point->count && (point->unmeasured || reach->in_doubt[arc]);
	}
}

/* Fills in a value for each counter of the function. */
static void read_marks(const struct drainer *drainer, uint32_t function_id, uint64_t *values)
{
	const struct function_entry *function = &drainer->functions[function_id];
	const struct plan *plan = function->plan;
	const struct counter *counters = counter_plan_of(function)->counters;
	if (!plan_promotes(plan, function->index)) {
		readings_of_probes(&drainer->readings, function_id, plan, function->index, values);
		mark_unwatched(function->graph, counters, values);
		return;
	}
	const uint8_t *marks =
		arena_at(drainer->observed->backend->arena,
			 plan->marks + plan->promotion->functions[function->index].first_mark,
			 arrlenu(counters));
	for (size_t i = 0; marks && i < arrlenu(counters); i++)
		values[i] = marks[i];
}

static bool may_have_run(const struct drainer *drainer, uint32_t id)
{
	const struct function_entry *function = &drainer->functions[id];
	return !plan_promotes(function->plan, function->index) ||
	       plan_has_marked(function->plan, drainer->observed->backend->arena,
			       function->index) ||
	       owns_any(drainer->readings.break_starts, id);
}

void once_drain(struct drainer *drainer)
{
	const struct observations *observed = drainer->observed;
	for (uint32_t id = 1; id < observed->files->next_function_id; id++) {
		struct function_entry *function = function_numbered(drainer, id);
		if (!function || !may_have_run(drainer, id))
			continue;
		struct counted_function counted = drain_begin_function(drainer, function);
		const struct counter *counters = counter_plan_of(function)->counters;
		AUTO(free) uint64_t *values = xcalloc(arrlenu(counters) + 1, sizeof(*values));
		AUTO(arrfree)
		struct flow_break *breaks = readings_breaks(&drainer->readings, id, id);
		read_marks(drainer, id, values);
		struct reach reach = reach_solve(function->graph, counters, values, breaks,
						 !observed->job->options->pid);
		counts_from_reach(&counted, &reach);
		reach_free(&reach);
	}
}
