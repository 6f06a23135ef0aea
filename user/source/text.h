/* The text of a source file, in any encoding and with any line ending. */
#pragma once

#include "profile/profile.h"

struct source_text {
	uint8_t *bytes; /* An array. */
	char **lines;	/* Line N is at N - 1, without its ending. Set by source_split. */
	int64_t modified_at;
};

/* A file as it was at another time. A list of them ends with one that has no path. */
struct source_overlay {
	char *path;
	struct source_text text;
};

/* The text that stands in for a file, or NULL. The overlay may be NULL. */
const struct source_text *source_overlay_find(const struct source_overlay *overlay,
					      const char *path);

/* Reads regular files only, since a profile may name anything. The caller owns *out. */
struct error *source_open(const char *path, struct source_text **out);
/* The same, but an overlay's text stands in for the file. */
struct error *source_open_from(const struct source_overlay *overlay, const char *path,
			       struct source_text **out);
struct source_text *source_from_bytes(const void *bytes, size_t size);
struct source_text *source_copy(const struct source_text *source); /* Before source_split. */
void source_close(struct source_text *source);			   /* NULL is fine. */
DEFINE_AUTO(source_close, struct source_text *)

struct checksum {
	char text[33];
};

/* Before source_split: its MD5, in hexadecimal. */
struct checksum source_checksum(const struct source_text *source);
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
