/*
 * Solves each context's few counters and its breaks for the count of every arc, and so of every
 * point and call. It goes function by function, so that what it needs stays in the cache. Most
 * contexts have the very counters of an earlier one, so recent results are remembered, and the
 * contexts share their list of counts. Threads take a range of contexts at a time.
 */
#include "base/hash.h"
#include "base/parallel.h"
#include "drain/comparisons.h"
#include "drain/drainer.h"
#include "job/files.h"
#include "promote/refusals.h"

#include <sys/param.h>

enum {
	RANGE = 1 << 12,
	MEMO_BITS = 10,
	AHEAD = 6, /* Of contexts, for fetching. */
};

/* What a function's counters have come to. */
struct result {
	const struct function_entry *function; /* NULL unless another context can use it. */
	uint64_t *values;
	uint64_t *calls; /* For each site that promoted code links by itself; 0 for the others. */
	uint32_t shared; /* The place of its counts. */
	bool is_sound;
};

struct found_cut {
	uint32_t id;
	struct cut cut;
};

/* Calls that were refused a link, and went to the callee's overflow context. */
struct refused_calls {
	uint32_t id;
	uint32_t callee;
	uint64_t count;
};

/* For a context whose counters make no sense, or whose probes have cost something. */
struct verdict {
	uint32_t function_id;
	bool is_lost;
	double trap_cost;
};

struct solver {
	struct drainer *drainer;
	uint32_t next_range;
	uint32_t last_shared;
	struct workspace *workspaces;
};

/* One thread's. */
struct workspace {
	struct solver *solver;
	struct drainer *drainer;
	/* These three wait until all threads are done. */
	struct found_cut *cuts;
	struct refused_calls *refused;
	struct verdict *verdicts;
	struct result *memo; /* By a hash of the function and the values. */
	uint64_t *values;    /* The rest are for one context at a time. */
	int64_t *arcs;
	struct count *counts;
	uint64_t *calls;
};

static void prepare_function(struct drainer *drainer, struct function_entry *function)
{
	struct counted_function counted = drain_begin_function(drainer, function);
	struct counter_plan *counter_plan = counter_plan_of(function);
	if (!counted.graph)
		return;
	if (!counter_plan->is_known)
		counter_plan_prepare(counter_plan, counted.graph);
	counts_mark_unknown(&counted, counter_plan->is_known);
	comparisons_add(counted.proc, counter_plan);
}

void solving_prepare(struct drainer *drainer)
{
	for (uint32_t number = 0; number < drainer->observed->files->next_function_id; number++)
		if (function_numbered(drainer, number) &&
		    owns_any(drainer->readings.function_starts, number))
			prepare_function(drainer, &drainer->functions[number]);
}

static void list_linked_calls(const struct function_entry *function,
			      const struct workspace *workspace, uint64_t **calls)
{
	const struct counter *counters = counter_plan_of(function)->counters;
	const struct site *sites = function->graph->sites;
	arrclear(*calls);
	if (!plan_promotes(function->plan, function->index))
		return;
	FOR_EACH(site, sites) {
		int64_t count = workspace->arcs[site->edge];
		arrput(*calls,
		       count > 0 && site_is_linked(function->plan->promotion, site) ? count : 0);
	}
	for (size_t i = arrlenu(counters) - comparison_counter_count(counter_plan_of(function));
	     i-- > 0 && counters[i].arc == NO_INDEX;) {
		int64_t hits = (int64_t)(workspace->arcs[sites[counters[i].site].edge] -
					 workspace->values[i]);
		(*calls)[counters[i].site] = hits > 0 ? hits : 0;
	}
}

/* The misses of an import have links too, which may lead to another file. */
static bool takes_linked_calls(const struct readings *readings,
			       const struct function_entry *function,
			       const struct counted_link *link)
{
	const struct site *site = &function->graph->sites[link->site];
	return site->kind != SITE_IMPORT ||
	       (link->callee < readings->owner_count &&
		readings->contexts[link->callee].function_id ==
			function->plan->request.first_function_id + site->callee);
}

