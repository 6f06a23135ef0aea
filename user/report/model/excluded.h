/* Takes out of a file what markers, patterns and --exclude-function leave out. */
#pragma once

#include "report/model/tally.h"

/* Without the source, only functions can be left out, each up to the next. */
void tally_file_exclude(struct tally_file *file, const struct profile *profile,
			const struct source_options *options);
