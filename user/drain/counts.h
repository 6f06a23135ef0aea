/* From the arcs of a function to the counts of its points. */
#pragma once

#include "plan/flow.h"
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

/* Marks the points whose arcs are not known. */
void counts_mark_unknown(const struct counted_function *function, const bool *is_known);
/* Replaces the counts with one context's, and adds its cuts. False if a count is impossible. */
bool counts_from_flow(const struct counted_function *function, const struct solution *solution,
		      struct count **counts, struct cut **cuts);

/* The arc whose count is a point's, and the address at which the point is passed. */
uint32_t origin_arc(const struct graph *graph, const struct point_origin *origin);
uint64_t origin_address(const struct graph *graph, const struct point_origin *origin);
