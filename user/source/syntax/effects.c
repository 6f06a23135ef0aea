#include "source/syntax/builder.h"

#include <sys/param.h>

/* In tokens: how far a rule looks from where it starts. */
enum {
	FARTHEST = 64
};

/* `(*handler)(x)` and `(table->handler)(x)` are calls, and `(size_t)(x)` is a cast. */
static bool holds_callee(const struct parser *parser, uint32_t close)
{
	struct extent group = inside(parser, parser->partners[close]);
	for (uint32_t at = group.first; at < group.end; at = token_after(parser, at))
		if (word_at(parser, at) == WORD_ARROW || word_at(parser, at) == '.')
			return true;
	return word_at(parser, group.first) == '*';
}

uint32_t called_word(const struct parser *parser, uint32_t open)
{
	if (word_at(parser, open) != '(' || !open)
		return WORD_END;
	uint32_t name = parser_template_name(parser, open - 1), before = word_at(parser, open - 1);
	if (is_name_at(parser, name))
		return word_at(parser, name);
	bool is_unnamed = before == ']' || (before == ')' && holds_callee(parser, open - 1));
	return is_unnamed ? '(' : WORD_END;
}

struct list_size measure_list(struct parser *parser, uint32_t open)
{
	struct extent list = inside(parser, open);
	size_t items = list.first < list.end, required = SIZE_MAX;
	bool has_pack = false;
	for (uint32_t at = list.first; at < list.end;) {
		uint32_t word = word_at(parser, at);
		items += word == ',';
		has_pack |= word == WORD_ELLIPSIS;
		if (word == '=' || word == WORD_ELLIPSIS)
			required = MIN(required, items - 1);
		uint32_t skipped = parser_skip_template(parser, at, list.end);
		at = skipped > at ? skipped : token_after(parser, at);
	}
	if (list.end == list.first + 1 && word_at(parser, list.first) == WORD_VOID)
		items = 0;
	items = MIN(items, ANY_ARGUMENTS);
	return (struct list_size){ has_pack ? ANY_ARGUMENTS : items, MIN(required, items) };
}

static bool has_effect(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	if (word_assigns(word) || word == WORD_INCREMENT || word == WORD_DECREMENT ||
	    called_word(parser, at) != WORD_END)
		return true;
	return parser->is_cplusplus &&
	       (word == WORD_SHIFT_LEFT || word == WORD_SHIFT_RIGHT || word == WORD_THROW ||
		word == WORD_NEW || word == WORD_DELETE || word == WORD_CO_AWAIT ||
		(word == '{' && is_name_at(parser, at - 1)));
}

/* And declares no variable of it. */
static bool defines_enumeration(const struct parser *parser, uint32_t at)
{
	if (word_at(parser, at++) != WORD_ENUM)
		return false;
	while (may_be_type(parser, at) || word_at(parser, at) == WORD_CLASS ||
	       word_at(parser, at) == ':' || word_at(parser, at) == WORD_SCOPE)
		at++;
	return word_at(parser, at) == '{' && word_at(parser, token_after(parser, at)) == ';';
}

bool runs_when_compiled(const struct parser *parser, uint32_t first)
{
	uint32_t word = word_at(parser, first + (word_at(parser, first) == WORD_STATIC));
	return word == WORD_CONSTEXPR || word == WORD_STATIC_ASSERT || word == WORD_TYPEDEF ||
	       word == WORD_USING || defines_enumeration(parser, first);
}

static bool is_prefix(uint32_t word)
{
	return word == '*' || word == '&' || word == '-' || word == '~' || word == '!' ||
	       word == WORD_SCOPE;
}

/* Of the operand of a `sizeof` that has no brackets around it. */
static uint32_t operand_end(const struct parser *parser, uint32_t at)
{
	while (is_prefix(word_at(parser, at)))
		at++;
	while (is_name_at(parser, at)) {
		at++;
		while (word_at(parser, at) == '(' || word_at(parser, at) == '[')
			at = token_after(parser, at);
		uint32_t word = word_at(parser, at);
		if (word != '.' && word != WORD_ARROW && word != WORD_SCOPE)
			break;
		at++;
	}
	return at;
}

