/*
 * A function's first copy is written from guesses at how often each part of it will run. One that
 * has run much is written again from its counts: the counters go to the arcs that really are cold,
 * and the usual ways through it fall from block to block. The new copy takes the same contexts.
 */
#pragma once

#include "promote/patches.h"

/* The bytes, in whole pages, that are kept free for such copies after the first ones. */
uint64_t tuning_room(const struct promotion *promotion);
/* The most that the function's next copy can take of that. */
uint64_t tuning_most_size(const struct promotion *promotion, uint32_t function_index);
/* What is left of it for a piece. */
uint64_t tuning_room_left(const struct promotion *promotion);

/* What a process that runs the older copies needs, to change over. */
struct changeover {
	struct piece *piece;
	struct way_in *patches;	   /* To be aimed anew; by address. */
	struct way_in *forwarders; /* Jumps to write at the old entries, by their offsets in the code. */
};

/* For functions whose `runs` are set, and whose counter plans have been taken away. */
struct changeover promotion_tune(struct promotion *promotion, const uint32_t *function_indices);
void changeover_free(struct changeover *changeover);
