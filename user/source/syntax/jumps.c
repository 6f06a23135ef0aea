/* The rules for what flow jumps from and to: switches, labels, jumps and handlers. */
#include "source/syntax/builder.h"

static uint32_t add_case(struct builder *builder, uint32_t selector)
{
	if (builder_node(builder, selector)->kind != NODE_SWITCH)
		return selector;
	uint32_t arm = builder_add_node(builder, NODE_ARM);
	builder_add_edge(builder, selector, arm);
	return arm;
}

uint32_t build_switch(struct builder *builder, struct extent rest)
{
	uint32_t keyword = rest.first, *leaving = NULL;
	struct extent condition = build_initialiser(builder, &keyword, rest.first + 1);
	uint32_t selector = build_value(builder, keyword, condition, LIST_ALWAYS);
	struct node *node = builder_node(builder, selector);
	if (is_from_macro(builder->parser, keyword))
		node->hides_decisions = node->is_opaque = true;
	else
		node->kind = NODE_SWITCH;
	node->question = question_of_switch(builder, condition);
	struct jump_targets outer = builder->targets;
	bool has_default = false;
	builder->targets = (struct jump_targets){ &leaving,	outer.continues,       selector,
						  &has_default, builder->labels_ahead, &outer };
	arrclear(builder->ends);
	uint32_t end = build_statement(builder, extent_from(condition.end + 1, rest));
	builder->targets = outer;
	if (!has_default) {
		uint32_t arm = add_case(builder, selector);
		builder_node(builder, arm)->is_default = true;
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
		colon = parser_find(builder->parser, extent_from(at, rest), ':');
		is_default |= word_at(builder->parser, at) == WORD_DEFAULT;
		if (arm != selector && word_at(builder->parser, at) == WORD_CASE)
			build_case_label(builder, arm, (struct extent){ at + 1, colon });
	}
	if (arm != selector) {
		builder_node(builder, arm)->position =
			token_position(&builder->parser->tokens[rest.first]);
		builder_node(builder, arm)->is_default = is_default;
	}
	if (selector != NO_INDEX) {
		arrput(builder->ends, arm);
		*builder->targets.has_default |= is_default;
	}
	return at;
}

static uint32_t label(struct builder *builder, uint32_t at)
{
	uint32_t node = build_waypoint(builder, at);
	if (!arrlenu(builder->ends))
		arrput(builder->ends, node);
	if (!is_from_macro(builder->parser, at))
		builder_list(builder, at, node, LIST_ALWAYS);
	hmput(builder->labels, word_at(builder->parser, at), node);
	return at + 2;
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

uint32_t build_labels(struct builder *builder, struct extent rest)
{
	const struct parser *parser = builder->parser;
	builder->labels_ahead.first = rest.first;
	for (;;) {
		uint32_t at = skip_attributes(parser, rest);
		if (at < rest.end && starts_case(parser, at))
			rest.first = case_labels(builder, extent_from(at, rest));
		else if (at + 1 < rest.end && is_name_at(parser, at) &&
			 word_at(parser, at + 1) == ':')
			rest.first = label(builder, at);
		else
			return builder->labels_ahead.end = MIN(at, rest.end);
	}
}

/* C2y lets a `break` or a `continue` name its statement. */
static const struct jump_targets *targets_named(const struct builder *builder, uint32_t name)
{
	struct parser *parser = builder->parser;
	const struct jump_targets *targets = is_name_at(parser, name) ? &builder->targets : NULL;
	while (targets &&
	       parser_find(parser, targets->labels, word_at(parser, name)) >= targets->labels.end)
		targets = targets->outer;
	return targets ?: &builder->targets;
}

uint32_t build_jump(struct builder *builder, struct extent rest)
{
	uint32_t keyword = rest.first, word = word_at(builder->parser, keyword);
	struct extent operand = { keyword + 1, parser_find(builder->parser, rest, ';') };
	bool is_direct_goto = word == WORD_GOTO && word_at(builder->parser, operand.first) != '*';
	if (word == WORD_RETURN && operand.first < operand.end)
		builder->result = operand_unwrap(builder->parser, operand);
	uint32_t node = build_value(builder, keyword, operand, LIST_ALWAYS);
	builder->result = (struct extent){ 0 };
	builder_own(builder, (struct extent){ keyword, MIN(operand.end + 1, rest.end) }, node,
		    ROLE_OPERAND);
	const struct jump_targets *targets = targets_named(builder, operand.first);
	uint32_t **loose = word == WORD_BREAK ? targets->breaks : targets->continues;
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
	builder_node(builder, node)->is_catch = true;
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
		builder_node(builder, node)->is_catch = builder_node(builder, node)->is_opaque =
			true;
		builder_own(builder, head, node, ROLE_OPERAND);
		builder_list(builder, at, node, LIST_ALWAYS);
		at = build_statement(builder, extent_from(head.end, rest));
		if (dispatch != UNWINDING_NODE)
			add_try_end(builder, at - 1, dispatch);
		ends_join(&finished, &builder->ends);
	}
	builder->in_handler = was_in_handler;
	ends_join(&builder->ends, &finished);
	return at;
}
