/* Where the calls and counts of two profiles differ. Samples and labels are not compared. */
#pragma once

#include "profile/profile.h"

enum difference_kind {
	DIFFERENT_CALLS,
	DIFFERENT_RECURSION, /* The calls from one site back to an outer context. */
	DIFFERENT_COUNT,
	DIFFERENT_CUT,	/* How often flow stopped inside the block. */
	DIFFERENT_CODE, /* The function's points cannot be paired; the values count them. */
};

struct difference {
	enum difference_kind kind;
	const struct profile *profile; /* The one that the indices below belong to. */
	uint32_t proc;
	uint32_t context; /* NO_INDEX for the sum over contexts. */
	uint32_t point;	  /* For a count or a cut. */
	uint64_t values[2];
};

struct profile_diff {
	struct difference *differences; /* Sums, then contexts. The caller frees the array. */
	bool by_context;		/* Otherwise only the sums could be compared. */
	size_t unmeasured;		/* Points and functions that only one profile measured. */
};

struct profile_diff profile_compare(const struct profile *first, const struct profile *second);
