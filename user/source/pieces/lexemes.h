/*
 * The words of a C, C++ or Rust source as they are spelled, without comments and with nothing
 * expanded. Two texts that have the same lexemes mean the same, but for their line numbers.
 */
#pragma once

#include "base/array.h"

#include <string.h>

enum lexeme_kind {
	LEXEME_NAME,
	LEXEME_NUMBER,
	LEXEME_STRING, /* Or a character, or the file in an #include. */
	LEXEME_MARK,   /* One character of punctuation. */
	LEXEME_DIRECTIVE,
	LEXEME_DIRECTIVE_END, /* It has no text. */
};

struct lexeme {
	const char *text;
	uint32_t size;
	uint32_t line;
	uint8_t kind; /* enum lexeme_kind */
	/* No space is before it, and one would change the meaning, as in `+ +` or `#define A (x)`.
	 */
	bool is_joined;
};

/* A 0 must follow the text, from which the result borrows. The caller frees the array. */
struct lexeme *lexemes_read(const char *text, size_t size, bool is_rust);

static inline bool lexeme_is(const struct lexeme *lexeme, const char *text)
{
	return *lexeme->text == *text && strlen(text) == lexeme->size &&
	       memcmp(lexeme->text, text, lexeme->size) == 0;
}

/* Whether it is one of some words, which each have a space before and after. */
bool lexeme_is_among(const struct lexeme *lexeme, const char *words);
bool lexemes_are_equal(const struct lexeme *a, const struct lexeme *b, size_t count);
char *lexeme_text(const struct lexeme *lexeme); /* The caller frees it. */
