/* A source file with its counts in the margin. */
#pragma once

#include "report/model/view.h"
#include "source/text.h"

struct annotate_options {
	uint32_t by;   /* The event whose cost is shown, or BY_CALLS for none. */
	bool branches; /* Also each arm's count. */
};

/* With no source, only the lines that have code are listed. */
void annotate_write(const struct view *view, const struct tally_file *file,
		    struct source_text *source, const struct annotate_options *options, FILE *out);