/* As in `char name[size()]`. In C, that may be worked out as the program runs. */
static bool opens_constant_bound(const struct parser *parser, uint32_t at)
{
	return parser->is_cplusplus && word_at(parser, at) == '[' && at >= 3 &&
	       is_name_at(parser, at - 1) && may_be_type(parser, at - 2) &&
	       word_at(parser, at - 3) != WORD_NEW;
}

uint32_t skip_unevaluated(struct parser *parser, uint32_t at, uint32_t end)
{
	uint32_t word = word_at(parser, at);
	bool is_typeid = parser->is_cplusplus && word == WORD_TYPEID;
	if ((is_typeid || word_is_unevaluating(word)) && word_at(parser, at + 1) == '(')
		return token_after(parser, at + 1);
	if (opens_constant_bound(parser, at))
		return token_after(parser, at);
	return word == WORD_SIZEOF ? operand_end(parser, at + 1)
				   : parser_skip_template(parser, at, end);
}

static bool only_declares(const struct parser *parser, struct extent extent)
{
	uint32_t word = word_at(parser, extent.first);
	if (runs_when_compiled(parser, extent.first) || word == WORD_EXTERN ||
	    word == WORD_NAMESPACE || word == WORD_STATIC ||
	    (word == WORD_CONST && word_at(parser, extent.first + 1) == WORD_STATIC))
		return true;
	bool is_type = word_is_type(word) || word == WORD_STRUCT || word == WORD_UNION ||
		       word == WORD_ENUM || word == WORD_CLASS;
	for (uint32_t at = extent.first; is_type && at < extent.end; at = token_after(parser, at))
		if (word_at(parser, at) == '=')
			return false;
	return is_type && !(parser->is_cplusplus && word_is_type(word));
}

/* One that an assignment follows names a type or a place, as in `STACK_OF(item) *all = NULL`. */
static bool is_unknown_macro(const struct parser *parser, struct extent extent)
{
	if (!parser->words->all[word_at(parser, extent.first)].looks_like_macro ||
	    word_at(parser, extent.first + 1) != '(')
		return false;
	for (uint32_t at = extent.first; at < extent.end; at = token_after(parser, at))
		if (word_assigns(word_at(parser, at)))
			return false;
	return true;
}

enum listing statement_listing(const struct parser *parser, struct extent extent)
{
	if (extent.first < extent.end && word_at(parser, extent.first) == WORD_ASSERT)
		return LIST_IF_ASSERTING;
	if (extent.first >= extent.end || only_declares(parser, extent) ||
	    is_unknown_macro(parser, extent))
		return LIST_IF_CODE;
	for (uint32_t at = extent.first; at < extent.end; at++) {
		if (word_is_unevaluating(word_at(parser, at)) && word_at(parser, at + 1) == '(')
			at = parser->partners[at + 1];
		else if (has_effect(parser, at))
			return LIST_ALWAYS;
	}
	return LIST_IF_CODE;
}

static bool is_variable(const struct parser *parser, uint32_t at)
{
	return is_name_at(parser, at) && !parser->words->all[word_at(parser, at)].looks_like_macro;
}

static bool is_operation(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at), called = called_word(parser, at);
	if (called != WORD_END)
		return !parser->words->all[called].looks_like_macro;
	if (word == WORD_ARROW || word == '[')
		return is_variable(parser, at - 1);
	bool is_arithmetic = word == '+' || word == '-' || word == '/' || word == '%' ||
			     word == '|' || word == '^' || word == WORD_SHIFT_LEFT;
	return word == WORD_INCREMENT || word == WORD_DECREMENT ||
	       (is_arithmetic && is_variable(parser, at - 1));
}

/*
 * Whether the token is in an argument that begins with a name, and no operation follows it there.
 */
