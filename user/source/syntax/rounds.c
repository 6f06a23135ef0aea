/* The rounds of a loop such as `for (i = 0; i < 16; i++)`, unless something ends it early. */
#include "source/syntax/builder.h"

#include <string.h>

enum {
	MOST_ROUNDS = 1 << 24
};

static bool evaluate(const struct parser *parser, struct extent extent, int64_t *value)
{
	for (uint32_t at = extent.first; at < extent.end; at++) {
		uint32_t word = word_at(parser, at);
		bool is_number = parser->words->all[word].is_number ||
				 parser->words->all[word].enumerator == KNOWN_ENUMERATOR;
		/* Some operators bind less tightly than the comparison before them. */
		bool is_arithmetic =
			is_number || word == WORD_SHIFT_LEFT ||
			(word > ' ' && word < WORD_LAST_CHARACTER && strchr("()+-*/", (int)word));
		if (!is_arithmetic || parser->tokens[at].flags & (TOKEN_ASSUMED | TOKEN_DEFAULT))
			return false;
	}
	return !operand_may_vary(parser, extent) && extent_evaluate(parser, extent, value) &&
	       *value >= 0 && *value < MOST_ROUNDS;
}

/* 1 for `i++` or `++i`, -1 for their opposites, and otherwise 0. */
static int stride_of(const struct parser *parser, struct extent step, uint32_t counter)
{
	if (step.end != step.first + 2)
		return 0;
	bool is_postfix = word_at(parser, step.first) == counter;
	uint32_t change = word_at(parser, step.first + is_postfix);
	if (word_at(parser, step.first + !is_postfix) != counter)
		return 0;
	return (change == WORD_INCREMENT) - (change == WORD_DECREMENT);
}

static bool may_be_changed(const struct parser *parser, uint32_t at)
{
	uint32_t before = bracketed_name(parser, at).first - 1, left = word_at(parser, before);
	bool may_be_bound =
		parser->is_cplusplus &&
		(left == WORD_SHIFT_RIGHT || (left == '=' && word_at(parser, before - 2) == '&'));
	return may_be_bound || left == '&' || name_is_changed(parser, at);
}

/* A label lets flow in, and some builds may have other statements. */
static bool may_disturb(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	bool is_label = word == ':' && is_name_at(parser, at - 1) &&
			(word_at(parser, at - 2) == ';' || word_at(parser, at - 2) == '{' ||
			 word_at(parser, at - 2) == '}');
	return is_label || word == WORD_CASE || word == WORD_DEFAULT || word == WORD_ASM ||
	       word == WORD_TRY || word == WORD_CO_AWAIT || word == WORD_CO_RETURN ||
	       (parser->words->all[word].looks_like_macro && !parser->words->all[word].enumerator &&
		word_at(parser, at + 1) == ';') ||
	       parser->tokens[at].flags & TOKEN_OPTIONAL;
}

static bool runs_undisturbed(const struct parser *parser, struct extent body, uint32_t counter)
{
	for (uint32_t at = body.first; at < body.end; at++)
		if (may_disturb(parser, at) ||
		    (word_at(parser, at) == counter && may_be_changed(parser, at)))
			return false;
	return true;
}

uint32_t count_rounds(struct parser *parser, struct loop_parts loop)
{
	uint32_t counter = word_at(parser, loop.test.first);
	uint32_t equals = parser_find(parser, loop.start, '=');
	int stride = stride_of(parser, loop.step, counter);
	int64_t first, bound;
	if (!stride || equals == loop.start.end || word_at(parser, equals - 1) != counter ||
	    !word_is_name(parser->words, counter) || word_at(parser, equals - 2) == '*' ||
	    !evaluate(parser, (struct extent){ equals + 1, loop.start.end }, &first) ||
	    !evaluate(parser, (struct extent){ loop.test.first + 2, loop.test.end }, &bound))
		return 0;
	uint32_t comparison = word_at(parser, loop.test.first + 1);
	bool is_inclusive = comparison == (stride > 0 ? WORD_AT_MOST : WORD_AT_LEAST);
	int64_t rounds = (bound - first) * stride + is_inclusive;
	bool is_bounded = is_inclusive || comparison == (stride > 0 ? '<' : '>');
	return is_bounded && rounds > 0 && runs_undisturbed(parser, loop.body, counter) ? rounds
											: 0;
}
