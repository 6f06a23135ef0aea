/* The order of the blocks in a copy. */
#pragma once

#include "cfg/graph.h"

/* All 0 for the original's order. */
struct layout {
	uint32_t *order;
	uint32_t *next;	     /* For each block, the one that it can fall into; or NO_INDEX. */
	bool *is_jumped_to;  /* For each block: none falls into it. */
	uint32_t first_rare; /* In the order. */
};

/* By how often each arc has run, if `runs` is not NULL. */
struct layout layout_blocks(const struct graph *graph, const float *runs);
void layout_free(struct layout *layout);

static inline uint32_t layout_next(const struct layout *layout, uint32_t block)
{
	return layout->next ? layout->next[block] : block + 1;
}
