/*
 * Which registers and flags hold something that the program will use. It looks across calls, since
 * gcc keeps values in scratch registers over a call when it knows that the callee leaves them
 * alone.
 */
#pragma once

#include "cfg/callers.h"

struct block_liveness {
	regset at_start;
	regset at_end; /* Just after the last instruction; for a call, as the callee begins. */
};

struct graph_liveness {
	struct block_liveness *blocks;
	regset clobbers; /* Scratch registers that a caller cannot expect back. */
	regset reads;	 /* Anywhere in it, or as a callee's unusual arguments. */
	regset at_return;
	regset wanted;		  /* What its callers have asked to be added to that. */
	regset unusual_arguments; /* Such as a nested function's static chain. */
	bool is_stale;
};

/* One for each graph. The caller frees them with liveness_free. */
struct graph_liveness *liveness_analyse(const struct program *program,
					const struct callers *callers);
void liveness_free(struct graph_liveness *liveness);

/* What is live just before each instruction. The caller frees the result. */
regset *liveness_by_insn(const struct graph *graph, const struct graph_liveness *liveness);