/* Returns their place. */
static uint32_t keep_counts(const struct workspace *workspace)
{
	if (!arrlenu(workspace->counts))
		return 0;
	struct count *copy = NULL;
	uint32_t place = __atomic_add_fetch(&workspace->solver->last_shared, 1, __ATOMIC_RELAXED);
	arrappend(copy, workspace->counts);
	workspace->drainer->profile->shared_counts[place] = copy;
	return place;
}

static void solve(struct workspace *workspace, uint32_t id, const struct function_entry *function,
		  const struct flow_break *breaks, struct result *result)
{
	const struct counter_plan *counter_plan = counter_plan_of(function);
	struct counted_function counted = { function->graph, function->origins, NULL };
	arrsetcap(workspace->arcs, arc_count(function->graph));
	flow_solve(function->graph, counter_plan, workspace->values, breaks, workspace->arcs);
	struct solution solution = { counter_plan->is_known, workspace->arcs, breaks };
	AUTO(arrfree) struct cut *cuts = NULL;
	result->is_sound = counts_from_flow(&counted, &solution, &workspace->counts, &cuts);
	if (result->is_sound)
		comparisons_count(&counted, counter_plan, &solution, workspace->values,
				  &workspace->counts);
	FOR_EACH(cut, cuts)
		arrput(workspace->cuts, ((struct found_cut){ id, *cut }));
	result->shared = keep_counts(workspace);
	list_linked_calls(function, workspace, &result->calls);
	result->function = breaks ? NULL : function;
	arrclear(result->values);
	arrappend(result->values, workspace->values);
}

static const struct result *result_of(struct workspace *workspace, uint32_t id,
				      const struct function_entry *function)
{
	uint32_t number = function - workspace->drainer->functions;
	uint64_t hash = hash_add(0, number);
	FOR_EACH(value, workspace->values)
		hash = hash_add(hash, *value);
	struct result *result = &workspace->memo[hash >> (64 - MEMO_BITS)];
	struct flow_break *breaks = readings_breaks(&workspace->drainer->readings, id, number);
	size_t size = arrlenu(workspace->values) * sizeof(*workspace->values);
	if (breaks || result->function != function ||
	    (size && memcmp(result->values, workspace->values, size) != 0))
		solve(workspace, id, function, breaks, result);
	arrfree(breaks);
	return result;
}

/* The count of a promoted function's linked call is that of its edge, which one link takes. */
static void count_linked_calls(struct workspace *workspace, uint32_t id,
			       const struct function_entry *function, const struct result *result)
{
	const struct readings *readings = &workspace->drainer->readings;
	const struct totals *totals = readings->observed->backend->totals;
	bool may_have_refused = totals->overflows || totals->lost_frames;
	if (!owns_any(readings->link_starts, id) && !may_have_refused)
		return;
	arrclear(workspace->calls);
	arrappend(workspace->calls, result->calls);
	FOR_EACH_OWNED(item, readings->link_starts, id) {
		struct counted_link *link = &readings->links[item];
		if (link->site >= arrlenu(workspace->calls) ||
		    !takes_linked_calls(readings, function, link))
			continue;
		link->count = count_add(link->count, workspace->calls[link->site]);
		workspace->calls[link->site] = 0;
	}
	uint32_t first_proc = function->proc - function->index;
	for (size_t i = 0; may_have_refused && i < arrlenu(workspace->calls); i++)
		if (workspace->calls[i])
			arrput(workspace->refused,
			       ((struct refused_calls){
				       id, first_proc + function->graph->sites[i].callee,
				       workspace->calls[i] }));
}

/* False if the counters make no sense. */
static bool solve_context(struct workspace *workspace, uint32_t id,
			  const struct function_entry *function)
{
	struct drainer *drainer = workspace->drainer;
	size_t count = arrlenu(counter_plan_of(function)->counters);
	arrsetcap(workspace->values, count + 1);
	arrtruncate(workspace->values, count);
	bool is_sound = readings_of_context(&drainer->readings, id, function->plan, function->index,
					    workspace->values);
	const struct result *result = result_of(workspace, id, function);
	drainer->solved[id].shared = result->shared;
	if (plan_promotes(function->plan, function->index))
		count_linked_calls(workspace, id, function, result);
	return is_sound && result->is_sound;
}

