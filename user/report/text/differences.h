/* A comparison of two profiles, as `covtrace diff` shows it. */
#pragma once

#include "profile/diff.h"

#include <stdio.h>

/* A limit of 0 shows every row of both tables. */
void differences_write(const struct comparison *comparison, const struct profile *const profiles[2],
		       uint64_t limit, FILE *out);
