/*
 * Each copy of the line in each context is one arrival. Arrivals whose chains read the same, such
 * as those from two calls on one line or from two labels, are shown as one.
 */
#pragma once

#include "profile/profile.h"

/* What the line's count is made of. A profile with no blocks still has markers and calls. */
enum evidence_kind {
	FROM_ROWS,
	FROM_MARKERS,
	FROM_CALLS,
};

struct label_count {
	uint32_t label;
	uint64_t count;
};

/* One arrival, standing for all that read the same. */
struct chain {
	uint32_t context;
	struct place place;
	uint64_t count;
	struct label_count *labels;
};

/* Fill in the first five. */
struct arrivals {
	const struct profile *profile;
	const bool *is_here; /* For each of the profile's files, whether it has the line. */
	uint32_t line;
	const uint32_t *cycles; /* From cycles_find. */
	enum evidence_kind evidence;
	struct chain *chains; /* The busiest first, as are all labels. */
	struct label_count *labels;
	uint64_t total;
	struct step_entry *steps;
};

void arrivals_gather(struct arrivals *arrivals);
void arrivals_release(struct arrivals *arrivals);
