/*
 * The values that are known to pass between functions: which arguments and results are constants,
 * which parameters keep their value throughout a function, and which test asks about a result.
 */
#include "source/syntax/builder.h"

#include <sys/param.h>

enum {
	MOST_PARAMETERS = 32 /* Later ones are not followed. */
};

/* The first item of a list. */
static struct extent first_item(struct parser *parser, struct extent list)
{
	uint32_t at = list.first;
	while (at < list.end && word_at(parser, at) != ',') {
		uint32_t skipped = parser_skip_template(parser, at, list.end);
		at = skipped > at ? skipped : token_after(parser, at);
	}
	return (struct extent){ list.first, MIN(at, list.end) };
}

static bool is_plain_type(const struct parser *parser, uint32_t at)
{
	uint32_t word = word_at(parser, at);
	return word == '*' || word == WORD_ENUM || (word >= WORD_CHAR && word <= WORD_BOOL) ||
	       is_integer_type(parser, at);
}

/* Its name, or 0. A reference or a class may be more than the constant that it is given. */
static uint32_t plain_parameter(const struct parser *parser, struct extent item)
{
	uint32_t name = 0;
	bool is_plain = !parser->is_cplusplus;
	for (uint32_t at = item.first; at < item.end && word_at(parser, at) != '='; at++) {
		uint32_t word = word_at(parser, at);
		if (word == '&' || word == WORD_AND || word == '<' || word_opens(word) ||
		    word == WORD_ELLIPSIS)
			return 0;
		name = at > item.first && is_plain && is_name_at(parser, at) ? word : 0;
		is_plain |= is_plain_type(parser, at);
	}
	return name;
}

/* Whether C++ may bind a reference to it: as a whole argument, after >>, or in `&other = name`. */
static bool may_be_bound(const struct parser *parser, struct extent name)
{
	uint32_t before = word_at(parser, name.first - 1), after = word_at(parser, name.end);
	bool is_item =
		(before == ',' || word_opens(before)) && (after == ',' || word_closes(after));
	bool is_only_argument =
		word_at(parser, name.first) == '(' && called_word(parser, name.first) != WORD_END;
	return is_item || is_only_argument || before == WORD_SHIFT_RIGHT ||
	       (before == '=' && (word_at(parser, name.first - 3) == '&' ||
				  word_at(parser, name.first - 3) == WORD_AND));
}

/* After a type, it names another variable. */
static bool may_change(const struct parser *parser, uint32_t at)
{
	struct extent name = bracketed_name(parser, at);
	uint32_t after = word_at(parser, name.end);
	bool escapes =
		word_at(parser, name.first - 1) == '&' && after != WORD_ARROW && after != '[';
	bool is_stored_through = word_at(parser, name.first - 1) == '*' && word_assigns(after) &&
				 !may_be_type(parser, name.first - 2);
	return escapes || (parser->is_cplusplus && may_be_bound(parser, name)) ||
	       (name_is_changed(parser, at) && !is_stored_through) || may_be_type(parser, at - 1);
}

void builder_find_parameters(struct builder *builder, uint32_t open)
{
	struct parser *parser = builder->parser;
	struct extent rest = inside(parser, open);
	while (rest.first < rest.end && arrlenu(builder->parameters) < MOST_PARAMETERS) {
		struct extent item = first_item(parser, rest);
		arrput(builder->parameters, plain_parameter(parser, item));
		rest.first = item.end + 1;
	}
	for (uint32_t at = rest.end; builder->parameters && at < builder->definition.end; at++) {
		uint32_t word = word_at(parser, at);
		/* A call of itself may become a loop, which gives each parameter another value. */
		bool recurs = word == word_at(parser, builder->definition.name) &&
			      word_at(parser, at + 1) == '(';
		FOR_EACH(name, word >= WORD_DEFINE ? builder->parameters : NULL)
			if (recurs || (*name == word && may_change(parser, at)))
				*name = 0;
	}
}

uint8_t builder_parameter(const struct builder *builder, struct extent extent)
{
	FOR_EACH(name, extent.first + 1 == extent.end ? builder->parameters : NULL)
		if (*name && *name == word_at(builder->parser, extent.first))
			return name - builder->parameters + 1;
	return 0;
}

static bool is_address(const struct parser *parser, struct extent item)
{
	uint32_t word = word_at(parser, item.first);
	return (word == WORD_LITERAL && item.end == item.first + 1) ||
	       (word == '&' && item.end == item.first + 2);
}

/* The reader works without types, so it is not to be trusted with a sign. */
static bool is_sure(const struct parser *parser, struct extent item, bool may_be_negative)
{
	for (uint32_t at = item.first; at < item.end && !may_be_negative; at++)
		if (word_at(parser, at) == '-' || word_at(parser, at) == '~')
			return false;
	return !operand_may_vary(parser, item);
}

static struct known_value value_read(const struct builder *builder, struct extent item,
				     bool may_be_negative)
{
	struct parser *parser = builder->parser;
	item = operand_unwrap(parser, item);
	int64_t value;
	if (is_address(parser, item))
		return (struct known_value){ .kind = VALUE_ADDRESS };
	if (operand_evaluate(parser, item, &value) && value >= (may_be_negative ? INT8_MIN : 0) &&
	    value <= INT32_MAX && is_sure(parser, item, may_be_negative))
		return (struct known_value){ (int32_t)value, .kind = VALUE_CONSTANT };
	uint8_t parameter = builder_parameter(builder, item);
	return (struct known_value){ parameter,
				     .kind = parameter ? VALUE_PARAMETER : VALUE_UNKNOWN };
}

void builder_read_arguments(struct builder *builder, uint32_t open, struct named_call *call)
{
	struct extent rest = inside(builder->parser, open);
	call->first_known = arrlenu(builder->function->arguments);
	for (uint8_t position = 1; rest.first < rest.end && position <= MOST_PARAMETERS;
	     position++) {
		struct extent item = first_item(builder->parser, rest);
		struct known_value argument = value_read(builder, item, false);
		argument.position = position;
		if (argument.kind == VALUE_UNKNOWN &&
		    has_infix(builder->parser, operand_unwrap(builder->parser, item), "+-|^&"))
			argument.kind = VALUE_DERIVED;
		if (argument.kind != VALUE_UNKNOWN)
			arrput(builder->function->arguments, argument);
		rest.first = item.end + 1;
	}
	call->known_count = arrlenu(builder->function->arguments) - call->first_known;
}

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
