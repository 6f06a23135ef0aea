/*
 * Recursive descent. Each rule takes what is left of a block, and returns where its statement ends.
 */
#include "source/syntax/builder.h"

#include <sys/param.h>

static uint32_t statement(struct builder *builder, struct extent rest);

static struct extent from(uint32_t first, struct extent rest)
{
	return (struct extent){ MIN(first, rest.end), rest.end };
}

static uint32_t find(const struct builder *builder, struct extent extent, uint32_t word)
{
	return parser_find(builder->parser, extent, word);
}

static struct node *node_at(const struct builder *builder, uint32_t index)
{
	return &builder->function->nodes[index];
}

/* A place to jump to. In a macro, that is the macro's own node. */
static uint32_t waypoint(struct builder *builder, uint32_t token)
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

static void simple_statement(struct builder *builder, uint32_t keyword, struct extent extent)
{
	build_value(builder, keyword, extent, statement_listing(builder->parser, extent));
}

/* The condition in the brackets at `open`, after any statement that initialises it. */
static struct extent skip_initialiser(struct builder *builder, uint32_t *keyword, uint32_t open)
{
	struct extent within = inside(builder->parser, open);
	uint32_t semicolon = find(builder, within, ';');
	if (semicolon == within.end)
		return within;
	simple_statement(builder, *keyword, (struct extent){ within.first, semicolon });
	*keyword = semicolon;
	return from(semicolon + 1, within);
}

static uint32_t if_statement(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	enum listing listing = builder->listing;
	uint32_t *finished = NULL, at = rest.first;
	for (bool has_test = true; has_test;) {
		uint32_t keyword = at, open = at + 1 + (word_at(parser, at + 1) == WORD_CONSTEXPR);
		struct extent condition = skip_initialiser(builder, &keyword, open);
		struct outcomes outcomes = build_condition(builder, keyword, condition);
		if (builder->has_constant_test)
			builder->listing = MIN(listing, LIST_IF_ROWS);
		ends_join(&builder->ends, &outcomes.if_true);
		at = statement(builder, from(token_after(parser, open), rest));
		ends_join(&finished, &builder->ends);
		builder->ends = outcomes.if_false;
		if (at >= rest.end || word_at(parser, at) != WORD_ELSE)
			break;
		has_test = word_at(parser, ++at) == WORD_IF && word_at(parser, at + 1) == '(';
		if (!has_test)
			at = statement(builder, from(at, rest));
	}
	ends_join(&builder->ends, &finished);
	builder->listing = listing;
	return at;
}

/* Leaves the ends that go round again, and adds those that break to `*leaving`. */
static uint32_t loop_body(struct builder *builder, struct extent rest, uint32_t **leaving)
{
	struct jump_targets outer = builder->targets;
	uint32_t *continuing = NULL, macro_node = builder->macro_node;
	builder->targets.breaks = leaving;
	builder->targets.continues = &continuing;
	builder->loop_depth++;
	uint32_t end = statement(builder, rest);
	builder->loop_depth--;
	ends_join(&builder->ends, &continuing);
	builder->targets = outer;
	builder->macro_node = macro_node;
	return end;
}

static struct outcomes loop_test(struct builder *builder, uint32_t keyword, struct extent condition)
{
	uint32_t first = arrlenu(builder->function->nodes);
	struct outcomes outcomes = build_condition(builder, keyword, condition);
	for (uint32_t i = first; i < arrlenu(builder->function->nodes); i++)
		node_at(builder, i)->is_loop_test = node_at(builder, i)->is_in_loop_head = true;
	return outcomes;
}

/* The first or the last part of a `for`. */
static void loop_statement(struct builder *builder, uint32_t keyword, struct extent extent)
{
	uint32_t first = arrlenu(builder->function->nodes);
	if (extent.first < extent.end)
		simple_statement(builder, keyword, extent);
	for (uint32_t i = first; i < arrlenu(builder->function->nodes); i++)
		node_at(builder, i)->is_in_loop_head = true;
}

/* `keyword` is the token before the condition. */
static uint32_t loop(struct builder *builder, uint32_t keyword, struct extent condition,
		     struct extent step, struct extent rest)
{
	uint32_t top = waypoint(builder, keyword);
	builder->loop_depth++;
	struct outcomes outcomes = loop_test(builder, keyword, condition);
	ends_join(&builder->ends, &outcomes.if_true);
	uint32_t end = loop_body(builder, rest, &outcomes.if_false);
	loop_statement(builder, step.first, step);
	builder->loop_depth--;
	builder_jump(builder, top);
	ends_join(&builder->ends, &outcomes.if_false);
	return end;
}

