/* The text of a source file, in any encoding and with any line ending. */
#pragma once

#include "profile/profile.h"

struct source_text {
	uint8_t *bytes; /* An array. */
	char **lines;	/* Line N is at N - 1, without its ending. Set by source_split. */
	int64_t modified_at;
};

/* Reads regular files only, since a profile may name anything. The caller owns *out. */
struct error *source_open(const char *path, struct source_text **out);
void source_close(struct source_text *source); /* NULL is fine. */
DEFINE_AUTO(source_close, struct source_text *)

/* Before source_split: by its checksum if the build recorded one, or else by its time. */
bool source_has_changed(const struct source_text *source, const struct source_file *built);
/* Cuts the bytes into lines, in place. As for gcc and clang, a lone CR ends a line too. */
void source_split(struct source_text *source);
/* Splits the source. NULL if it has no such line. */
const char *source_line(struct source_text *source, uint32_t number);
/* Whether the line holds more than punctuation before any comment. */
bool source_line_has_words(const char *line);
/* The caller frees the result: the line made printable, with its tabs as spaces. */
char *source_line_printable(const char *line);

enum exclusion {
	EXCLUDE_BRANCHES = 1,
	EXCLUDE_LINE = 2,
};

/* Splits the source. The caller frees the array: what LCOV_EXCL markers exclude on each line. */
uint8_t *source_exclusions(struct source_text *source);
