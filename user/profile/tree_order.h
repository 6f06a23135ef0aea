/*
 * Puts the contexts in depth-first order, and drops those in and below which nothing happened.
 * There may be millions, so each step visits them once, and the steps leave room for other work
 * between.
 */
#pragma once

#include "profile/profile.h"

/* Each array has an entry for each context. */
struct tree_order {
	struct profile *profile;
	uint32_t *parents;
	bool *is_kept;
	bool *is_linked;  /* Its parent has the call that leads to it. */
	uint32_t *places; /* In depth-first order, or NO_INDEX. */
};

struct tree_order tree_order_begin(struct profile *profile);
/* For each context, once it is tidy. Several threads may do so at once. */
void tree_order_note(struct tree_order *order, uint32_t index);
/* Of the contexts it reads only what tells siblings apart. */
void tree_order_number(struct tree_order *order);
/* Moves the contexts, mends what refers to them, and frees the arrays. */
void tree_order_apply(struct tree_order *order);