/*
 * A loop whose parts have no positions of their own: a for over a range, which has a test, or an
 * unknown macro before a block, which may run it any number of times.
 */
static uint32_t opaque_loop(struct builder *builder, struct extent head, struct extent rest)
{
	bool is_for = word_at(builder->parser, head.first) == WORD_FOR;
	uint32_t node = build_opaque(builder, head, is_for ? LIST_ALWAYS : LIST_IF_CODE);
	struct outcomes outcomes = { 0 };
	node_at(builder, node)->is_loop_test = node_at(builder, node)->is_in_loop_head = true;
	if (is_for && !is_from_macro(builder->parser, head.first)) {
		outcomes = build_arms(builder, node);
		ends_join(&builder->ends, &outcomes.if_true);
	} else {
		node_at(builder, node)->hides_decisions = true;
		arrput(outcomes.if_false, node);
	}
	uint32_t end = loop_body(builder, from(head.end, rest), &outcomes.if_false);
	if (!is_for)
		FOR_EACH(last, builder->ends)
			arrput(outcomes.if_false, *last);
	builder_jump(builder, node);
	ends_join(&builder->ends, &outcomes.if_false);
	return end;
}

static uint32_t for_statement(struct builder *builder, struct extent rest)
{
	struct extent within = inside(builder->parser, rest.first + 1);
	uint32_t first = find(builder, within, ';'),
		 second = find(builder, from(first + 1, within), ';');
	if (second == within.end)
		return opaque_loop(builder, (struct extent){ rest.first, within.end + 1 }, rest);
	uint32_t keyword = within.first < first ? first : rest.first;
	struct loop_parts parts = { { within.first, first },
				    { first + 1, second },
				    from(second + 1, within),
				    from(within.end + 1, rest) };
	uint32_t start = arrlenu(builder->function->nodes);
	loop_statement(builder, rest.first, parts.start);
	parts.body.end = loop(builder, keyword, parts.test, parts.step, parts.body);
	uint32_t test = start + START_TO_TEST;
	if (test < arrlenu(builder->function->nodes) && node_at(builder, test)->kind == NODE_TEST &&
	    node_at(builder, test)->is_loop_test && !is_from_macro(builder->parser, rest.first))
		node_at(builder, test)->rounds = count_rounds(builder->parser, parts);
	return parts.body.end;
}

static uint32_t do_statement(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	uint32_t top = waypoint(builder, rest.first), *leaving = NULL;
	node_at(builder, top)->is_do_macro |= is_from_macro(parser, rest.first);
	uint32_t at = loop_body(builder, from(rest.first + 1, rest), &leaving);
	if (at < rest.end && word_at(parser, at) == WORD_WHILE && word_at(parser, at + 1) == '(') {
		struct outcomes outcomes = loop_test(builder, at, inside(parser, at + 1));
		ends_join(&builder->ends, &outcomes.if_true);
		builder_jump(builder, top);
		ends_join(&leaving, &outcomes.if_false);
		at = token_after(parser, at + 1);
	}
	ends_join(&builder->ends, &leaving);
	return at + (at < rest.end && word_at(parser, at) == ';');
}

static uint32_t add_case(struct builder *builder, uint32_t selector)
{
	if (node_at(builder, selector)->kind != NODE_SWITCH)
		return selector;
	uint32_t arm = builder_add_node(builder, NODE_ARM);
	builder_add_edge(builder, selector, arm);
	return arm;
}

static uint32_t switch_statement(struct builder *builder, struct extent rest)
{
	uint32_t keyword = rest.first, *leaving = NULL;
	struct extent condition = skip_initialiser(builder, &keyword, rest.first + 1);
	uint32_t selector = build_value(builder, keyword, condition, LIST_ALWAYS);
	struct node *node = node_at(builder, selector);
	if (is_from_macro(builder->parser, keyword))
		node->hides_decisions = node->is_opaque = true;
	else
		node->kind = NODE_SWITCH;
	node->question = question_of_switch(builder, condition);
	struct jump_targets outer = builder->targets;
	bool has_default = false;
	builder->targets =
		(struct jump_targets){ &leaving, outer.continues, selector, &has_default };
	arrclear(builder->ends);
	uint32_t end = statement(builder, from(condition.end + 1, rest));
	builder->targets = outer;
	if (!has_default) {
		uint32_t arm = add_case(builder, selector);
		node_at(builder, arm)->is_default = true;
		arrput(leaving, arm);
	}
	ends_join(&builder->ends, &leaving);
	return end;
}

