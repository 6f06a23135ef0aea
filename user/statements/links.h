/* How flow comes into each block of a procedure. */
#pragma once

#include "statements/weights.h"

struct block_links {
	uint32_t first_inflow;
	uint32_t entry_count;	  /* The ways in, of any kind. */
	uint32_t back_edge_count; /* Those of them that close a loop. */
	uint32_t caller;	  /* The block whose call returns here, or NO_INDEX. */
	bool is_door;		  /* Flow may come to it from outside the procedure's own jumps. */
};

struct links {
	const struct proc *proc;
	const struct code_block *blocks;
	bool is_once; /* Counts only say whether a point was reached. */
	struct block_links *all;
	struct block_address *addresses;
	struct inflow *inflows;
};

struct links links_find(const struct proc *proc, bool is_once);
void links_release(struct links *links);

/*
 * The caller frees the result: for each block, whether it runs only on the way to a handler. What
 * follows the handler of a call that always throws does not, though only an exception leads there.
 */
bool *links_find_cleanups(const struct links *links);

uint32_t links_block_at(const struct links *links, uint64_t vaddr); /* Or NO_INDEX. */
/* From a block's point to its first arm, and from each arm to the next; or NO_INDEX. */
uint32_t links_next_arm(const struct links *links, uint32_t point);
/* Whether the block ran as often as the jumps and the call before it. */
bool links_are_balanced(const struct links *links, uint32_t block);
/* Adds a weight for what enters a block by no jump: from a call's return, or from outside. */
uint32_t links_weigh_rest(const struct links *links, struct weights *weights, uint32_t block,
			  bool without_return);
