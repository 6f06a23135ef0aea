/* What gained and lost coverage, as `covtrace diff --lines` shows it. */
#pragma once

#include "report/model/shifts.h"

#include <stdio.h>

/* The totals are the base's and the head's. A limit of 0 shows every row. */
void shifts_write(const struct shift *shifts, const struct totals totals[2], uint64_t limit,
		  bool markdown, FILE *out);
