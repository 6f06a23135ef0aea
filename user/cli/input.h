/* How the reading commands get their profile and their sources, and what they warn of. */
#pragma once

#include "cli/command.h"
#include "report/model/tally.h"
#include "source/text.h"

enum need {
	NEEDS_COUNTS,
	NEEDS_CONTEXTS,
};

/* The operand at that position, or the default file. */
const char *input_path(const struct arguments *arguments, size_t position);
/* Reads a profile and narrows it as the arguments ask. The caller owns *out. */
struct error *input_read(const struct arguments *arguments, size_t position, enum need need,
			 struct profile **out);
void input_say_warnings(const struct profile *profile);

/* Warns, and gives NULL, if the source cannot be read; warns too if it has changed. */
struct source_text *input_open_source(const struct tally_file *file);
/* The same warnings for a whole tally, and one if it is empty. */
void input_check_sources(const struct tally *tally);