static bool starts_case(const struct parser *parser, uint32_t at)
{
	return word_at(parser, at) == WORD_CASE ||
	       (word_at(parser, at) == WORD_DEFAULT && word_at(parser, at + 1) == ':');
}

/* Labels that follow one another lead to the same statement, so they are one arm. */
static uint32_t case_labels(struct builder *builder, struct extent rest)
{
	uint32_t at = rest.first;
	uint32_t selector = builder->targets.selector;
	uint32_t arm = selector == NO_INDEX ? selector : add_case(builder, selector);
	bool is_default = false;
	for (uint32_t colon; at < rest.end && starts_case(builder->parser, at); at = colon + 1) {
		colon = find(builder, from(at, rest), ':');
		is_default |= word_at(builder->parser, at) == WORD_DEFAULT;
		if (arm != selector && word_at(builder->parser, at) == WORD_CASE)
			build_case_label(builder, arm, (struct extent){ at + 1, colon });
	}
	if (arm != selector) {
		node_at(builder, arm)->position =
			token_position(&builder->parser->tokens[rest.first]);
		node_at(builder, arm)->is_default = is_default;
	}
	if (selector != NO_INDEX) {
		arrput(builder->ends, arm);
		*builder->targets.has_default |= is_default;
	}
	return at;
}

static uint32_t label(struct builder *builder, uint32_t at)
{
	uint32_t node = waypoint(builder, at);
	if (!arrlenu(builder->ends))
		arrput(builder->ends, node);
	if (!is_from_macro(builder->parser, at))
		builder_list(builder, at, node, LIST_ALWAYS);
	hmput(builder->labels, word_at(builder->parser, at), node);
	return at + 2;
}

static uint32_t jump_statement(struct builder *builder, struct extent rest)
{
	uint32_t keyword = rest.first, word = word_at(builder->parser, keyword);
	struct extent operand = { keyword + 1, find(builder, rest, ';') };
	bool is_direct_goto = word == WORD_GOTO && word_at(builder->parser, operand.first) != '*';
	if (word == WORD_RETURN && operand.first < operand.end)
		builder->result = operand_unwrap(builder->parser, operand);
	uint32_t node = build_value(builder, keyword, operand, LIST_ALWAYS);
	builder->result = (struct extent){ 0 };
	builder_own(builder, (struct extent){ keyword, MIN(operand.end + 1, rest.end) }, node,
		    ROLE_OPERAND);
	uint32_t **loose =
		word == WORD_BREAK ? builder->targets.breaks : builder->targets.continues;
	if (word == WORD_RETURN || word == WORD_CO_RETURN) {
		builder_jump(builder, EXIT_NODE);
	} else if (is_direct_goto && arrlenu(builder->ends)) {
		arrput(builder->gotos,
		       ((struct named_node){ word_at(builder->parser, operand.first), node }));
	} else if (word == WORD_GOTO) {
		builder_jump(builder, COMPUTED_GOTO_NODE);
	} else if (loose) {
		ends_join(loose, &builder->ends);
	}
	arrclear(builder->ends);
	return operand.end + 1;
}

static void add_try_end(struct builder *builder, uint32_t brace, uint32_t dispatch)
{
	arrput(builder->function->try_ends,
	       ((struct span){ token_position(&builder->parser->tokens[brace]),
			       .node = dispatch }));
}

/* The node from which an exception goes to one of the handlers that follow the brace. */
static uint32_t add_dispatch(struct builder *builder, uint32_t brace)
{
	if (is_from_macro(builder->parser, brace))
		return UNWINDING_NODE;
	uint32_t node = builder_add_node(builder, NODE_WAYPOINT);
	node_at(builder, node)->is_catch = true;
	builder_add_edge(builder, UNWINDING_NODE, node);
	add_try_end(builder, brace, node);
	return node;
}

