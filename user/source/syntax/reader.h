/*
 * Reads the sources of a project. Each file is read once, along with the headers of the project
 * that it includes, for their macros. Time and memory are in proportion to the files' sizes.
 */
#pragma once

#include "base/error.h"
#include "source/syntax/syntax.h"

struct source_overlay;

struct syntax_reader *syntax_reader_new(void);
void syntax_reader_free(struct syntax_reader *reader); /* NULL is fine. */
DEFINE_AUTO(syntax_reader_free, struct syntax_reader *)

/* Whether the name is that of a C or C++ source or header. */
bool syntax_knows_language(const char *path);
bool syntax_is_system_header(const char *path);

/*
 * Names a file of the project, by an absolute path, before any is read. Headers are looked for near
 * it. `code_lines`, which the reader takes over, are the sorted lines that have code in one build;
 * they tell which conditional groups were compiled. Call it for each build, or once with NULL.
 */
void syntax_reader_expect(struct syntax_reader *reader, const char *path, uint32_t *code_lines);

/* Cuts a file into tokens now, in case it is read later. It has no other effect. */
void syntax_reader_prepare(struct syntax_reader *reader, const char *path);

/* Has it read these texts, which it borrows, in place of their files. */
void syntax_reader_overlay(struct syntax_reader *reader, const struct source_overlay *overlay);

/* The reader owns *out. A failure says why the file cannot be read or parsed. */
struct error *syntax_read(struct syntax_reader *reader, const char *path,
			  const struct syntax **out);
/* The same for text that is in no file, such as an earlier version of one. A 0 must follow it. */
struct error *syntax_read_text(struct syntax_reader *reader, const char *path, const char *text,
			       size_t size, const struct syntax **out);
