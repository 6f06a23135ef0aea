/* Which results are constants, and which test asks about the result of a call. */
#include "source/syntax/builder.h"

/* The call that the extent ends with, if that is all of its value; or NULL. */
static struct node_call *call_of_value(const struct builder *builder, struct extent value)
{
	const struct parser *parser = builder->parser;
	if (value.first >= value.end || word_at(parser, value.first) == '(' ||
	    word_at(parser, value.end - 1) != ')')
		return NULL;
	for (uint32_t at = value.first; at < value.end; at = token_after(parser, at)) {
		uint32_t word = word_at(parser, at);
		if (!is_name_at(parser, at) && word != '.' && word != WORD_ARROW &&
		    word != WORD_SCOPE && word != '(' && word != '[')
			return NULL;
	}
	for (size_t i = arrlenu(builder->calls); i-- > 0 && builder->calls[i].open >= value.first;)
		if (builder->calls[i].open == parser->partners[value.end - 1])
			return &builder->calls[i];
	return NULL;
}

/* The call in `name = call()`, which may also declare the name; or NULL. */
static struct node_call *assigned_call(const struct builder *builder, struct extent extent,
				       uint32_t *name)
{
	struct parser *parser = builder->parser;
	uint32_t equals = parser_find(parser, extent, '=');
	if (equals == extent.end || equals == extent.first || !is_name_at(parser, equals - 1))
		return NULL;
	for (uint32_t at = extent.first; at < equals; at++) {
		uint32_t word = word_at(parser, at);
		if (!word_is_identifier(parser->words, word) && word != WORD_SCOPE &&
		    (word != '*' || at == extent.first))
			return NULL;
	}
	*name = word_at(parser, equals - 1);
	return call_of_value(builder,
			     operand_unwrap(parser, (struct extent){ equals + 1, extent.end }));
}

void builder_find_asked_call(struct builder *builder, uint32_t test, struct extent value)
{
	uint32_t name = 0;
	struct node_call *call =
		call_of_value(builder, value) ?: assigned_call(builder, value, &name);
	if (!call && value.first + 1 == value.end && builder->last_value.node + 1 == test) {
		call = assigned_call(builder, builder->last_value.extent, &name);
		call = name == word_at(builder->parser, value.first) ? call : NULL;
	}
	if (call && !builder->function->nodes[call->node].is_opaque)
		call->call.asker = test;
}

bool builder_is_result(const struct builder *builder, struct extent extent)
{
	extent = builder->result.end ? operand_unwrap(builder->parser, extent) : extent;
	return builder->result.end == extent.end && builder->result.first == extent.first;
}

void builder_read_result(struct builder *builder, uint32_t node)
{
	if (builder->function->nodes[node].is_opaque)
		return;
	struct node_call *call = call_of_value(builder, builder->result);
	if (call)
		call->call.asker = EXIT_NODE;
	builder->function->nodes[node].result = value_read(builder, builder->result, true);
}

void builder_set_outcomes(struct builder *builder, struct outcomes outcomes)
{
	for (int holds = false; holds <= true; holds++)
		FOR_EACH(end, holds ? outcomes.if_true : outcomes.if_false)
			if (builder->function->nodes[*end].kind == NODE_ARM)
				builder->function->nodes[*end].result =
					(struct known_value){ holds, .kind = VALUE_CONSTANT };
}
