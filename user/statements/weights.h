/*
 * A weight is a count that the recorder measured, a difference of a few, or a multiple of that.
 * Every count of a line is a sum of weights, which are the same in each context. So the counts of
 * contexts add up.
 */
#pragma once

#include "profile/profile.h"

/* In place of a point: the calls of the procedure. */
#define CALLS_POINT NO_INDEX
/* In place of an address. */
#define BLOCK_START 0
#define BLOCK_END UINT64_MAX

struct term {
	uint32_t point;
	bool is_negative;
	uint64_t vaddr;	  /* In a block, for its cuts. */
	uint64_t repeats; /* It counts so many times more than once. */
};

struct weight {
	uint32_t first_term;
	uint32_t term_count;
	uint64_t total; /* Over all contexts. */
	bool is_unmeasured;
};

struct weights {
	const struct proc *proc;
	struct weight *all;
	struct term *terms;
};

/* Returns its index. */
uint32_t weights_add(struct weights *weights, const struct term *terms, size_t count);
/* The same for a multiple of another. */
uint32_t weights_scale(struct weights *weights, uint32_t index, uint32_t factor);
uint64_t weight_in(const struct weights *weights, uint32_t index, const struct context *context);
void weights_release(struct weights *weights);

/* These count in the context, or in all of them if `context` is NULL. */
uint64_t point_count_in(const struct proc *proc, const struct context *context, uint32_t point);
/* How often flow passed an address of a block. */
uint64_t block_count_at(const struct proc *proc, const struct context *context, uint32_t point,
			uint64_t vaddr);
