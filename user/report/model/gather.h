/* The first step of a tally: from procedures and their copies to source files. */
#pragma once

#include "report/model/tally.h"

/* Fills in the selected files, in no order and without totals. */
void tally_gather(struct tally *tally, const struct profile *profile,
		  const struct source_options *options);
