/* Rows of cells, written with aligned columns or as Markdown. The first row is the heading. */
#pragma once

#include "base/array.h"

#include <stdio.h>

struct table;

/* `alignments` has an 'l' or an 'r' for each column, and must outlive the table. */
struct table *table_new(const char *alignments);
void table_free(struct table *table); /* NULL is fine. */
DEFINE_AUTO(table_free, struct table *)

/* Cells fill each row from the left. A column with nothing under its heading is not written. */
void table_add(struct table *table, const char *text);
void table_addf(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_add_all(struct table *table, const char *const *texts); /* One whole row. */
/* Gives the latest cell an escape sequence from a palette. */
void table_colour(struct table *table, const char *colour);

void table_write(const struct table *table, FILE *out); /* Nothing, if it has only a heading. */
void table_write_markdown(const struct table *table, FILE *out);

/* How many of `count` rows -n allows; a limit of 0 allows all. */
size_t rows_shown(size_t count, uint64_t limit);
/* Says how many rows -n hid, if any. */
void rows_write_rest(size_t count, uint64_t limit, const char *noun, FILE *out);
