/* Cuts any bytes into the tokens of C and C++. */
#pragma once

#include "source/tokens/position.h"
#include "source/tokens/words.h"

enum token_flag {
	TOKEN_STARTS_LINE = 1 << 0,
	TOKEN_AFTER_SPACE = 1 << 1,
	TOKEN_FROM_MACRO = 1 << 2, /* Then its position is that of the outermost macro's name. */
	TOKEN_NEVER_EXPANDS = 1 << 3,
	TOKEN_ASSUMED = 1 << 4,	 /* The compiler may have seen something else here. */
	TOKEN_OPTIONAL = 1 << 5, /* Its conditional group may be missing from a build. */
	TOKEN_FOREIGN = 1 << 6,	 /* A #line or an #include moves the line table elsewhere here. */
	TOKEN_DEFAULT = 1 << 7,	 /* Its macro has this value unless the build gives another. */
	TOKEN_OPT_OUT = 1 << 8,	 /* It is assumed only in that a build may opt out of it. */
};

struct token {
	uint32_t word;
	uint32_t line;
	uint16_t column;
	uint16_t flags;
};

static inline struct position token_position(const struct token *token)
{
	return (struct position){ token->line, token->column };
}

static inline void tokens_append(struct token **array, const struct token *first,
				 const struct token *end)
{
	if (first < end)
		memcpy(arraddnptr(*array, end - first), first, (end - first) * sizeof(*first));
}

/*
 * A 0 must follow the text. The caller frees the array, whose last token is WORD_END. The name
 * in an #include is one word, with the quote or bracket that opens it.
 */
struct token *tokens_read(struct words *words, const char *text, size_t size);
