/* The state of reading the extension, and what its sections have in common. */
#pragma once

#include "profile/extension.h"

struct reader {
	struct profile *profile;
	struct cursor *in; /* The section in progress. */
	const char **strings;
	uint64_t text_left; /* How much more the names may spell out. */
	uint64_t vaddr;	    /* Addresses and lines are stored as the change from the last. */
	uint32_t line;
	/* Those of one procedure, until it is known how much room they need. */
	struct row *rows;
	struct landmark *landmarks;
};

/* Loops over a counted list, and ends early once the section has failed. */
#define FOR_COUNTED(reader)                                                                        \
	for (uint32_t left = cursor_count((reader)->in); left && !(reader)->in->problem; left--)

/* An index below `count`, or NO_INDEX. */
static inline uint32_t read_optional_index(struct reader *reader, size_t count)
{
	return (uint32_t)cursor_num(reader->in, count) - 1;
}

/* False if the section has failed, and *index must not be used. */
static inline bool read_index(struct reader *reader, size_t count, uint32_t *index)
{
	*index = cursor_num(reader->in, UINT32_MAX);
	if (*index >= count)
		cursor_fail(reader->in, "an index is out of range");
	return !reader->in->problem;
}

static inline uint32_t read_file(struct reader *reader)
{
	return read_optional_index(reader, arrlenu(reader->profile->files));
}

/* extension_read.c: a missing one is empty. */
const char *read_name(struct reader *reader);

/* evidence_read.c */
void read_evidence(struct reader *reader);
void read_comparisons(struct reader *reader);
void read_outcomes(struct reader *reader);
