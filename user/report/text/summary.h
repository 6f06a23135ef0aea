/* The few lines that follow a run or a merge. */
#pragma once

#include "source/paths.h"

#include <stdio.h>

/* The figures are those of `report` with no options. `path` is where the profile went. */
void summary_write(const struct profile *profile, const struct source_options *options,
		   const char *path, FILE *out);
