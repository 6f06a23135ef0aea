/*
 * What a source's text leaves out of the figures: by lcov's and gcovr's markers, and by patterns.
 */
#pragma once

#include "source/paths.h"
#include "source/text.h"

enum exclusion {
	EXCLUDE_BRANCHES = 1,
	EXCLUDE_LINE = 2,
	EXCLUDE_FUNCTION = 4, /* All of the function that starts on the line. */
};

bool source_has_markers(const struct source_text *source); /* Before source_split. */
/* Splits the source. The caller frees the array, a set for each line; it may be NULL. */
uint8_t *source_exclusions(struct source_text *source, const struct source_options *options);
/* The line that starts a region that nothing stops, or 0. */
uint32_t source_unstopped_exclusion(struct source_text *source);
/* An error unless it is a POSIX extended expression that means what its writer would think. */
struct error *exclusion_check_pattern(const char *pattern);
