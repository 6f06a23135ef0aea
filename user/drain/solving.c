/*
 * Solves each context's few counters and its breaks for the count of every arc, and so of every
 * point and call. Most contexts have the very counters of an earlier one, so recent results are
 * remembered, and the contexts share their list of counts.
 */
#include "base/parallel.h"
#include "drain/drainer.h"
#include "job/files.h"
#include "promote/refusals.h"

enum {
	SHARES = 4,
	MEMO_BITS = 12,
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

/* A range of the backend's contexts, which one thread works through. */
struct share {
	_Alignas(CACHE_LINE) struct drainer *drainer;
	uint32_t first;
	uint32_t end;
	uint32_t *last_shared; /* Common to all. */
	/* These four are added to the drainer when all threads are done. */
	struct found_cut *cuts;
	struct refused_calls *refused;
	uint32_t *lost_procs;
	double *trap_costs;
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
}

void solving_prepare(struct drainer *drainer)
{
	for (uint32_t id = 1; id < drainer->readings.owner_count; id++) {
		struct function_entry *function =
			function_numbered(drainer, drainer->readings.contexts[id].function_id);
		if (function && !function->graph)
			prepare_function(drainer, function);
	}
}

static void list_linked_calls(const struct function_entry *function, const struct share *share,
			      uint64_t **calls)
{
	const struct counter *counters = counter_plan_of(function)->counters;
	const struct site *sites = function->graph->sites;
	arrclear(*calls);
	if (!plan_promotes(function->plan, function->index))
		return;
	FOR_EACH(site, sites) {
		int64_t count = share->arcs[site->edge];
		arrput(*calls,
		       count > 0 && site_is_linked(function->plan->promotion, site) ? count : 0);
	}
	for (size_t i = arrlenu(counters); i-- > 0 && counters[i].arc == NO_INDEX;) {
		int64_t hits =
			(int64_t)(share->arcs[sites[counters[i].site].edge] - share->values[i]);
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
static uint32_t keep_counts(const struct share *share)
{
	if (!arrlenu(share->counts))
		return 0;
	struct count *copy = NULL;
	uint32_t place = __atomic_add_fetch(share->last_shared, 1, __ATOMIC_RELAXED);
	arrappend(copy, share->counts);
	share->drainer->profile->shared_counts[place] = copy;
	return place;
}

static void solve(struct share *share, uint32_t id, const struct function_entry *function,
		  const struct flow_break *breaks, struct result *result)
{
	const struct counter_plan *counter_plan = counter_plan_of(function);
	struct counted_function counted = { function->graph, function->origins, NULL };
	arrsetcap(share->arcs, arc_count(function->graph));
	flow_solve(function->graph, counter_plan, share->values, breaks, share->arcs);
	struct solution solution = { counter_plan->is_known, share->arcs, breaks };
	AUTO(arrfree) struct cut *cuts = NULL;
	arrclear(share->counts);
	result->is_sound = counts_from_flow(&counted, &solution, &share->counts, &cuts);
	FOR_EACH(cut, cuts)
		arrput(share->cuts, ((struct found_cut){ id, *cut }));
	result->shared = keep_counts(share);
	list_linked_calls(function, share, &result->calls);
	result->function = breaks ? NULL : function;
	arrclear(result->values);
	arrappend(result->values, share->values);
}

static const struct result *result_of(struct share *share, uint32_t id,
				      const struct function_entry *function)
{
	const uint64_t odd = 0x9e3779b97f4a7c15;
	uint32_t number = function - share->drainer->functions;
	uint64_t hash = number * odd;
	FOR_EACH(value, share->values)
		hash = (hash + *value) * odd;
	struct result *result = &share->memo[hash >> (64 - MEMO_BITS)];
	struct flow_break *breaks = readings_breaks(&share->drainer->readings, id, number);
	size_t size = arrlenu(share->values) * sizeof(*share->values);
	if (breaks || result->function != function ||
	    (size && memcmp(result->values, share->values, size) != 0))
		solve(share, id, function, breaks, result);
	arrfree(breaks);
	return result;
}

/* The count of a promoted function's linked call is that of its edge, which one link takes. */
static void count_linked_calls(struct share *share, uint32_t id,
			       const struct function_entry *function, const struct result *result)
{
	const struct readings *readings = &share->drainer->readings;
	const struct totals *totals = readings->observed->backend->totals;
	bool may_have_refused = totals->overflows || totals->lost_frames;
	if (readings->link_starts[id] == readings->link_starts[id + 1] && !may_have_refused)
		return;
	arrclear(share->calls);
	arrappend(share->calls, result->calls);
	FOR_EACH_OWNED(item, readings->link_starts, id) {
		struct counted_link *link = &readings->links[item];
		if (link->site >= arrlenu(share->calls) ||
		    !takes_linked_calls(readings, function, link))
			continue;
		link->count = count_add(link->count, share->calls[link->site]);
		share->calls[link->site] = 0;
	}
	uint32_t first_proc = function->proc - function->index;
	for (size_t i = 0; may_have_refused && i < arrlenu(share->calls); i++)
		if (share->calls[i])
			arrput(share->refused,
			       ((struct refused_calls){
				       id, first_proc + function->graph->sites[i].callee,
				       share->calls[i] }));
}

/* False if the counters make no sense. */
static bool solve_context(struct share *share, uint32_t id, const struct function_entry *function)
{
	struct drainer *drainer = share->drainer;
	const struct counter_plan *counter_plan = counter_plan_of(function);
	bool is_promoted = plan_promotes(function->plan, function->index);
	drainer->solved[id].depths = readings_depths(&drainer->readings, id, is_promoted);
	if (!function->graph)
		return false;
	arrsetcap(share->values, arrlenu(counter_plan->counters) + 1);
	arrtruncate(share->values, arrlenu(counter_plan->counters));
	bool is_sound = readings_of_context(&drainer->readings, id, function->plan, function->index,
					    share->values);
	const struct result *result = result_of(share, id, function);
	drainer->solved[id].shared = result->shared;
	if (is_promoted)
		count_linked_calls(share, id, function, result);
	else
		share->trap_costs[function - drainer->functions] +=
			probes_cost(function->graph, counter_plan, share->values);
	return is_sound && result->is_sound;
}

static void release_scratch(struct share *share)
{
	for (size_t i = 0; i < 1 << MEMO_BITS; i++) {
		arrfree(share->memo[i].values);
		arrfree(share->memo[i].calls);
	}
	free(share->memo);
	arrfree(share->values);
	arrfree(share->arcs);
	arrfree(share->counts);
	arrfree(share->calls);
}

static void solve_share(void *argument)
{
	struct share *share = argument;
	const struct drainer *drainer = share->drainer;
	share->memo = xcalloc(1 << MEMO_BITS, sizeof(*share->memo));
	share->trap_costs = xcalloc(drainer->observed->files->next_function_id, sizeof(double));
	for (uint32_t id = share->first; id < share->end; id++) {
		const struct function_entry *function =
			function_numbered(drainer, drainer->readings.contexts[id].function_id);
		if (function && !solve_context(share, id, function))
			arrput(share->lost_procs, function->proc);
	}
	release_scratch(share);
}

/* It frees the rest of the share. */
static void hand_in(struct drainer *drainer, struct share *share)
{
	struct profile *profile = drainer->profile;
	FOR_EACH(found, share->cuts)
		arrput(profile->contexts[drainer->contexts[found->id].context].cuts, found->cut);
	FOR_EACH(calls, share->refused) {
		const struct merged_context *caller = &drainer->contexts[calls->id];
		uint32_t callee = overflow_context(drainer, calls->callee, caller->label,
						   profile->contexts[caller->context].test);
		contexts_add_call(drainer, 0, 0, callee, calls->count);
	}
	FOR_EACH(proc, share->lost_procs)
		drainer->is_lost[*proc] = true;
	for (uint32_t number = 0; number < drainer->observed->files->next_function_id; number++)
		drainer->trap_costs[number] += share->trap_costs[number];
	arrfree(share->cuts);
	arrfree(share->refused);
	arrfree(share->lost_procs);
	free(share->trap_costs);
}

void solving_run(struct drainer *drainer)
{
	struct profile *profile = drainer->profile;
	uint64_t count = drainer->readings.owner_count;
	struct share shares[SHARES];
	uint32_t last_shared = 0;
	drainer->solved = xcalloc(count, sizeof(*drainer->solved));
	arrsetlen(profile->shared_counts, count);
	profile->shared_counts[0] = NULL;
	for (uint32_t i = 0; i < SHARES; i++)
		shares[i] = (struct share){ .drainer = drainer,
					    .first = count * i / SHARES,
					    .end = count * (i + 1) / SHARES,
					    .last_shared = &last_shared };
	parallel_each_large(shares, SHARES, sizeof(*shares), solve_share);
	arrtruncate(profile->shared_counts, last_shared + 1);
	for (uint32_t i = 0; i < SHARES; i++)
		hand_in(drainer, &shares[i]);
}
