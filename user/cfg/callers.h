/* Facts that spread from callees to their direct callers. */
#pragma once

#include "cfg/graph.h"

/*
 * Calls `update` for every graph, and again for the callers of one for which it has returned true,
 * until none does.
 */
void callers_propagate(const struct program *program, bool (*update)(void *state, uint32_t graph),
		       void *state);
