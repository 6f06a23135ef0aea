/* Defines and expands macros, as the preprocessor does, but for the text of strings. */
#pragma once

#include "source/tokens/tokens.h"

struct macro {
	/* For a line, each has its number as a parameter from 1, or 0; NO_INDEX until it is used.
	 */
	struct token *body;
	uint32_t *parameters;
	bool takes_arguments;
	bool is_variadic;
	bool is_expanding;
};

/* From the tokens that follow the name in a #define. The caller owns the result. */
struct macro *macro_new(const struct token *tokens, size_t count);
void macro_free(struct macro *macro); /* NULL is fine. */

/* A few macros can expand without end, so each token that they make takes one of `steps`. */
struct expander {
	struct words *words;
	uint64_t steps;
	unsigned depth;
	struct macro_level **levels; /* Room for each depth of arguments. */
};

void expander_release(struct expander *expander);

/* False once they have run out. */
bool expander_take_steps(struct expander *expander, uint64_t count);
/* Appends to *out. False if the steps ran out. */
bool macros_expand(struct expander *expander, const struct token *tokens, size_t count,
		   struct token **out);
