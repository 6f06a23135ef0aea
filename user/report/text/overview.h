/* Lines, branches and functions for each source file: the table of `covtrace report`. */
#pragma once

#include "report/model/view.h"

struct overview_options {
	bool markdown;
	bool all_missed; /* Otherwise only the first few ranges of each file are listed. */
	bool functions;	 /* Also a row for each function. */
};

void overview_write(const struct view *view, const struct overview_options *options, FILE *out);
