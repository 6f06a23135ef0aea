/* The tokens of a Rust source, with its brackets paired. */
#pragma once

#include "base/array.h"
#include "base/error.h"

enum rust_token_kind {
	RUST_WORD,
	RUST_LITERAL,
	RUST_PUNCTUATION,
	RUST_OPENER,
	RUST_CLOSER,
	RUST_END, /* The last of every list. */
};

struct rust_token {
	const char *text; /* In the source. */
	uint32_t length;
	uint32_t line;
	uint32_t column;  /* In characters, from 1, as rustc counts. */
	uint32_t partner; /* The other bracket of a pair; otherwise the token itself. */
	uint8_t kind;	  /* enum rust_token_kind */
};

/* The caller frees *out, also after an error. Brackets must pair up, and not nest too deeply. */
struct error *rust_tokens_read(const char *text, struct rust_token **out);

/* Whether the token is one of `choices`, which have spaces between them. */
bool rust_token_is(const struct rust_token *token, const char *choices);
/* Whether an expression may end with it, so that a `|` or `&&` after it is an operator. */
bool rust_token_ends_operand(const struct rust_token *token);
/* Whether it opens the arguments of assert! or one of its family. */
bool rust_opens_assertion(const struct rust_token *tokens, uint32_t at);
/* The first of `choices` from `at` on, outside inner brackets; or else the closer or the end. */
uint32_t rust_tokens_find(const struct rust_token *tokens, uint32_t at, const char *choices);
