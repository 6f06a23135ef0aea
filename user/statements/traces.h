/*
 * Cuts the flow that ran through a procedure into traces. A trace starts at one arm of a branch and
 * follows the only way on, through calls and through joins, up to the next junction. All that
 * starts a trace reaches its end, so it has one exact count. Code after a join is part of each
 * trace that leads there, which keeps apart the statements whose tails the compiler merged.
 */
#pragma once

#include "statements/catalog/doubt.h"
#include "statements/weights.h"

/* Where flow divides: a branch, or a place that not all of it passed, as a call that threw. */
struct junction {
	uint32_t landmark; /* The branch, or the last one before the place; or NO_INDEX. */
	bool is_branch;
	bool is_cleanup;
	uint32_t block;
	bool is_shared; /* The first trace that came to the branch had passed a join. */
};

struct step {
	uint32_t landmark;
	bool is_shared; /* It comes after a join. */
	bool is_border; /* A statement's mark that may end the code before, which did not run. */
	bool is_cleanup;
	bool is_in_loop; /* It comes after the top of a loop, so it was not hoisted out of that. */
};

/* What is at an end of a trace. */
enum terminus {
	AT_JUNCTION,
	AT_CALLER,
	AT_UNWINDER,
	AT_LABEL_JUMP,
	AT_RESUMPTION, /* Of a coroutine. */
	AT_UNKNOWN,    /* As where a program died, or where counting began. */
};

/* A trace, or the part of one that belongs to an inlined copy. */
struct slice {
	uint32_t weight;
	uint32_t first_step;
	uint32_t end_step;
	uint32_t from; /* A junction, or NO_INDEX. */
	uint32_t to;
	uint8_t start; /* enum terminus */
	uint8_t end;
	uint8_t doubt;	      /* enum doubt: why the copy may not have run in it at all. */
	bool is_taken;	      /* It starts where the jump of its junction leads, if it has one. */
	bool is_weak;	      /* The copy's call is only on the least bad way through its caller. */
	bool may_repeat;      /* The copy's call is in a loop that was unrolled. */
	bool is_guess;	      /* That way fits badly. */
	bool is_astray;	      /* And not even its landmarks bear that out. */
	bool hands_over;      /* It ends at the call of a later piece of its function. */
	uint32_t first_block; /* Of the trace. */
	uint32_t answer;      /* The arm that the test of the copy's result then took, or 0. */
};

/* A whole call, of which no code says anything. */
static inline struct slice slice_unseen(uint32_t weight, enum doubt doubt)
{
	return (struct slice){
		weight,		  .from = NO_INDEX, .to = NO_INDEX,	    .start = AT_CALLER,
		.end = AT_CALLER, .doubt = doubt,   .first_block = NO_INDEX
	};
}

struct traces {
	/* Those that ran, and the other arms of their junctions. Each follows one that leads to it.
	 */
	struct slice *all;
	struct step *steps;
	struct junction *junctions;
	bool *cleanups; /* See links_find_cleanups. */
};

/* With `is_once`, counts only say whether a point was reached. */
struct traces traces_find(struct weights *weights, bool is_once);
void traces_release(struct traces *traces);
