/* The few lines that follow a run or a merge. */
#pragma once

#include "report/model/tally.h"

#include <stdio.h>

/* `path` is where the profile went. */
void summary_write(const struct profile *profile, const struct tally *tally, const char *path,
		   FILE *out);
