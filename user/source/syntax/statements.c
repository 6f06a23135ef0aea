/*
 * Recursive descent. Each rule takes what is left of a block, and returns where its statement ends.
 */
#include "source/syntax/builder.h"

uint32_t build_waypoint(struct builder *builder, uint32_t token)
{
	if (is_from_macro(builder->parser, token)) {
		uint32_t node = builder_step(builder, NODE_STATEMENT, token);
		builder_own(builder, (struct extent){ token, token + 1 }, node, ROLE_OPERAND);
		return node;
	}
	uint32_t node = builder_add_node(builder, NODE_WAYPOINT);
	builder_go_on(builder, node);
	return node;
}

void build_simple(struct builder *builder, uint32_t keyword, struct extent extent)
{
	build_value(builder, keyword, extent, statement_listing(builder->parser, extent));
}

struct extent build_initialiser(struct builder *builder, uint32_t *keyword, uint32_t open)
{
	struct extent within = inside(builder->parser, open);
	uint32_t semicolon = parser_find(builder->parser, within, ';');
	if (semicolon == within.end)
		return within;
	build_simple(builder, *keyword, (struct extent){ within.first, semicolon });
	*keyword = semicolon;
	return extent_from(semicolon + 1, within);
}

/* The brace of `if consteval {` or of `if !consteval {`, for the `if` at the token; or 0. */
static uint32_t consteval_brace(const struct parser *parser, uint32_t at)
{
	at += 1 + (word_at(parser, at + 1) == '!');
	return word_at(parser, at) == WORD_CONSTEXPR && word_at(parser, at + 1) == '{' ? at + 1 : 0;
}

static bool starts_if(const struct parser *parser, uint32_t at)
{
	return word_at(parser, at) == WORD_IF &&
	       (word_at(parser, at + 1 + (word_at(parser, at + 1) == WORD_CONSTEXPR)) == '(' ||
		consteval_brace(parser, at));
}

/* Moves `*at` from the `if` to the statement that it governs. */
static struct outcomes if_head(struct builder *builder, uint32_t *at)
{
	struct parser *parser = builder->parser;
	uint32_t keyword = *at,
		 open = keyword + 1 + (word_at(parser, keyword + 1) == WORD_CONSTEXPR);
	if ((*at = consteval_brace(parser, keyword))) {
		uint32_t *ends = TAKE(builder->ends);
		builder->has_constant_test = false;
		return word_at(parser, keyword + 1) == '!' ? (struct outcomes){ .if_true = ends }
							   : (struct outcomes){ .if_false = ends };
	}
	*at = token_after(parser, open);
	struct extent condition = build_initialiser(builder, &keyword, open);
	return build_condition(builder, keyword, condition);
}

static uint32_t if_statement(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	enum listing listing = builder->listing;
	uint32_t *finished = NULL, at = rest.first;
	for (bool has_test = true; has_test;) {
		struct outcomes outcomes = if_head(builder, &at);
		if (builder->has_constant_test)
			builder->listing = MIN(listing, LIST_IF_ROWS);
		ends_join(&builder->ends, &outcomes.if_true);
		at = build_statement(builder, extent_from(at, rest));
		ends_join(&finished, &builder->ends);
		builder->ends = outcomes.if_false;
		if (at >= rest.end || word_at(parser, at) != WORD_ELSE)
			break;
		has_test = starts_if(parser, ++at);
		if (!has_test)
			at = build_statement(builder, extent_from(at, rest));
	}
	ends_join(&builder->ends, &finished);
	builder->listing = listing;
	return at;
}

static bool starts_statement(uint32_t word)
{
	return (word >= WORD_IF && word <= WORD_RETURN && word != WORD_ELSE) || word == WORD_TRY;
}

/* The code of its members is their own. All that runs here is to make any objects that follow. */
static void local_class(struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	uint32_t open = parser_find(builder->parser, extent, '{');
	parse_declarations(
		parser, inside(parser, open),
		(struct scope_kind){ true, true, .class_name = word_at(parser, extent.first + 1) });
	builder_own(builder, inside(parser, open), NO_INDEX, ROLE_OPERAND);
	extent.first = token_after(parser, open);
	if (extent.first < extent.end)
		build_opaque(builder, extent, LIST_IF_CODE);
}

/* The macro decides whether its message is made. */
static void macro_with_message(struct builder *builder, struct extent extent, uint32_t message)
{
	build_simple(builder, extent.first, (struct extent){ extent.first, message });
	uint32_t *bypass = NULL;
	if (!is_from_macro(builder->parser, extent.first) && arrlenu(builder->ends))
		arrput(bypass, arrlast(builder->ends));
	build_simple(builder, message, extent_from(message, extent));
	ends_join(&builder->ends, &bypass);
}

