/*
 * Draining has four stages. The functions of each file that ran are added to the profile. The
 * contexts of all trees are merged by their chains of calls. For each context, its few counters and
 * its breaks are solved for the count of every arc, and so of every point. Last, crashes and losses
 * are added.
 */
#include "drain/drain.h"

#include "base/parallel.h"
#include "drain/counts.h"
#include "drain/drainer.h"
#include "job/files.h"
#include "profile/index.h"
#include "profile/packed.h"
#include "promote/refusals.h"

enum {
	SHARES = 4
};

/* Calls that were refused a link, and went to the callee's overflow context. */
struct refused_calls {
	uint32_t callee;
	uint32_t label;
	uint32_t test;
	uint64_t count;
};

/* The contexts of some of the procedures, which one thread works through. */
struct workspace {
	struct drainer *drainer;
	uint32_t share;
	struct refused_calls *refused;
	uint64_t *values; /* These three are for one context at a time. */
	int64_t *arcs;
	struct count *counts;
};

static void workspace_free(struct workspace *workspace)
{
	arrfree(workspace->refused);
	arrfree(workspace->values);
	arrfree(workspace->arcs);
	arrfree(workspace->counts);
}

static void number_functions(struct drainer *drainer, struct plan *plan, uint32_t first_proc)
{
	for (uint32_t i = 0; i < plan->function_count; i++)
		if (!drainer->profile->procs[first_proc + i].unmeasured)
			drainer->functions[plan->request.first_function_id + i] =
				(struct function_entry){ .plan = plan,
							 .index = i,
							 .proc = first_proc + i };
}

static void describe_file(struct drainer *drainer, struct file *file)
{
	struct profile *profile = drainer->profile;
	uint32_t first = drainer->observed->is_over
				 ? description_move_to(file_description(file), profile)
				 : description_add_to(file_description(file), profile);
	arrlast(profile->objects).is_named = file->is_named;
	FOR_EACH(plan, drainer->observed->files->plans)
		if ((*plan)->file == file && (*plan)->is_published)
			number_functions(drainer, *plan, first);
	for (size_t i = first; i < arrlenu(profile->procs); i++)
		profile->procs[i].unmeasured |= file->is_incomplete;
	FOR_EACH(index, file->bare_hooks)
		arrput(drainer->hook_procs, first + *index);
}

struct counted_function drain_begin_function(struct drainer *drainer,
					     struct function_entry *function)
{
	struct proc *proc = &drainer->profile->procs[function->proc];
	if (!function->graph) {
		function->graph = program_graph(function->plan->request.program, function->index,
						WITH_BLOCKS);
		if (function->graph)
			function->origins = graph_points(function->graph,
							 drainer->observed->job->options->points);
		proc_unpack(proc);
	}
	return (struct counted_function){ function->graph, function->origins, proc };
}

/* The steps that derive a function's counts are worked out only if it has run. */
static void prepare(const struct function_entry *function, struct workspace *workspace)
{
	struct counter_plan *counter_plan = counter_plan_of(function);
	if (!counter_plan->is_known)
		counter_plan_prepare(counter_plan, function->graph);
	arrsetcap(workspace->values, arrlenu(counter_plan->counters) + 1);
	arrsetcap(workspace->arcs, arc_count(function->graph));
	arrsetcap(workspace->counts, arrlenu(function->origins) + 1);
}

/* The count of a promoted function's linked call is that of its edge, which this takes. */
static uint64_t take_linked_calls(const struct function_entry *function, uint32_t site,
				  int64_t *arcs)
{
	if (site >= arrlenu(function->graph->sites) ||
	    !site_is_linked(function->plan->promotion, &function->graph->sites[site]))
		return 0;
	int64_t *calls = &arcs[function->graph->sites[site].edge];
	uint64_t taken = *calls > 0 ? *calls : 0;
	*calls = 0;
	return taken;
}

static void count_linked_calls(struct drainer *drainer, uint32_t id,
			       const struct function_entry *function, struct workspace *workspace)
{
	FOR_EACH_OWNED(item, drainer->readings.link_starts, id) {
		struct counted_link *link = &drainer->readings.links[item];
		link->count = count_add(link->count,
					take_linked_calls(function, link->site, workspace->arcs));
	}
	const struct totals *totals = drainer->observed->backend->totals;
	if (!totals->overflows && !totals->lost_frames)
		return;
	FOR_EACH(site, function->graph->sites) {
		struct refused_calls calls = {
			function->proc - function->index + site->callee,
			drainer->contexts[id].label,
			drainer->profile->contexts[drainer->contexts[id].context].test,
			take_linked_calls(function, site - function->graph->sites, workspace->arcs)
		};
		if (calls.count)
			arrput(workspace->refused, calls);
	}
}

/* False if the counters make no sense. */
static bool drain_counts(struct drainer *drainer, uint32_t id, struct function_entry *function,
			 struct workspace *workspace)
{
	uint32_t number = function - drainer->functions;
	struct counted_function counted = drain_begin_function(drainer, function);
	if (!counted.graph)
		return false;
	prepare(function, workspace);
	const struct counter_plan *counter_plan = counter_plan_of(function);
	AUTO(arrfree) struct flow_break *breaks = readings_breaks(&drainer->readings, id, number);
	bool is_sound = readings_of_context(&drainer->readings, id, function->plan, function->index,
					    workspace->values);
	flow_solve(function->graph, counter_plan, workspace->values, breaks, workspace->arcs);
	struct solution solution = { counter_plan->is_known, workspace->arcs, breaks };
	is_sound = is_sound &&
		   counts_from_flow(&counted, &solution, workspace->counts,
				    &drainer->profile->contexts[drainer->contexts[id].context]);
	/* This uses up the arcs of calls, which are also the arms of conditional tail calls. */
	if (plan_promotes(function->plan, function->index))
		count_linked_calls(drainer, id, function, workspace);
	else
		drainer->trap_costs[number] +=
			probes_cost(function->graph, counter_plan, workspace->values);
	return is_sound;
}

