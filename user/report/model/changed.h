/* Narrows a tally to the lines that git shows as changed. */
#pragma once

#include "report/model/tally.h"

/* Compares the revision with the working tree of the repository that holds the root. */
struct error *tally_keep_changed(struct tally *tally, const char *revision,
				 const struct source_options *options);
