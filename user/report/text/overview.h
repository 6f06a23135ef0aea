/* Lines, branches and functions for each source file: the table of `covtrace report`. */
#pragma once

#include "report/model/view.h"

struct overview_options {
	bool markdown;
	bool all_missed; /* Otherwise only the first few ranges are listed, and no open lines. */
	bool functions;	 /* Also a row for each function. */
};

void overview_write(const struct view *view, const struct overview_options *options, FILE *out);
/* Its last line, with another first word. */
void overview_write_totals(const char *title, const struct totals *totals, FILE *out);
