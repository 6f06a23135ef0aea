/* Reads a test as one comparison, so that it can be matched with one in the code. */
#include "base/text.h"
#include "source/syntax/builder.h"
#include "source/syntax/constants.h"

#include <sys/param.h>

/* In tokens. Beyond these, the origin of a value is not looked for. */
enum {
	LONGEST_SEARCH = 1000,
	LONGEST_TEST = 16,
};

static bool compares(uint32_t word)
{
	return word == '<' || word == '>' || (word >= WORD_EQUAL && word <= WORD_AT_LEAST);
}

static bool binds_less_than_comparison(uint32_t word)
{
	return word == '&' || word == '|' || word == '^' || word == ',' || word_assigns(word);
}

/* The one comparison in all the tokens; their end if they make no truth value; or NO_INDEX. */
static uint32_t find_comparison(const struct parser *parser, struct extent extent)
{
	uint32_t found = extent.end;
	for (uint32_t at = extent.first; at < extent.end; at++) {
		uint32_t word = word_at(parser, at);
		if (word == '!' || word == '?' || word == WORD_AND || word == WORD_OR ||
		    (compares(word) && found < extent.end))
			return NO_INDEX;
		found = compares(word) ? at : found;
	}
	return found;
}

static bool is_outermost(const struct parser *parser, struct extent extent, uint32_t comparison)
{
	bool is_seen = false;
	for (uint32_t at = extent.first; at < extent.end; at = token_after(parser, at)) {
		if (binds_less_than_comparison(word_at(parser, at)))
			return false;
		is_seen |= at == comparison;
	}
	return is_seen;
}

static bool is_spelled(const struct parser *parser, uint32_t at, const char *spelling)
{
	return !text_compare(parser->words->all[word_at(parser, at)].text, spelling);
}

static bool evaluate(const struct parser *parser, struct extent extent, int64_t *value)
{
	*value = 0;
	if (extent.first + 1 == extent.end && (is_spelled(parser, extent.first, "NULL") ||
					       is_spelled(parser, extent.first, "nullptr")))
		return true;
	return constant_evaluate_named(parser->words, &parser->tokens[extent.first],
				       extent.end - extent.first, value);
}

/* By the tokens of the function, up to `end`. */
static enum value_origin origin_of_name(const struct builder *builder, uint32_t word, uint32_t end)
{
	const struct parser *parser = builder->parser;
	const struct definition *definition = &builder->definition;
	enum value_origin origin = ORIGIN_ELSEWHERE;
	for (uint32_t at = definition->name; at < end; at++) {
		if (word_at(parser, at) != word)
			continue;
		uint32_t next = word_at(parser, at + 1);
		if ((at > definition->body && name_is_changed(parser, at)) || next == '(' ||
		    next == '{' || (next != '=' && word_at(parser, at - 1) == '&'))
			return ORIGIN_FUNCTION;
		origin = at < definition->body ? ORIGIN_CALLER : origin;
	}
	return definition->is_lambda ? ORIGIN_FUNCTION : origin;
}

/* The compiler may fold these into the opposite condition, as in `~flags & 4` or `(n + 1) & 1`. */
static bool may_invert(const struct parser *parser, struct extent extent, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	if (word == '*')
		return at > extent.first && word_at(parser, at - 1) != '(';
	return word == '~' || word == '^' || word == '-' || word == '+' || word == '/' ||
	       is_spelled(parser, at, "not") || is_spelled(parser, at, "compl") ||
	       is_spelled(parser, at, "xor");
}

/* The end of a constant in brackets, or of its complement, that starts here; otherwise `at`. */
static uint32_t skip_constant(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	if (word != '(' && word != '~')
		return at;
	struct extent operand = { at, token_after(parser, at + (word == '~')) };
	return evaluate(parser, operand, &(int64_t){ 0 }) ? operand.end : at;
}

/* A name that only leads to the value, as a pointer or a callee does, says nothing of it. */
static enum value_origin origin_of(const struct builder *builder, struct extent extent)
{
	const struct parser *parser = builder->parser;
	enum value_origin origin = ORIGIN_ELSEWHERE;
	uint32_t end = builder->loop_depth ? builder->definition.end : extent.end;
	if (end - builder->definition.name > LONGEST_SEARCH ||
	    extent.end - extent.first > LONGEST_TEST)
		return ORIGIN_FUNCTION;
	for (uint32_t at = extent.first; at < extent.end && origin != ORIGIN_FUNCTION; at++) {
		at = skip_constant(parser, at);
		if (at < extent.end && may_invert(parser, extent, at))
			return ORIGIN_FUNCTION;
		uint32_t next = word_at(parser, at + 1);
		if (at >= extent.end || !is_name_at(parser, at) || next == WORD_ARROW)
			continue;
		if (next == '(' || next == '[')
			at = parser->partners[at + 1];
		else
			origin = MAX(origin, origin_of_name(builder, word_at(parser, at), end));
	}
	return origin;
}

/* It leaves a constant side out of the extent. */
static struct question read_comparison(const struct parser *parser, struct extent *extent,
				       uint32_t at)
{
	struct extent left = { extent->first, at }, right = { at + 1, extent->end };
	uint32_t word = word_at(parser, at);
	int64_t constant;
	bool is_mirrored = evaluate(parser, left, &constant);
	bool has_constant = is_mirrored || evaluate(parser, right, &constant);
	constant = has_constant ? constant : 0;
	if (has_constant)
		*extent = is_mirrored ? right : left;
	struct question question = { .kind = ASKS_ORDER };
	if (word == WORD_EQUAL || word == WORD_NOT_EQUAL) {
		question.kind = has_constant ? ASKS_EQUAL_TO_CONSTANT : ASKS_EQUAL;
		question.constant = (int32_t)constant;
		question.is_negated = word == WORD_NOT_EQUAL;
	} else if (has_constant) {
		bool is_strict = word == '<' || word == '>';
		question.kind = ASKS_BELOW_CONSTANT;
		question.is_negated = (word == '>' || word == WORD_AT_LEAST) != is_mirrored;
		question.constant =
			(int32_t)((uint32_t)constant + (is_strict == question.is_negated));
	}
	return question;
}

struct question question_read(const struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	bool is_negated = false;
	uint32_t first_of_group = extent.first;
	while (extent.first + 1 < extent.end) {
		if (word_at(parser, extent.first) == '!') {
			is_negated = !is_negated;
			extent.first++;
		} else if (word_at(parser, extent.first) == '(' &&
			   token_after(parser, extent.first) == extent.end) {
			extent = inside(parser, extent.first);
			first_of_group = extent.first;
		} else {
			break;
		}
	}
	uint32_t at = find_comparison(parser, extent);
	bool has_prefix = extent.first > first_of_group;
	struct question question = { .kind = ASKS_UNKNOWN };
	if (at == extent.end && (!has_prefix || parser_find(parser, extent, '&') == extent.end))
		question = (struct question){ .kind = ASKS_EQUAL_TO_CONSTANT, .is_negated = true };
	else if (at < extent.end && !has_prefix && is_outermost(parser, extent, at))
		question = read_comparison(parser, &extent, at);
	question.is_negated ^= is_negated;
	question.origin = question.kind > ASKS_ORDER ? origin_of(builder, extent) : ORIGIN_FUNCTION;
	return question;
}