uint32_t build_handlers(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	uint32_t *finished = TAKE(builder->ends), at = rest.first, dispatch = 0;
	bool was_in_handler = builder->in_handler;
	while (at < rest.end && word_at(parser, at) == WORD_CATCH &&
	       word_at(parser, at + 1) == '(') {
		struct extent head = { at, token_after(parser, at + 1) };
		builder->in_handler = builder->function->has_handlers = true;
		dispatch = dispatch ?: add_dispatch(builder, at - 1);
		arrput(builder->ends, dispatch);
		uint32_t node = builder_step(builder, NODE_STATEMENT, at);
		node_at(builder, node)->is_catch = node_at(builder, node)->is_opaque = true;
		builder_own(builder, head, node, ROLE_OPERAND);
		builder_list(builder, at, node, LIST_ALWAYS);
		at = statement(builder, from(head.end, rest));
		if (dispatch != UNWINDING_NODE)
			add_try_end(builder, at - 1, dispatch);
		ends_join(&finished, &builder->ends);
	}
	builder->in_handler = was_in_handler;
	ends_join(&builder->ends, &finished);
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
	uint32_t open = find(builder, extent, '{');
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
	simple_statement(builder, extent.first, (struct extent){ extent.first, message });
	uint32_t *bypass = NULL;
	if (!is_from_macro(builder->parser, extent.first) && arrlenu(builder->ends))
		arrput(bypass, arrlast(builder->ends));
	simple_statement(builder, message, from(message, extent));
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
		simple_statement(builder, extent.first, extent);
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
		local_class(builder, from(class_key, extent));
	else if (message)
		macro_with_message(builder, extent, message);
	else if (!runs_when_compiled(parser, extent.first) &&
		 find(builder, extent, WORD_STATIC) < extent.end)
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
		return opaque_loop(builder, (struct extent){ at, after }, rest);
	struct extent extent = { at, find(builder, rest, ';') };
	if (parser->is_cplusplus)
		cplusplus_statement(builder, extent);
	else
		plain_statement(builder, extent);
	return extent.end + 1;
}

static uint32_t skip_attributes(const struct parser *parser, struct extent rest)
{
	uint32_t at = rest.first;
	while (at + 1 < rest.end) {
		if (word_at(parser, at) == '[' && word_at(parser, at + 1) == '[')
			at = token_after(parser, at);
		else if (word_at(parser, at) == WORD_ATTRIBUTE && word_at(parser, at + 1) == '(')
			at = token_after(parser, at + 1);
		else
			break;
	}
	return at;
}

static uint32_t skip_labels(struct builder *builder, struct extent rest)
{
	const struct parser *parser = builder->parser;
	for (;;) {
		uint32_t at = skip_attributes(parser, rest);
		if (at < rest.end && starts_case(parser, at))
			rest.first = case_labels(builder, from(at, rest));
		else if (at + 1 < rest.end && is_name_at(parser, at) &&
			 word_at(parser, at + 1) == ':')
			rest.first = label(builder, at);
		else
			return MIN(at, rest.end);
	}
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
	if (word == WORD_IF &&
	    (next == '(' || (next == WORD_CONSTEXPR && word_at(parser, at + 2) == '(')))
		return if_statement(builder, rest);
	if (word == WORD_WHILE && next == '(')
		return loop(builder, at, inside(parser, at + 1), (struct extent){ 0 },
			    from(token_after(parser, at + 1), rest));
	if (word == WORD_FOR && next == '(')
		return for_statement(builder, rest);
	if (word == WORD_SWITCH && next == '(')
		return switch_statement(builder, rest);
	if (word == WORD_DO)
		return do_statement(builder, rest);
	if (word == WORD_TRY)
		return build_handlers(builder, from(statement(builder, from(at + 1, rest)), rest));
	if ((word >= WORD_BREAK && word <= WORD_RETURN) || word == WORD_CO_RETURN)
		return jump_statement(builder, rest);
	return word == WORD_ELSE ? at + 1 : other_statement(builder, rest);
}

/* A statement that some builds lack can be passed by. */
static bool is_optional(const struct builder *builder, uint32_t at)
{
	const struct token *tokens = builder->parser->tokens;
	return tokens[at].flags & ~tokens[builder->definition.body].flags & TOKEN_OPTIONAL;
}

static uint32_t statement(struct builder *builder, struct extent rest)
{
	uint32_t end = rest.end;
	if (parser_enter(builder->parser, (struct extent){ 0 }) &&
	    (rest.first = skip_labels(builder, rest)) < rest.end) {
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
		extent.first = statement(builder, extent);
}
