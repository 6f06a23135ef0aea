/* Where an operand ends, and what it is within its brackets, casts and hints. */
#include "base/text.h"
#include "source/syntax/builder.h"
#include "source/tokens/constants.h"

#include <fnmatch.h>
#include <string.h>

bool token_is_spelled(const struct parser *parser, uint32_t at, const char *spelling)
{
	return !text_compare(parser->words->all[word_at(parser, at)].text, spelling);
}

struct extent operand_unwrap(struct parser *parser, struct extent extent)
{
	for (;;) {
		struct extent rest = { extent.first + 1, extent.end };
		if (extent_is_group(parser, extent)) {
			extent = inside(parser, extent.first);
		} else if (extent_is_group(parser, rest) &&
			   token_is_spelled(parser, extent.first, "__builtin_expect")) {
			extent = inside(parser, rest.first);
			extent.end = parser_find(parser, extent, ',');
		} else {
			return extent;
		}
	}
}

bool is_integer_type(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	if (word >= WORD_CHAR && word <= WORD_UNSIGNED)
		return word != WORD_FLOAT && word != WORD_DOUBLE;
	return is_name_at(parser, at) && !fnmatch("*_t", parser->words->all[word].text, 0);
}

bool ends_operand(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	return word == ')' || word == ']' || word == '}' || word == '>' || word == WORD_LITERAL ||
	       word == WORD_INCREMENT || word == WORD_DECREMENT || word == WORD_TRUE ||
	       word == WORD_FALSE || word >= WORD_DEFINE;
}

bool has_infix(const struct parser *parser, struct extent extent, const char *operators)
{
	for (uint32_t at = extent.first; at < extent.end; at = token_after(parser, at)) {
		uint32_t word = word_at(parser, at);
		if (word == ';' || word_closes(word))
			break;
		if (word > ' ' && word < WORD_LAST_CHARACTER && strchr(operators, (int)word) &&
		    at > extent.first && ends_operand(parser, at - 1))
			return true;
	}
	return false;
}

bool is_connective(const struct parser *parser, uint32_t at)
{
	uint32_t next = word_at(parser, at + 1);
	return word_at(parser, at) != WORD_AND ||
	       (ends_operand(parser, at - 1) && !word_closes(next) && next != '>' && next != ',' &&
		next != WORD_ELLIPSIS && word_at(parser, at + 2) != '=');
}

/* Only a type comes just before an operand, or ends like one. */
static bool starts_with_cast(const struct parser *parser, struct extent extent)
{
	if (word_at(parser, extent.first) != '(' || token_after(parser, extent.first) >= extent.end)
		return false;
	uint32_t close = parser->partners[extent.first];
	uint32_t last = word_at(parser, close - 1), next = word_at(parser, close + 1);
	return next >= WORD_VOID || word_is_type(last) || last == '*' ||
	       (next == '(' && close == extent.first + 2);
}

static uint32_t skip_cast(struct parser *parser, struct extent extent)
{
	if (word_at(parser, extent.first) == WORD_CAST)
		return parser_skip_template(parser, extent.first + 1, extent.end);
	return starts_with_cast(parser, extent) ? token_after(parser, extent.first) : extent.first;
}

bool extent_evaluate(const struct parser *parser, struct extent extent, int64_t *value)
{
	return extent.first < extent.end &&
	       constant_evaluate_named(parser->words, &parser->tokens[extent.first],
				       extent.end - extent.first, value);
}

bool operand_evaluate(struct parser *parser, struct extent extent, int64_t *value)
{
	*value = 0;
	extent = operand_unwrap(parser, extent);
	uint32_t operand = skip_cast(parser, extent);
	bool is_cast = operand > extent.first;
	extent.first = operand;
	if (is_cast && (token_after(parser, extent.first) != extent.end ||
			word_at(parser, extent.first - 2) == WORD_BOOL))
		return false;
	if (extent.first + 1 == extent.end && (token_is_spelled(parser, extent.first, "NULL") ||
					       token_is_spelled(parser, extent.first, "nullptr")))
		return true;
	/* The type may be too narrow for any other value. */
	return extent_evaluate(parser, extent, value) &&
	       (!is_cast || (*value >= 0 && *value <= INT8_MAX));
}

bool operand_may_vary(const struct parser *parser, struct extent extent)
{
	for (uint32_t at = extent.first; at < extent.end; at++) {
		const struct word *word = &parser->words->all[word_at(parser, at)];
		if ((word->may_vary && word->enumerator) ||
		    (word->is_number &&
		     parser->tokens[at].flags & (TOKEN_ASSUMED | TOKEN_DEFAULT) &&
		     is_from_macro(parser, at)))
			return true;
	}
	return false;
}
