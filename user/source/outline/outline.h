/* Which lines of a source hold statements, and where its functions end, with or without a build. */
#pragma once

#include "source/text.h"

struct outline_function {
	char *name; /* Without its scope; NULL if it has none. */
	uint32_t first, name_line, last;
};

struct outline_line {
	uint32_t number;
	uint32_t statement; /* The line on which its statement is listed. */
	uint32_t function;
	bool is_sure; /* Otherwise a build may well have no code for it. */
};

struct outline {
	struct outline_function *functions; /* By their first lines. */
	struct outline_line *lines;	    /* By number. */
	bool is_parsed;			    /* As C or C++. */
};

/* Whether the name is that of a source in C, C++ or Rust. Any other is taken as one function. */
bool outline_knows_language(const char *path);
/*
 * The conditional groups that hold any of `code_lines`, which are sorted, are taken as compiled.
 * The source must not have been split. The caller owns the result.
 */
struct outline *outline_new(const char *path, const struct source_text *source,
			    const uint32_t *code_lines);
void outline_free(struct outline *outline); /* NULL is fine. */
DEFINE_AUTO(outline_free, struct outline *)

const struct outline_line *outline_line_at(const struct outline *outline, uint32_t number);
/* The innermost that holds the line, or NULL. */
const struct outline_function *outline_function_at(const struct outline *outline, uint32_t number);
