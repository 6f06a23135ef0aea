/* Reads a test as one comparison, so that it can be matched with one in the code. */
#include "base/hash.h"
#include "source/syntax/builder.h"

#include <string.h>
#include <sys/param.h>

/* In tokens. Beyond these, the origin of a value is not looked for. */
enum {
	LONGEST_SEARCH = 1000,
	LONGEST_TEST = 16,
};

static bool binds_less_than_comparison(uint32_t word)
{
	return word == '&' || word == '|' || word == '^' || word == ',' || word_assigns(word);
}

/* The one comparison in all the tokens; their end if they make no truth value; or NO_INDEX. */
static uint32_t find_comparison(struct parser *parser, struct extent extent)
{
	uint32_t found = extent.end;
	for (uint32_t at = extent.first; at < extent.end; at++) {
		if (word_at(parser, at) == WORD_CAST)
			at = parser_skip_template(parser, at + 1, extent.end);
		uint32_t word = word_at(parser, at);
		if (word == '!' || word == '?' || word == WORD_AND || word == WORD_OR ||
		    (word_compares(word) && found < extent.end))
			return NO_INDEX;
		found = word_compares(word) ? at : found;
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
	       token_is_spelled(parser, at, "not") || token_is_spelled(parser, at, "compl") ||
	       token_is_spelled(parser, at, "xor");
}

/* The end of a constant in brackets, or of its complement, that starts here; otherwise `at`. */
static uint32_t skip_constant(struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	if (word != '(' && word != '~')
		return at;
	struct extent operand = { at, token_after(parser, at + (word == '~')) };
	return operand_evaluate(parser, operand, &(int64_t){ 0 }) ? operand.end : at;
}

/* A name that only leads to the value, as a pointer or a callee does, says nothing of it. */
static enum value_origin origin_of(const struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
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

/* As `EINTR` and `Kind::Word` do. */
static bool looks_constant(struct parser *parser, struct extent extent)
{
	extent = operand_unwrap(parser, extent);
	for (uint32_t at = extent.first; at < extent.end; at++)
		if (!is_name_at(parser, at) && word_at(parser, at) != WORD_SCOPE)
			return false;
	return extent.first + 1 == extent.end
		       ? parser->words->all[word_at(parser, extent.first)].looks_like_macro
		       : extent.first < extent.end;
}

/* It leaves a constant side out of the extent. */
static struct question read_comparison(struct parser *parser, struct extent *extent, uint32_t at)
{
	struct extent left = { extent->first, at }, right = { at + 1, extent->end };
	uint32_t word = word_at(parser, at);
	int64_t constant;
	bool is_mirrored = operand_evaluate(parser, left, &constant);
	bool has_constant = (is_mirrored || operand_evaluate(parser, right, &constant)) &&
			    constant >= INT32_MIN && constant <= UINT32_MAX;
	constant = has_constant ? constant : 0;
	bool has_unknown =
		!has_constant && (looks_constant(parser, left) || looks_constant(parser, right));
	is_mirrored |= has_unknown && looks_constant(parser, left);
	if (has_constant || has_unknown)
		*extent = is_mirrored ? right : left;
	/* The order of a large or a negative constant depends on its type. */
	bool is_equality = word == WORD_EQUAL || word == WORD_NOT_EQUAL;
	bool is_unsure = has_unknown || constant >= INT32_MAX || (constant < 0 && !is_equality) ||
			 operand_may_vary(parser, is_mirrored ? left : right);
	struct question question = { .kind = ASKS_ORDER, .is_unsure = is_unsure };
	if (is_equality) {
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

static bool computes(const struct parser *parser, struct extent value)
{
	for (uint32_t at = value.first; at < value.end; at = token_after(parser, at)) {
		uint32_t word = word_at(parser, at);
		bool is_prefix = at == value.first || word_at(parser, at - 1) == ')';
		if ((word > ' ' && word < WORD_LAST_CHARACTER && strchr("&|^+-/%~!?", (int)word)) ||
		    (word >= WORD_SHIFT_LEFT && word <= WORD_OR && word != WORD_ARROW) ||
		    word_compares(word) || (word == '*' && !is_prefix))
			return true;
	}
	return false;
}

/* 0 if the value may be another each time. A call without arguments is taken for an accessor. */
static uint32_t subject_of(const struct parser *parser, struct extent value)
{
	uint64_t hash = 0;
	for (uint32_t at = value.first; at < value.end; at++) {
		uint32_t word = word_at(parser, at);
		if (word_assigns(word) || word == WORD_INCREMENT || word == WORD_DECREMENT ||
		    (called_word(parser, at) != WORD_END && word_at(parser, at + 1) != ')'))
			return 0;
		hash = hash_add(hash, word);
	}
	return hash >> 32;
}

/* It leaves the mask of `flags & 4` out of the extent. 0 if there is none. */
static uint32_t read_mask(struct parser *parser, struct extent *value)
{
	struct extent right = { parser_find(parser, *value, '&') + 1, value->end };
	int64_t mask;
	if (right.first >= right.end || token_after(parser, right.first) != right.end ||
	    !operand_evaluate(parser, right, &mask) || mask <= 0 || mask > UINT32_MAX)
		return 0;
	*value = operand_unwrap(parser, (struct extent){ value->first, right.first - 1 });
	return mask;
}

/* A variable is one if its last change before here has added to it. */
static bool is_sum(const struct builder *builder, struct extent value)
{
	const struct parser *parser = builder->parser;
	if (value.first + 1 != value.end)
		return has_infix(parser, value, "+-");
	uint32_t name = word_at(parser, value.first);
	uint32_t first =
		MAX(builder->definition.body, value.first - MIN(value.first, LONGEST_SEARCH));
	for (uint32_t at = value.first; at-- > first;)
		if (word_at(parser, at) == name && name_is_changed(parser, at))
			return word_at(parser, at + 1) != '=' ||
			       has_infix(parser, (struct extent){ at + 2, value.first }, "+-");
	return false;
}

/* Returns it without any mask. */
static struct extent read_value(const struct builder *builder, struct extent value,
				struct question *question)
{
	struct parser *parser = builder->parser;
	value = operand_unwrap(parser, value);
	uint32_t end = value.end;
	question->mask = read_mask(parser, &value);
	question->is_unsure |= operand_may_vary(parser, (struct extent){ value.end, end });
	question->is_computed |= computes(parser, value);
	question->parameter = question->is_computed || question->is_unsure
				      ? 0
				      : builder_parameter(builder, value);
	question->is_sum = is_sum(builder, value);
	question->subject = subject_of(parser, value);
	return value;
}

/* As in `(a < b) != 0`, which macros write. */
static bool compares_needlessly(struct parser *parser, struct extent extent)
{
	uint32_t at = token_after(parser, extent.first);
	int64_t constant;
	return word_at(parser, extent.first) == '(' && at < extent.end &&
	       word_at(parser, at) == WORD_NOT_EQUAL &&
	       operand_evaluate(parser, (struct extent){ at + 1, extent.end }, &constant) &&
	       !constant;
}

struct core {
	struct extent extent;
	bool is_negated;
	bool has_prefix; /* A `!` stands before its first operand, and not before all of it. */
};

/* What is left of a test without its brackets and its negations. */
static struct core core_of(struct parser *parser, struct extent extent)
{
	for (struct core core = { 0 };;) {
		core.extent = operand_unwrap(parser, extent);
		core.has_prefix &= core.extent.first == extent.first;
		extent = core.extent;
		if (extent.first + 1 < extent.end && word_at(parser, extent.first) == '!') {
			core.is_negated = !core.is_negated;
			core.has_prefix = true;
			extent.first++;
		} else if (!core.has_prefix && compares_needlessly(parser, extent)) {
			extent.end = token_after(parser, extent.first);
		} else {
			return core;
		}
	}
}

struct question question_read(const struct builder *builder, struct extent test,
			      struct extent *value)
{
	struct parser *parser = builder->parser;
	struct core core = core_of(parser, test);
	struct extent extent = core.extent;
	uint32_t at = find_comparison(parser, extent);
	struct question question = { .kind = ASKS_UNKNOWN };
	if (at == extent.end &&
	    (!core.has_prefix || parser_find(parser, extent, '&') == extent.end))
		question = (struct question){ .kind = ASKS_EQUAL_TO_CONSTANT, .is_negated = true };
	else if (at < extent.end && !core.has_prefix && is_outermost(parser, extent, at))
		question = read_comparison(parser, &extent, at);
	question.is_negated ^= core.is_negated;
	question.origin = question.kind > ASKS_ORDER ? origin_of(builder, extent) : ORIGIN_FUNCTION;
	if (question.kind > ASKS_EQUAL)
		*value = read_value(builder, extent, &question);
	else if (extent.end - extent.first < core.extent.end - core.extent.first)
		question.subject = subject_of(parser, operand_unwrap(parser, extent));
	return question;
}

struct question question_of_switch(const struct builder *builder, struct extent value)
{
	struct question question = { .kind = ASKS_EQUAL_TO_CONSTANT };
	read_value(builder, value, &question);
	return question;
}