static void visit_context(struct workspace *workspace, uint32_t id)
{
	struct drainer *drainer = workspace->drainer;
	const struct function_entry *function =
		function_numbered(drainer, drainer->readings.contexts[id].function_id);
	if (!function)
		return;
	bool is_promoted = plan_promotes(function->plan, function->index);
	drainer->solved[id].depths = readings_depths(&drainer->readings, id, is_promoted);
	struct verdict verdict = { function - drainer->functions,
				   !function->graph || !solve_context(workspace, id, function), 0 };
	if (function->graph && !is_promoted)
		verdict.trap_cost =
			probes_cost(function->graph, counter_plan_of(function), workspace->values);
	if (verdict.is_lost || !is_promoted)
		arrput(workspace->verdicts, verdict);
}

static void hand_in(struct workspace *workspace)
{
	struct drainer *drainer = workspace->drainer;
	struct profile *profile = drainer->profile;
	FOR_EACH(found, workspace->cuts)
		arrput(profile->contexts[drainer->contexts[found->id].context].cuts, found->cut);
	FOR_EACH(calls, workspace->refused) {
		const struct merged_context *caller = &drainer->contexts[calls->id];
		uint32_t callee = overflow_context(drainer, calls->callee, caller->label,
						   profile->contexts[caller->context].test);
		contexts_add_call(drainer, 0, 0, callee, calls->count);
	}
	FOR_EACH(verdict, workspace->verdicts) {
		drainer->is_lost[drainer->functions[verdict->function_id].proc] |= verdict->is_lost;
		drainer->trap_costs[verdict->function_id] += verdict->trap_cost;
	}
	arrfree(workspace->cuts);
	arrfree(workspace->refused);
	arrfree(workspace->verdicts);
}

/* False if none is left. */
static bool solve_range(struct workspace *workspace)
{
	const struct readings *readings = &workspace->drainer->readings;
	const uint32_t *ids = readings->by_function;
	uint32_t range = __atomic_fetch_add(&workspace->solver->next_range, 1, __ATOMIC_RELAXED);
	uint32_t first = range * RANGE, end = MIN(first + RANGE, readings->owned_records);
	for (uint32_t i = first; i < end; i++) {
		if (i + 2 * AHEAD < end) {
			readings_fetch_record(readings, ids[i + 2 * AHEAD]);
			readings_fetch_counts(readings, ids[i + AHEAD]);
			__builtin_prefetch(&workspace->drainer->solved[ids[i + AHEAD]]);
		}
		visit_context(workspace, ids[i]);
	}
	return first < end;
}

static void solve_ranges(void *argument, size_t thread)
{
	struct solver *solver = argument;
	struct workspace workspace = { .solver = solver, .drainer = solver->drainer };
	workspace.memo = xcalloc(1 << MEMO_BITS, sizeof(*workspace.memo));
	while (solve_range(&workspace)) {
	}
	for (size_t i = 0; i < 1 << MEMO_BITS; i++) {
		arrfree(workspace.memo[i].values);
		arrfree(workspace.memo[i].calls);
	}
	free(workspace.memo);
	arrfree(workspace.values);
	arrfree(workspace.arcs);
	arrfree(workspace.counts);
	arrfree(workspace.calls);
	solver->workspaces[thread] = workspace;
}

void solving_run(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	uint32_t count = drainer->readings.owner_count;
	size_t threads = MIN(parallel_thread_count(), count / RANGE + 1);
	AUTO(free) struct workspace *workspaces = xcalloc(threads, sizeof(*workspaces));
	struct solver solver = { drainer, .workspaces = workspaces };
	drainer->solved = xcalloc(count, sizeof(*drainer->solved));
	arrsetlen(profile->shared_counts, count);
	profile->shared_counts[0] = NULL;
	parallel_for_few(threads, solve_ranges, &solver);
	arrtruncate(profile->shared_counts, solver.last_shared + 1);
	for (size_t i = 0; i < threads; i++)
		hand_in(&workspaces[i]);
}