static void drain_share(void *argument)
{
	struct workspace *workspace = argument;
	struct drainer *drainer = workspace->drainer;
	for (uint32_t id = 1; id < drainer->readings.owner_count; id++) {
		struct function_entry *function =
			function_numbered(drainer, drainer->readings.contexts[id].function_id);
		if (function && function->proc % SHARES == workspace->share &&
		    !drain_counts(drainer, id, function, workspace))
			drainer->is_lost[function->proc] = true;
	}
}

/* Caller 0 is the one that is not known. */
static void drain_calls(struct drainer *drainer)
{
	const struct readings *readings = &drainer->readings;
	for (uint32_t id = 0; id < readings->owner_count; id++) {
		FOR_EACH_OWNED(item, readings->link_starts, id) {
			const struct counted_link *link = &readings->links[item];
			uint32_t callee = drainer->contexts[link->callee].context;
			if (callee)
				contexts_add_call(drainer, id, link->site, callee, link->count);
		}
	}
}

struct error *drain_contexts(struct drainer *drainer)
{
	uint32_t count = backend_context_count(drainer->observed->backend);
	TRY(readings_load(&drainer->readings, drainer->observed, count, count));
	struct workspace workspaces[SHARES];
	contexts_merge(drainer);
	profile_drop_child_index(drainer->profile);
	for (uint32_t share = 0; share < SHARES; share++)
		workspaces[share] = (struct workspace){ .drainer = drainer, .share = share };
	parallel_each_large(workspaces, SHARES, sizeof(*workspaces), drain_share);
	drain_calls(drainer);
	for (uint32_t share = 0; share < SHARES; share++) {
		FOR_EACH(calls, workspaces[share].refused)
			contexts_add_call(
				drainer, 0, 0,
				overflow_context(drainer, calls->callee, calls->label, calls->test),
				calls->count);
		workspace_free(&workspaces[share]);
	}
	costs_add_samples(drainer);
	if (drainer->observed->job->heap_gib)
		allocations_add(drainer);
	if (!drainer->observed->job->options->pid &&
	    !drainer->observed->backend->settings->shared_root)
		costs_add_depths(drainer);
	return NULL;
}

static struct crash describe_crash(struct drainer *drainer, const struct crash_record *record)
{
	struct crash crash = { record->signal, ROOT_CONTEXT, 0, NO_PLACE };
	uint32_t function_id = record->function_id;
	if (drainer->contexts && context_is_merged(drainer, record->context)) {
		crash.context = drainer->contexts[record->context].context;
		function_id = drainer->readings.contexts[record->context].function_id;
	}
	const struct function_entry *function = function_numbered(drainer, function_id);
	if (!function)
		return crash;
	const struct call_site *sites = drainer->profile->procs[function->proc].sites;
	crash.vaddr = record->site < arrlenu(sites) ? sites[record->site].vaddr : record->vaddr;
	crash.place = description_place_at(file_description(function->plan->file), function->index,
					   crash.vaddr, drainer->profile);
	if (crash.context == ROOT_CONTEXT)
		crash.place.scope = NO_INDEX;
	return crash;
}

static struct error *fill_profile(struct drainer *drainer)
{
	const struct observations *observed = drainer->observed;
	FOR_EACH(file, observed->files->all)
		if ((*file)->has_run)
			describe_file(drainer, *file);
	drainer->is_lost = xcalloc(arrlenu(drainer->profile->procs), sizeof(bool));
	TRY(observed->job->strategy->drain(drainer));
	FOR_EACH(record, observed->crashes)
		arrput(drainer->profile->crashes, describe_crash(drainer, record));
	report_losses(drainer);
	tests_end(drainer);
	profile_add_backend(drainer->profile, observed->backend->ops->name);
	return NULL;
}

struct error *drain(const struct observations *observed, struct profile **out, double **trap_costs)
{
	AUTO(profile_free)
	struct profile *profile =
		profile_new(observed->job->program_path, observed->job->options->coverage);
	AUTO(free)
	struct function_entry *functions =
		xcalloc(observed->files->next_function_id, sizeof(*functions));
	AUTO(free) double *costs = xcalloc(observed->files->next_function_id, sizeof(*costs));
	struct drainer drainer = { .observed = observed,
				   .trap_costs = costs,
				   .profile = profile,
				   .functions = functions };
	struct error *error = fill_profile(&drainer);
	for (uint32_t number = 0; number < observed->files->next_function_id; number++)
		arrfree(functions[number].origins);
	readings_free(&drainer.readings);
	free(drainer.contexts);
	free(drainer.is_lost);
	owner_search_release(&drainer.owners);
	arrfree(drainer.hook_procs);
	TRY(error);
	profile_finish(profile);
	tests_drop_if_unnamed(profile);
	*out = TAKE(profile);
	if (trap_costs)
		*trap_costs = TAKE(costs);
	return NULL;
}
