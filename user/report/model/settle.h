/* The second step of a tally: orders what was gathered for a file, and joins what is the same. */
#pragma once

#include "report/model/tally.h"

void tally_file_settle(struct tally_file *file, enum coverage coverage,
		       const struct source_options *options);
