/*
 * A line counts as its busiest row. Where that is the same row in every context, the line's count
 * in a set of contexts is the sum of its counts in each. The few other lines are contested: their
 * rows must be added up first.
 */
#pragma once

#include "profile/profile.h"

struct contest {
	uint32_t line;	/* In the procedure's proc_lines. */
	uint32_t *rows; /* In the procedure's rows. */
};

/* The caller owns the result, which has an array of contests for each procedure. */
struct contest **contests_new(const struct profile *profile);
void contests_free(struct contest **contests);
DEFINE_AUTO(contests_free, struct contest **)
