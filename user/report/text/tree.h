/* The calling contexts, with their calls and costs. */
#pragma once

#include "report/model/view.h"

struct tree_options {
	uint32_t by;	  /* An event, or BY_CALLS. */
	uint64_t depth;	  /* 0 shows every level. */
	uint64_t minimum; /* Of a context's cost with its callees. */
};

void tree_write(const struct view *view, const struct tree_options *options, FILE *out);
