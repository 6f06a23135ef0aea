/* The busiest functions or addresses. */
#pragma once

#include "report/model/view.h"

struct top_options {
	uint32_t by;	      /* An event, or BY_CALLS. */
	uint64_t limit;	      /* 0 shows every row. */
	uint64_t minimum;     /* Of a row's own cost. */
	uint64_t bucket_size; /* 0 gives a row for each function. */
	const char **ignored; /* Globs, in a stb_ds array. */
};

void top_write(const struct view *view, const struct top_options *options, FILE *out);
