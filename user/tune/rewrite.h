/*
 * A function's first copy is written from guesses at how often each part of it will run. One that
 * has run much is written again from its counts: the counters go to the arcs that really are cold,
 * and the usual ways through it fall from block to block. The new copy takes the same contexts.
 */
#pragma once

#include "arch/x86_64/sequences.h"
#include "patch/patches.h"

/*
 * Whether what is kept free after the first copies still has room for another copy of the function.
 */
bool tuning_has_room(const struct promotion *promotion, uint32_t function_index);

struct tuning {
	uint32_t function_index;
	enum frame_home home;
	float *runs; /* How often each arc has run. */
	struct counter_plan earlier;
};

/* What a process that runs the older copies needs, to change over. */
struct changeover {
	struct piece *piece;
	struct tuning *tunings; /* Of the functions that there was room for. */
	struct way_in *patches; /* To be aimed anew; by address. */
	struct way_in
		*forwarders; /* Jumps to write at the old entries, by their offsets in the code. */
};

/* It takes the `runs` over, and fills in `earlier` in its own list. */
struct changeover promotion_tune(struct promotion *promotion, const struct tuning *wanted);
void changeover_free(struct changeover *changeover);
