/* The first step of a tally: from procedures and their copies to source files. */
#pragma once

#include "report/tally.h"

/* Fills in the selected files, all but their totals. */
void tally_gather(struct tally *tally, const struct profile *profile,
		  const struct source_options *options);
