/* Evaluates integer expressions, for #if and for tests such as `while (0)`. */
#pragma once

#include "source/tokens/tokens.h"

/* False unless the tokens are one expression of integers, `true`, `false` and operators. */
bool constant_evaluate(const struct words *words, const struct token *tokens, size_t count,
		       int64_t *value);
/* The same, but it knows the enumerators that have been parsed. */
bool constant_evaluate_named(const struct words *words, const struct token *tokens, size_t count,
			     int64_t *value);
