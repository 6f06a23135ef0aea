/*
 * A copy whose caller does not say when it runs is found by its own landmarks. It runs from the
 * first of them in a trace to the last, unless a call or a statement of another copy comes between.
 * gcc interleaves those freely, but marks a heading, so there only that mark begins another call.
 * A lambda's does not, as its uses of what it has captured are marked there too.
 */
#include "statements/copies.h"

struct run {
	struct slice slice;
	uint32_t barriers; /* How many had been passed at its last step. */
	bool is_open;
	bool has_left_heading;
	bool has_passed_heading;
	bool marks_entries; /* Its copy has a mark of its heading. */
};

struct runner {
	struct copies *copies;
	const struct traces *traces;
	struct run *runs; /* For each copy. */
	uint32_t *open;
	uint32_t barriers;
};

static bool takes_runs(const struct copy *copy)
{
	return copy->match.function && !copy->is_tied;
}

static void close_run(struct runner *runner, uint32_t index)
{
	struct run *run = &runner->runs[index];
	if (run->marks_entries && !run->has_passed_heading && run->slice.start == AT_CALLER)
		run->slice.doubt = DOUBT_TANGLED;
	if (run->is_open)
		arrput(runner->copies->all[index].slices, run->slice);
	run->is_open = false;
}

static struct run *open_run(struct runner *runner, uint32_t index, const struct slice *trace,
			    uint32_t step, bool is_cleanup)
{
	const struct copy *copy = &runner->copies->all[index];
	close_run(runner, index);
	struct slice slice = { trace->weight,
			       step,
			       step,
			       NO_INDEX,
			       NO_INDEX,
			       AT_CALLER,
			       AT_CALLER,
			       .is_taken = trace->is_taken,
			       .first_block = trace->first_block };
	/* The clean-ups and handlers of a copy are entered by the unwinder. */
	if (is_cleanup && copy->is_ordinary)
		slice.start = AT_UNWINDER;
	runner->runs[index] = (struct run){ slice, runner->barriers, true,
					    .marks_entries = runner->runs[index].marks_entries };
	arrput(runner->open, index);
	return &runner->runs[index];
}

static uint32_t copy_of_junction(const struct runner *runner, uint32_t junction)
{
	uint32_t landmark =
		junction == NO_INDEX ? NO_INDEX : runner->traces->junctions[junction].landmark;
	return landmark == NO_INDEX ? 0 : copy_of_landmark(runner->copies, landmark);
}

static bool is_heading_mark(const struct runner *runner, uint32_t index,
			    const struct landmark *landmark)
{
	const struct source_function *source = runner->copies->all[index].match.function->source;
	struct position position = { landmark->place.line, landmark->column };
	if (landmark->kind != LANDMARK_STATEMENT || landmark->place.scope + 1 != index ||
	    position_compare(position, source->body) >= 0)
		return false;
	const struct span *span = function_span_at(source, position);
	return !span || span->node == HEADING_NODE;
}

static bool is_under_way(const struct runner *runner, const struct run *run)
{
	return run->is_open && (runner->copies->proc->evidence.marks_statements ||
				run->barriers == runner->barriers);
}

static void find_heading_marks(struct runner *runner)
{
	FOR_EACH(copy, runner->copies->all) {
		uint32_t index = copy - runner->copies->all;
		FOR_EACH(landmark, index && takes_runs(copy) ? copy->landmarks : NULL)
			runner->runs[index].marks_entries |= is_heading_mark(
				runner, index,
				&runner->copies->proc->evidence.landmarks[*landmark]);
	}
}

static void take_step(struct runner *runner, const struct slice *trace, uint32_t at)
{
	const struct proc *proc = runner->copies->proc;
	const struct step *step = &runner->traces->steps[at];
	const struct landmark *landmark = &proc->evidence.landmarks[step->landmark];
	enum presence presence = runner->copies->presences[step->landmark];
	bool is_barrier = presence >= HAS_MARK && !step->is_border;
	for (uint32_t index = copy_of_landmark(runner->copies, step->landmark); presence && index;
	     index = runner->copies->all[index].parent) {
		if (!takes_runs(&runner->copies->all[index]))
			continue;
		struct run *run = &runner->runs[index];
		bool is_heading = is_heading_mark(runner, index, landmark);
		bool begins_anew = is_heading && run->has_left_heading && !step->is_border &&
				   !runner->copies->all[index].match.function->source->is_lambda;
		bool goes_on = is_under_way(runner, run) && !begins_anew;
		bool may_have_drifted =
			presence == HAS_INSTRUCTIONS && proc->evidence.marks_statements;
		if (!goes_on && (may_have_drifted || (step->is_border && !is_heading)))
			continue;
		if (!goes_on)
			run = open_run(runner, index, trace, at, step->is_cleanup);
		run->slice.end_step = at + 1;
		run->barriers += is_barrier;
		run->has_left_heading |= !is_heading;
		run->has_passed_heading |= is_heading;
	}
	runner->barriers += is_barrier;
}

static void end_trace(struct runner *runner, const struct slice *trace)
{
	const struct copy *copies = runner->copies->all;
	bool is_cleanup = trace->to != NO_INDEX && runner->traces->junctions[trace->to].is_cleanup;
	for (uint32_t index = copy_of_junction(runner, trace->to); index;
	     index = copies[index].parent) {
		if (!takes_runs(&copies[index]))
			continue;
		struct run *run = &runner->runs[index];
		if (!is_under_way(runner, run))
			run = open_run(runner, index, trace, trace->end_step, is_cleanup);
		run->slice.end = AT_JUNCTION;
		run->slice.to = trace->to;
	}
	FOR_EACH(index, runner->open) {
		struct run *run = &runner->runs[*index];
		if (trace->end == AT_UNKNOWN && run->barriers == runner->barriers)
			run->slice.end = AT_UNKNOWN;
		close_run(runner, *index);
	}
	arrclear(runner->open);
}

static void take_trace(struct runner *runner, const struct slice *trace)
{
	const struct copy *copies = runner->copies->all;
	for (uint32_t index = copy_of_junction(runner, trace->from); index;
	     index = copies[index].parent) {
		if (!takes_runs(&copies[index]))
			continue;
		struct run *run = open_run(runner, index, trace, trace->first_step, false);
		run->slice.start = AT_JUNCTION;
		run->slice.from = trace->from;
		run->has_left_heading = true;
	}
	for (uint32_t at = trace->first_step; at < trace->end_step; at++)
		take_step(runner, trace, at);
	end_trace(runner, trace);
}

void copies_take_runs(struct copies *copies, const struct traces *traces)
{
	AUTO(free) struct run *runs = xcalloc(arrlenu(copies->all), sizeof(*runs));
	struct runner runner = { copies, traces, runs, NULL, 0 };
	find_heading_marks(&runner);
	FOR_EACH(trace, traces->all) {
		arrput(copies->all[0].slices, *trace);
		take_trace(&runner, trace);
	}
	arrfree(runner.open);
}