static void plain_statement(struct builder *builder, struct extent extent)
{
	bool is_compiled_away = runs_when_compiled(builder->parser, extent.first);
	enum listing listing = builder->listing;
	if (is_compiled_away)
		builder->listing = LIST_IF_CODE;
	if (is_compiled_away || word_at(builder->parser, extent.first) == WORD_ASM)
		build_opaque(builder, extent, LIST_IF_CODE);
	else
		build_simple(builder, extent.first, extent);
	builder->listing = listing;
}

/* What initialises a static runs the first time only, so its statement is opaque. */
static void cplusplus_statement(struct builder *builder, struct extent extent)
{
	struct parser *parser = builder->parser;
	size_t listed = arrlenu(builder->function->lines);
	uint32_t message = find_message(builder, extent);
	uint32_t class_key = find_class_key(parser, extent);
	if (class_key)
		local_class(builder, extent_from(class_key, extent));
	else if (message)
		macro_with_message(builder, extent, message);
	else if (!runs_when_compiled(parser, extent.first) &&
		 parser_find(builder->parser, extent, WORD_STATIC) < extent.end)
		build_opaque(builder, extent, LIST_IF_CODE);
	else
		plain_statement(builder, extent);
	if (only_makes_closure(parser, extent))
		arrtruncate(builder->function->lines, listed);
}

/* An unknown macro may need no semicolon, and may be the head of a loop. */
static uint32_t other_statement(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	uint32_t at = rest.first, after = at + 1;
	if (is_name_at(parser, at) && word_at(parser, after) == '(')
		after = token_after(parser, after);
	bool is_macro = parser->words->all[word_at(parser, at)].looks_like_macro;
	bool is_head = is_name_at(parser, at) && after < rest.end &&
		       (starts_statement(word_at(parser, after)) ||
			(word_at(parser, after) == '{' && (is_macro || after > at + 1)) ||
			(is_name_at(parser, after) && after > at + 1 && !is_macro));
	if (is_head)
		return build_opaque_loop(builder, (struct extent){ at, after }, rest);
	struct extent extent = { at, parser_find(builder->parser, rest, ';') };
	if (parser->is_cplusplus)
		cplusplus_statement(builder, extent);
	else
		plain_statement(builder, extent);
	return extent.end + 1;
}

static uint32_t unlabelled_statement(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	uint32_t at = rest.first, word = word_at(parser, at), next = word_at(parser, at + 1);
	if (word == ';')
		return at + 1;
	if (word == '{') {
		build_statements(builder, inside(parser, at));
		return token_after(parser, at);
	}
	if (starts_if(parser, at))
		return if_statement(builder, rest);
	if (word == WORD_WHILE && next == '(')
		return build_while(builder, rest);
	if (word == WORD_FOR && next == '(')
		return build_for(builder, rest);
	if (word == WORD_SWITCH && next == '(')
		return build_switch(builder, rest);
	if (word == WORD_DO)
		return build_do(builder, rest);
	if (word == WORD_TRY)
		return build_handlers(
			builder,
			extent_from(build_statement(builder, extent_from(at + 1, rest)), rest));
	if ((word >= WORD_BREAK && word <= WORD_RETURN) || word == WORD_CO_RETURN)
		return build_jump(builder, rest);
	return word == WORD_ELSE ? at + 1 : other_statement(builder, rest);
}

/* A statement that some builds lack can be passed by. */
static bool is_optional(const struct builder *builder, uint32_t at)
{
	const struct token *tokens = builder->parser->tokens;
	return tokens[at].flags & ~tokens[builder->definition.body].flags & TOKEN_OPTIONAL;
}

uint32_t build_statement(struct builder *builder, struct extent rest)
{
	uint32_t end = rest.end;
	if (parser_enter(builder->parser, (struct extent){ 0 }) &&
	    (rest.first = build_labels(builder, rest)) < rest.end) {
		uint32_t *bypass = NULL;
		if (is_optional(builder, rest.first) && arrlenu(builder->ends)) {
			builder_go_on(builder, builder_add_node(builder, NODE_WAYPOINT));
			arrput(bypass, builder->ends[0]);
		}
		end = unlabelled_statement(builder, rest);
		ends_join(&builder->ends, &bypass);
	}
	parser_leave(builder->parser);
	return MIN(end, rest.end);
}

void build_statements(struct builder *builder, struct extent extent)
{
	while (extent.first < extent.end)
		extent.first = build_statement(builder, extent);
}