static bool ends_argument(const struct parser *parser, uint32_t at)
{
	uint32_t first = at, end = token_after(parser, at);
	while (first > 0 && at - first < FARTHEST && word_at(parser, first - 1) != ',' &&
	       !word_opens(word_at(parser, first - 1)))
		first = word_closes(word_at(parser, first - 1)) ? parser->partners[first - 1]
								: first - 1;
	if (!is_name_at(parser, first + (word_at(parser, first) == '&')))
		return false;
	for (bool has_ended = false; end - at < FARTHEST && word_at(parser, end) != WORD_END;
	     end = token_after(parser, end)) {
		if (word_closes(word_at(parser, end)))
			return called_word(parser, parser->partners[end]) != WORD_END;
		has_ended |= word_at(parser, end) == ',';
		if (!has_ended && is_operation(parser, end))
			break;
	}
	return false;
}

/* gcc counts the outermost operation of an argument as a part of the call. */
bool token_acts(const struct parser *parser, uint32_t at)
{
	return is_operation(parser, at) && !ends_argument(parser, at);
}

bool is_compile_time_constant(struct parser *parser, struct extent extent)
{
	bool has_constant = false;
	for (uint32_t at = extent.first; at < extent.end; at++) {
		uint32_t word = word_at(parser, at), next = at + 1;
		if (word_is_unevaluating(word) && word_at(parser, next) == '(') {
			at = parser->partners[next];
			has_constant = true;
			continue;
		}
		if (!is_name_at(parser, at))
			continue;
		uint32_t skipped = parser_skip_template(parser, next, extent.end);
		bool is_trait = word == WORD_VALUE && word_at(parser, at - 1) == WORD_SCOPE;
		if (!is_trait && skipped == next && word_at(parser, next) != WORD_SCOPE)
			return false;
		if (word_at(parser, skipped) == '(')
			return false;
		has_constant = true;
		at = skipped - 1;
	}
	return has_constant;
}

bool only_makes_closure(struct parser *parser, struct extent extent)
{
	uint32_t at = parser_find(parser, extent, '=') + 1;
	uint32_t body = at < extent.end ? parser_lambda_body(parser, at, extent.end) : 0;
	return body && token_after(parser, body) == extent.end &&
	       parser->tokens[body].line == parser->tokens[extent.first].line &&
	       parser_find(parser, extent, WORD_AUTO) < at;
}

/* Where the macro that starts the statement ends, if it may have decided anything; or 0. */
static uint32_t after_deciding_macro(const struct builder *builder, struct extent extent)
{
	const struct parser *parser = builder->parser;
	uint32_t at = extent.first;
	if (!is_from_macro(parser, at))
		return is_unknown_macro(parser, extent) ? token_after(parser, at + 1) : 0;
	if (builder->macro_node == NO_INDEX ||
	    !builder->function->nodes[builder->macro_node].hides_decisions)
		return 0;
	while (at < extent.end && is_from_macro(parser, at))
		at = token_after(parser, at);
	return at;
}

uint32_t find_message(const struct builder *builder, struct extent extent)
{
	const struct token *tokens = builder->parser->tokens;
	uint32_t at = after_deciding_macro(builder, extent);
	bool is_message = at && at < extent.end && tokens[at].word == WORD_SHIFT_LEFT;
	return is_message && tokens[extent.end - 1].line != tokens[extent.first].line ? at : 0;
}

static bool is_specifier(uint32_t word)
{
	return word == WORD_STATIC || word == WORD_CONST || word == WORD_CONSTEXPR ||
	       word == WORD_TYPEDEF;
}

uint32_t find_class_key(struct parser *parser, struct extent extent)
{
	while (is_specifier(word_at(parser, extent.first)))
		extent.first++;
	uint32_t word = word_at(parser, extent.first);
	if (word != WORD_STRUCT && word != WORD_CLASS && word != WORD_UNION)
		return 0;
	uint32_t open = parser_find(parser, extent, '{');
	return open < extent.end && parser_find(parser, extent, '=') > open ? extent.first : 0;
}
