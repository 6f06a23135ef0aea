/* Which chains of callers, and which labels, reached one line. */
#pragma once

#include "report/model/view.h"
#include "source/text.h"

struct why_question {
	const struct tally_file *file;
	uint32_t line;
	struct source_text *source; /* Or NULL. */
	uint64_t limit;		    /* Of chains; 0 shows all. */
};

/* Fails if the line has no code. */
struct error *why_write(const struct view *view, const struct why_question *question, FILE *out);
