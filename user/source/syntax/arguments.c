/* Which arguments are constants, and which parameters keep their value throughout a function. */
#include "source/syntax/builder.h"

#include <fnmatch.h>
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
	       (is_name_at(parser, at) && !fnmatch("*_t", parser->words->all[word].text, 0));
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

struct known_value value_read(const struct builder *builder, struct extent item,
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
		if (argument.kind != VALUE_UNKNOWN)
			arrput(builder->function->arguments, argument);
		rest.first = item.end + 1;
	}
	call->known_count = arrlenu(builder->function->arguments) - call->first_known;
}
