/* Text that came from outside: any bytes at all, which must stay text wherever they are shown. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* As strcmp, with NULL first. */
int text_compare(const char *a, const char *b);
/* The same, for sorting an array of strings. */
int text_compare_at(const void *a, const void *b);
bool text_starts_with(const char *text, const char *prefix);
/* The caller frees the result, which matches only the text. */
char *text_as_glob(const char *text);

/*
 * The caller frees the result: valid UTF-8 on one line, which cannot steer a terminal. A byte that
 * is no part of UTF-8 is taken as Latin-1, and a control character is spelled as an escape.
 */
char *text_printable(const char *text);
void text_write(const char *text, FILE *out); /* Writes text_printable(text). */
char *text_as_utf8(const char *text);	      /* As text_printable, but control characters stay. */
bool text_is_ascii(const char *text);
/* The number of characters in valid UTF-8. */
int text_width(const char *text);

/* A short text that is returned by value, to be used within one expression. */
struct brief {
	char text[32];
};

struct brief text_grouped(uint64_t number); /* 1,234,567 */
/* One decimal, rounded down so that 100.0% means all, and 0.0% only for none; "-" for 0 of 0. */
struct brief text_percent(uint64_t part, uint64_t whole);
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
