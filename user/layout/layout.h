/* The order of the blocks in a copy. */
#pragma once

#include "cfg/graph.h"

/* One place in the order. An unrolled loop has several for each of its blocks. */
struct laid_block {
	uint32_t block;
	uint32_t next; /* The block that it can fall into, or NO_INDEX. */
	uint8_t round; /* Of its unrolled loop. Jumps lead to round 0. */
	bool is_rare;
	bool is_aligned;
};

struct layout {
	struct laid_block *order;
	bool *is_unrolled; /* For each block. */
	uint32_t *next;	   /* For each block, as if no loop were unrolled. */
};

/* By how often each arc has run, if `runs` is not NULL. */
struct layout layout_blocks(const struct graph *graph, const float *runs);
void layout_free(struct layout *layout);
