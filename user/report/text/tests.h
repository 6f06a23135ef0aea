/* The tests of a profile, with what they reach. */
#pragma once

#include "suite/choice.h"
#include "suite/reach.h"

/* Each chosen test, with the lines that it reaches, and those that it alone reaches. */
void tests_write_table(const struct suite_reach *reach, const struct suite_choice *choice,
		       FILE *out);
/* For `why`: who reached a line, and how often. A limit of 0 shows all. */
void tests_write_reachers(const struct view *view, const struct tally_file *file, uint32_t line,
			  uint64_t limit, FILE *out);
/* Globs for the functions of the profile's frameworks. The caller frees the array. */
const char **tests_harnesses(const struct profile *profile);
bool tests_own_frame(const char **harnesses, const char *symbol);
