/*
 * Cuts a source into its functions, declarations and directives, by its brackets alone. Unlike the
 * reader of statements, it takes every conditional group, and expands no macro. So the pieces of
 * two versions of a file can be compared, and whatever is not plainly a function is a declaration.
 */
#pragma once

#include "source/pieces/lexemes.h"

enum piece_kind {
	PIECE_DECLARATION,
	PIECE_DIRECTIVE,
	PIECE_FUNCTION,
	PIECE_OPENING, /* Of a namespace, a class, a module or the like, up to its brace. */
	PIECE_CLOSING,
};

struct piece {
	enum piece_kind kind;
	uint32_t first; /* These are lexemes. */
	uint32_t body;	/* A function's opening brace; otherwise `end`. */
	uint32_t end;
	uint32_t name;	 /* Of a function or a module. NO_INDEX for an operator, among others. */
	uint32_t holder; /* The opening that it is in, or NO_INDEX. */
	bool is_type;	 /* An opening of a class, an `impl` or a trait. */
};

struct pieces {
	struct lexeme *lexemes;
	struct piece *all;
	bool is_rust;
	bool is_balanced; /* If not, no piece can be trusted. */
};

/* A 0 must follow the text, from which the result borrows. */
struct pieces pieces_read(const char *path, const char *text, size_t size);
void pieces_release(struct pieces *pieces);
static inline void auto_pieces_release(struct pieces *pieces)
{
	pieces_release(pieces);
}

/* The one that holds a lexeme. */
const struct piece *pieces_holding(const struct pieces *pieces, uint32_t lexeme);
/* Whether one of the words, as for lexeme_is_among, is among those lexemes. */
bool pieces_mention(const struct pieces *pieces, uint32_t first, uint32_t end, const char *words);
/* Whether a name has no small letter, as that of a macro. */
bool lexeme_is_shouted(const struct lexeme *lexeme);

static inline uint32_t piece_first_line(const struct pieces *pieces, const struct piece *piece)
{
	return pieces->lexemes[piece->first].line;
}

static inline uint32_t piece_last_line(const struct pieces *pieces, const struct piece *piece)
{
	return pieces->lexemes[piece->end - 1].line;
}
