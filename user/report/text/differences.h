/* A comparison of two profiles, as `covtrace diff` shows it. */
#pragma once

#include "profile/diff.h"
#include "source/paths.h"

#include <stdio.h>

/* Drops what the options leave out. Unlike a source view, it keeps system headers and markers'
 * lines. */
void differences_filter(struct profile_diff *comparison, const struct profile *const profiles[2],
			const struct source_options *options);
/* A limit of 0 shows every row of both tables. */
void differences_write(const struct profile_diff *comparison,
		       const struct profile *const profiles[2],
		       const struct source_options *options, uint64_t limit, FILE *out);
