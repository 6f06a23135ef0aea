/*
 * With --once, code that has nothing more to tell goes back to running in place. An unpatched block
 * has its original bytes again, and its copy starts with a jump to them. Whatever is still to be
 * seen stays in the copy, where its marks are: the branches that lead there are pointed at it.
 */
#pragma once

#include "promote/promotion.h"

/*
 * Works out new patches from the marks, a byte each. True if anything has changed; processes that
 * have the earlier patches stay correct.
 */
bool promotion_retire_marks(struct promotion *promotion, const uint8_t *marks);

static inline bool block_is_unpatched(const struct promoted_function *function, uint32_t block)
{
	return function->is_unpatched && function->is_unpatched[block];
}

/* Whether the edge is that of a direct jump or a taken branch, whose distance can be changed. */
bool edge_can_be_redirected(const struct graph *graph, uint32_t edge);
