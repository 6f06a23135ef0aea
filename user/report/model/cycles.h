/* The cycles that recursion makes among the contexts. */
#pragma once

#include "profile/profile.h"

/* The caller frees the result: for each context, the outermost one of its cycle, or NO_INDEX. */
uint32_t *cycles_find(const struct profile *profile);

/* The cycles that are entered at one function, in all its contexts. */
struct cycle {
	uint32_t proc;
	uint64_t entries;
	uint64_t recursive_calls;
	uint32_t *members; /* Procedures, with repeats. */
};

/* The caller owns the array, which has one item for each procedure. */
struct cycle *cycles_new(const struct profile *profile);
void cycles_free(struct cycle *cycles);
DEFINE_AUTO(cycles_free, struct cycle *)
