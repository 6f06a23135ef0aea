/*
 * The chains of calls through which one line ran. Each copy of the line in each context has one.
 * Those that read the same, such as those from two calls on one line or from two labels, are
 * joined.
 */
#pragma once

#include "statements/counts.h"

struct label_count {
	uint32_t label;
	uint64_t count;
};

struct chain {
	uint32_t context;
	struct place place;
	uint64_t count;
	struct label_count *labels;
};

/* Fill in the first five. */
struct line_chains {
	const struct profile *profile;
	const bool *is_here; /* For each of the profile's files, whether it has the line. */
	uint32_t line;
	const uint32_t *cycles; /* From cycles_find. */
	bool of_markers;	/* A profile with no blocks still has those. */
	struct chain *chains;	/* The busiest first, as are all labels. */
	struct label_count *labels;
	uint64_t total;
	struct step_entry *steps;
};

/* `procs` is the tally's, so that the chains add up to its count. */
void line_chains_gather(struct line_chains *reach, const struct proc_counts *procs);
void line_chains_release(struct line_chains *reach);
