/* From the arcs of a function to the counts of its points. */
#pragma once

#include "plan/reach.h"
#include "sourcemap/describe.h"

struct counted_function {
	const struct graph *graph;
	const struct point_origin *origins;
	struct proc *proc;
};

struct solution {
	const bool *is_known;
	const int64_t *arcs;
	const struct flow_break *breaks;
};

/*
 * Adds one context's counts and cuts, and marks the points whose arcs are not known. `room` is for
 * a count of each point. False if a count is impossible.
 */
bool counts_from_flow(const struct counted_function *function, const struct solution *solution,
		      struct count *room, struct context *context);
/* With --once. It may be called again, for another engine's marks. */
void counts_from_reach(const struct counted_function *function, const struct reach *reach);
