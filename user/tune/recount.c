#include "tune/recount.h"

#include <sys/param.h>

float *recount_runs(const struct graph *graph, const struct counter_plan *counter_plan,
		    const struct usage *usage)
{
	size_t count = arrlenu(counter_plan->counters);
	AUTO(free) uint64_t *sums = xcalloc(count, sizeof(*sums));
	AUTO(free) int64_t *arcs = xcalloc(arc_count(graph), sizeof(*arcs));
	FOR_EACH(context, usage->contexts)
		for (size_t i = 0; i < count; i++)
			sums[i] += counters_of(*context)[i];
	flow_solve(graph, counter_plan, sums, NULL, arcs);
	float *runs = xcalloc(arc_count(graph), sizeof(*runs));
	for (uint32_t arc = 0; arc < arc_count(graph); arc++)
		runs[arc] = (float)MAX(arcs[arc], 0);
	return runs;
}

static size_t count_on_arcs(const struct counter *counters)
{
	size_t count = arrlenu(counters);
	while (count && counters[count - 1].arc == NO_INDEX)
		count--;
	return count;
}

/* The counters that are on no arc stay as they are, after the others. */
void recount_contexts(const struct graph *graph, const struct counter_plan *earlier,
		      const struct counter *counters, const struct usage *usage)
{
	AUTO(free) int64_t *arcs = xcalloc(arc_count(graph), sizeof(*arcs));
	size_t before = count_on_arcs(earlier->counters), after = count_on_arcs(counters);
	FOR_EACH(context, usage->contexts) {
		uint64_t *values = counters_of(*context);
		flow_solve(graph, earlier, values, NULL, arcs);
		memmove(values + after, values + before,
			(arrlenu(counters) - after) * sizeof(*values));
		for (size_t i = 0; i < after; i++)
			values[i] = i && counters[i - 1].arc == counters[i].arc
					    ? 0
					    : arcs[counters[i].arc];
	}
}
