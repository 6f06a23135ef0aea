/* What one node's own tokens do: the calls that they make, and the decisions that a macro hides. */
#include "source/syntax/builder.h"

#include <sys/param.h>

struct behaviour {
	bool stops;
	bool decides;
	bool may_leave; /* By an unknown macro. */
	bool suspends;
	bool asserts;
	unsigned hidden_tests;
};

static void note_call(struct builder *builder, uint32_t index, uint32_t at,
		      struct behaviour *behaviour)
{
	struct parser *parser = builder->parser;
	uint32_t called = called_word(parser, at);
	const struct word *word = &parser->words->all[called];
	if (called == WORD_END)
		return;
	if (word->looks_like_macro) {
		behaviour->decides = true;
		behaviour->may_leave |= !word->always_goes_on;
		behaviour->asserts |= called == WORD_ASSERT;
		behaviour->hidden_tests += called == WORD_ASSERT;
		return;
	}
	struct named_call call = builder_name_call(builder, at, called);
	call.argument_count = measure_list(parser, at).items;
	behaviour->stops |= word->never_returns && !call.is_on_object;
	builder_read_arguments(builder, at, &call);
	if (arrlenu(builder->ends))
		arrput(builder->calls, ((struct node_call){ index, call, at }));
}

static void note_token(struct builder *builder, uint32_t index, uint32_t at,
		       struct behaviour *behaviour)
{
	const struct parser *parser = builder->parser;
	uint32_t word = word_at(parser, at);
	if (word == '(') {
		note_call(builder, index, at, behaviour);
	} else if (word == WORD_AND && !ends_operand(parser, at - 1)) {
		arrput(builder->taken_labels, word_at(parser, at + 1));
	} else if (word == '?' || word == WORD_OR || word == WORD_AND) {
		bool is_hidden = (is_from_macro(parser, at) || behaviour->asserts) &&
				 is_connective(parser, at);
		behaviour->decides |= is_hidden;
		behaviour->hidden_tests += is_hidden;
	} else if (word == WORD_THROW) {
		behaviour->stops = builder->function->nodes[index].throws = true;
	}
	behaviour->suspends |= word == WORD_CO_AWAIT;
	builder->function->nodes[index].compares |= word_compares(word) || word == '!';
}

/* A lambda among an unknown macro's arguments has not been seen yet. */
static uint32_t skip_unowned(struct builder *builder, uint32_t at, uint32_t end)
{
	struct parser *parser = builder->parser;
	uint32_t body = parser_lambda_body(parser, at, end);
	if (body && builder_owner(builder, body)->node == NO_INDEX)
		parse_lambda(parser, at, body);
	if (body)
		builder_own(builder, (struct extent){ body, token_after(parser, body) }, NO_INDEX,
			    ROLE_OPERAND);
	bool is_unevaluated =
		word_is_unevaluating(word_at(parser, at)) && word_at(parser, at + 1) == '(';
	return is_unevaluated ? token_after(parser, at + 1) : at + 1;
}

/* Those that cannot be reached are not compiled. */
void builder_hide_tests(struct builder *builder, uint32_t index, unsigned count)
{
	struct node *node = &builder->function->nodes[index];
	if (arrlenu(builder->ends))
		node->hidden_test_count = MIN(node->hidden_test_count + count, UINT8_MAX);
}

void builder_fill_node(struct builder *builder, uint32_t index, struct extent extent,
		       enum token_role role)
{
	const struct token *tokens = builder->parser->tokens;
	struct behaviour behaviour = { 0 };
	for (uint32_t at = extent.first, operand_line = 0, evaluated = 0, body = 0;
	     at < extent.end;) {
		if (builder_owner(builder, at)->node != NO_INDEX) {
			operand_line = tokens[at++].line;
			continue;
		}
		if (at >= evaluated)
			evaluated = skip_unevaluated(builder->parser, at, extent.end);
		if (at >= evaluated)
			note_token(builder, index, at, &behaviour);
		bool only_closes = (word_closes(tokens[at].word) || tokens[at].word == ';') &&
				   tokens[at].line == operand_line;
		/* The head of a lambda is on a line of that, which may never be called. */
		body = MAX(body, parser_lambda_body(builder->parser, at, extent.end));
		if (tokens[at].line != tokens[extent.first].line && !only_closes && at >= body)
			builder_list_remainder(builder, at, index);
		at = skip_unowned(builder, at, extent.end);
	}
	builder_own(builder, extent, index, role);
	struct node *node = &builder->function->nodes[index];
	node->hides_decisions |= behaviour.decides;
	node->is_assertion |= behaviour.asserts;
	builder_hide_tests(builder, index, behaviour.hidden_tests);
	node->is_opaque |= behaviour.decides || behaviour.suspends;
	node->throws &= !behaviour.decides;
	if (behaviour.may_leave)
		arrput(builder->leavers, index);
	if (behaviour.suspends)
		builder_add_edge(builder, SUSPENDED_NODE, index);
	if (behaviour.stops && !behaviour.decides)
		arrclear(builder->ends);
}
