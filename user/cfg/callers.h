/* Who calls each function directly, and facts that spread from callees to their callers. */
#pragma once

#include "cfg/graph.h"

/* The callers of graph g are list[starts[g]] up to list[starts[g + 1]], each once. */
struct callers {
	size_t graph_count;
	uint32_t *starts;
	uint32_t *list;
};

#define FOR_EACH_CALLER(caller, callers, graph)                                                    \
	for (const uint32_t *caller = (callers).list + (callers).starts[graph];                    \
	     caller != (callers).list + (callers).starts[(graph) + 1]; caller++)

struct callers callers_find(const struct program *program);
void callers_free(struct callers *callers);

/*
 * Calls `update` for every graph, and again for the callers of one for which it has returned true,
 * until none does.
 */
void callers_propagate(const struct callers *callers, bool (*update)(void *state, uint32_t graph),
		       void *state);
