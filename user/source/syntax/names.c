/*
 * Where a call's name is looked up. Calls are matched with functions by name, so what else a name
 * may mean decides whether a function that left no code can be said to have run.
 */
#include "base/search.h"
#include "source/syntax/builder.h"

#include <sys/param.h>

static bool is_declarator(uint32_t word)
{
	return word == '*' || word == '&' || word == WORD_AND || word == WORD_CONST ||
	       word == WORD_VOLATILE || word == WORD_ELLIPSIS;
}

static bool ends_type(const struct parser *parser, uint32_t at)
{
	if (is_name_at(parser, at))
		return !parser->words->all[word_at(parser, at)].looks_like_macro;
	return word_is_type(word_at(parser, at));
}

static bool ends_template(struct parser *parser, uint32_t at)
{
	uint32_t name = parser_template_name(parser, at);
	return name < at && parser_skip_template(parser, name + 1, at + 1) > at;
}

/* `a * name(x)` is a call, but no function is an operand of such an operator without brackets. */
static bool declares_variable(struct parser *parser, uint32_t at)
{
	uint32_t after = word_at(parser, at + 1), type = at - 1;
	if (after == '(')
		return parser->is_cplusplus &&
		       (ends_type(parser, type) || ends_template(parser, type));
	if (after != ',' && after != ')' && after != '=' && after != ';' && after != '{' &&
	    after != ':')
		return false;
	while (type && is_declarator(word_at(parser, type)))
		type--;
	/* A pointer to a function, as in `int (*name)(int)`. */
	if (type && type < at - 1 && word_at(parser, type) == '(' && after == ')' &&
	    word_at(parser, at + 2) == '(')
		return ends_type(parser, type - 1) || is_declarator(word_at(parser, type - 1));
	return may_be_type(parser, type) || word_at(parser, type) == '>' ||
	       word_at(parser, type) == WORD_SHIFT_RIGHT;
}

static int compare_locals(const void *left, const void *right)
{
	const struct local *a = left, *b = right;
	return COMPARE(a->word, b->word) ?: COMPARE(a->scope.first, b->scope.first);
}

struct local *parser_find_locals(struct parser *parser, struct definition definition)
{
	struct local *locals = NULL;
	AUTO(arrfree) uint32_t *ends = NULL;
	arrput(ends, definition.end);
	for (uint32_t at = definition.name + 1; at < definition.end; at++) {
		uint32_t word = word_at(parser, at);
		if (word == '{')
			arrput(ends, parser->partners[at]);
		else if (word == '}' && arrlenu(ends) > 1)
			(void)arrpop(ends);
		else if (is_name_at(parser, at) && declares_variable(parser, at))
			arrput(locals, ((struct local){ word, { at, arrlast(ends) } }));
	}
	ARRAY_SORT(locals, compare_locals);
	for (size_t i = 1; i < arrlenu(locals); i++)
		if (locals[i].word == locals[i - 1].word)
			locals[i].scope.end = MAX(locals[i].scope.end, locals[i - 1].scope.end);
	return locals;
}

static bool is_local(const struct builder *builder, uint32_t name)
{
	const struct local *locals = builder->definition.locals;
	struct local key = { word_at(builder->parser, name), { name, name } };
	size_t count = COUNT_UP_TO(locals, &key, compare_locals);
	return count && locals[count - 1].word == key.word && name < locals[count - 1].scope.end;
}

struct named_call builder_name_call(const struct builder *builder, uint32_t open, uint32_t called)
{
	const struct parser *parser = builder->parser;
	const struct word *words = parser->words->all;
	uint32_t name = parser_template_name(parser, open - 1);
	struct named_call call = { words[called].text,
				   .is_initialiser = open == builder->initialiser };
	name -= name && word_at(parser, name - 1) == WORD_TEMPLATE;
	uint32_t before = name ? word_at(parser, name - 1) : WORD_END;
	if (before == '.' || before == WORD_ARROW) {
		call.is_on_object = true;
		call.may_be_foreign = words[called].is_library_member || words[called].is_field;
		call.is_virtual = words[called].is_virtual;
	} else if (before == WORD_SCOPE) {
		call.class_name = parser_qualifier(parser, name);
		call.is_standard = call.class_name == WORD_STD;
		call.is_global = !call.class_name;
		call.has_unknown_scope = call.class_name && !words[call.class_name].is_scope;
	} else if (called == '(' || (!call.is_initialiser && is_local(builder, name))) {
		call.name = words['('].text;
	} else {
		call.is_virtual = builder->definition.sees_members && words[called].is_virtual;
		call.is_outside_class = !builder->definition.sees_members;
		call.class_name = call.is_virtual ? 0 : builder->definition.class_name;
	}
	return call;
}
