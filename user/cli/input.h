/* How the reading commands get their profile and their sources, and what they warn of. */
#pragma once

#include "cli/command.h"
#include "report/model/tally.h"
#include "source/text.h"

enum need {
	NEEDS_COUNTS,
	NEEDS_CONTEXTS,
	NEEDS_TESTS, /* Counts, with each test's contexts apart. Otherwise equal chains are one. */
};

/* The operand at that position, or the default file. */
const char *input_path(const struct arguments *arguments, size_t position);
/* Reads a profile and narrows it as the arguments ask. The caller owns *out. */
struct error *input_read(const struct arguments *arguments, size_t position, enum need need,
			 struct profile **out);
/* The same, and quicker if one tally is to follow. */
struct error *input_read_for_tally(const struct arguments *arguments, size_t position,
				   enum need need, struct profile **out);
/* Reads SOURCE:LINE. The caller frees *name. */
struct error *input_parse_place(const char *text, char **name, uint32_t *line);
/* input_read does this. It is for a profile that came another way. */
void input_find_sources(struct profile *profile, const struct source_options *options);
void input_warn(const struct error *error);
void input_say_warnings(const struct profile *profile);
/* How the sources were matched to this checkout, if they had to be. */
void input_say_maps(const struct source_options *options);
/* What is in no total, and the names of the tools that a recording did not trace. */
void input_say_left_out(const struct source_options *options, char *const *untraced);
/* The lines that follow the writing of a profile, as a command ends. It may be packed. */
void input_summarise(struct profile *profile, const char *path,
		     const struct source_options *options, char *const *untraced);

/* Warns, and gives NULL, if the source cannot be read; warns too if it has changed. */
struct source_text *input_open_source(const struct tally_file *file,
				      const struct source_options *options);
/* The same warnings for a whole tally, and one if it is empty. */
void input_check_sources(const struct tally *tally, const struct source_options *options);
/* Warns where lines are those of the line table, and not statements. */
void input_say_fallbacks(const struct tally *tally);
