/*
 * Finds the functions among declarations. A declaration is read up to its first brace or semicolon,
 * and a few of its tokens then tell what the brace opens: a namespace, a class, a value or a body.
 */
#include "source/syntax/parser.h"

/* What has been seen of one declaration. A field that is a token's index is 0 for none. */
struct heading {
	uint32_t start;
	uint32_t name; /* The word before the parameters. */
	uint32_t class_key;
	uint32_t class_name;
	uint32_t colon; /* Before the bases of a class, or the initialisers of a constructor. */
	bool has_name;
	bool has_class_key;
	bool opens_namespace;
	bool is_enum;
	bool is_template;
	bool is_inline;
	bool is_static;
	bool is_virtual;
	bool is_friend;
	bool never_returns;
	bool has_result_type; /* After an arrow; no name can follow. */
};

void parse_lambda(struct parser *parser, uint32_t at, uint32_t body)
{
	struct definition lambda = { .start = at, .name = at, .body = body, .is_lambda = true };
	lambda.end = token_after(parser, body);
	lambda.sees_members = !parser->is_in_body; /* It may initialise one. */
	arrput(parser->definitions, lambda);
}

static void find_lambdas(struct parser *parser, struct extent extent)
{
	for (uint32_t at = extent.first; parser->is_cplusplus && at < extent.end; at++) {
		uint32_t body = parser_lambda_body(parser, at, extent.end);
		if (body) {
			parse_lambda(parser, at, body);
			at = parser->partners[body];
		}
	}
}

static bool mentions(const struct parser *parser, struct extent extent, uint32_t word)
{
	for (uint32_t at = extent.first; at < extent.end; at++)
		if (word_at(parser, at) == word)
			return true;
	return false;
}

static void offer_name(const struct parser *parser, struct heading *heading, uint32_t at)
{
	const struct word *words = parser->words->all;
	/* An unknown macro may stand before the name or after the parameters. */
	if (heading->has_result_type || heading->colon ||
	    (heading->has_name && !words[word_at(parser, heading->name)].looks_like_macro))
		return;
	heading->name = at;
	heading->has_name = true;
}

/* In `void (*signal(int, handler))(int)` and in `int (max)(int, int)`, the name is within. */
static void offer_inner_name(const struct parser *parser, struct heading *heading, uint32_t open)
{
	struct extent group = inside(parser, open);
	while (group.first < group.end &&
	       (word_at(parser, group.first) == '*' || word_at(parser, group.first) == '&'))
		group.first++;
	uint32_t after = group.first + 1 == group.end ? group.end + 1 : group.first + 1;
	if (is_name_at(parser, group.first) && word_at(parser, after) == '(' &&
	    (group.first > open + 1 || after > group.end)) {
		heading->has_name = false;
		offer_name(parser, heading, group.first);
	}
}

/* Returns the bracket that opens the parameters. */
static uint32_t skip_operator(struct parser *parser, uint32_t at, uint32_t end)
{
	at = word_at(parser, at + 1) == '(' ? token_after(parser, at + 1) : at + 1;
	while (at < end && word_at(parser, at) != '(' && word_at(parser, at) != ';')
		at = token_after(parser, at);
	return at;
}

/* Notes what the token says, and returns the next one to look at. */
static uint32_t read_heading_token(struct parser *parser, struct heading *heading, uint32_t at,
				   uint32_t end)
{
	uint32_t word = word_at(parser, at), next = token_after(parser, at);
	uint32_t skipped = parser_skip_template(parser, at, end);
	if (skipped > at) {
		heading->is_template |= word_at(parser, at - 1) == WORD_TEMPLATE;
		if (is_name_at(parser, at - 1) && word_at(parser, skipped) == '(')
			offer_name(parser, heading, at - 1);
		return skipped;
	}
	if (word == WORD_OPERATOR) {
		heading->has_name = false;
		offer_name(parser, heading, at);
		return skip_operator(parser, at, end);
	}
	if (word == '(' && at > heading->start && !word_is_unevaluating(word_at(parser, at - 1)))
		offer_inner_name(parser, heading, at);
	else if (is_name_at(parser, at) && word != WORD_NORETURN && word_at(parser, next) == '(')
		offer_name(parser, heading, at);
	else
		heading->never_returns |=
			mentions(parser, (struct extent){ at, next }, WORD_NORETURN);
	if (word == WORD_STRUCT || word == WORD_UNION || word == WORD_CLASS) {
		heading->class_key = at;
		heading->has_class_key = true;
	}
	if (heading->has_class_key && !heading->colon && is_name_at(parser, at) &&
	    word != WORD_FINAL)
		heading->class_name = at;
	heading->opens_namespace |= word == WORD_NAMESPACE;
	heading->is_virtual |= word == WORD_VIRTUAL || word == WORD_OVERRIDE;
	heading->is_static |= word == WORD_STATIC;
	heading->is_friend |= word == WORD_FRIEND;
	heading->is_enum |= word == WORD_ENUM;
	heading->is_inline |= word == WORD_INLINE || word == WORD_CONSTEXPR;
	heading->has_result_type |=
		word == WORD_ARROW || (word == WORD_REQUIRES && heading->has_name);
	heading->colon = heading->colon ?: word == ':' ? at : 0;
	return next;
}

/* `struct EXPORT(x) name {` is a class, and `struct name *make(void) {` is not. */
static bool is_function(const struct heading *heading)
{
	return heading->has_name &&
	       !(heading->has_class_key && heading->name <= heading->class_key + 1);
}

/* In `requires (N > 1) {` the brace opens the body, unless that is a part of a longer clause. */
static bool opens_requirements(const struct parser *parser, uint32_t at)
{
	if (at == 0 || word_at(parser, at - 1) != ')')
		return at > 0 && word_at(parser, at - 1) == WORD_REQUIRES;
	uint32_t open = parser->partners[at - 1];
	uint32_t before = open >= 2 && word_at(parser, open - 1) == WORD_REQUIRES
				  ? word_at(parser, open - 2)
				  : WORD_END;
	return before == WORD_REQUIRES || before == WORD_AND || before == WORD_OR;
}

/* Among a constructor's initialisers, a brace that follows a name holds a value. */
static bool opens_value(const struct parser *parser, const struct heading *heading, uint32_t at)
{
	return is_function(heading) && heading->colon &&
	       (is_name_at(parser, at - 1) || word_at(parser, at - 1) == '>' ||
		word_at(parser, at - 1) == WORD_SHIFT_RIGHT);
}

static void note_specifiers(struct parser *parser, const struct heading *heading)
{
	if (!heading->has_name || parser->is_in_body || !is_name_at(parser, heading->name))
		return;
	struct word *word = &parser->words->all[word_at(parser, heading->name)];
	word->never_returns |= heading->never_returns;
	word->is_virtual |= heading->is_virtual && parser->is_cplusplus;
}

static void note_field(struct parser *parser, uint32_t at)
{
	uint32_t next = word_at(parser, at + 1);
	if (is_name_at(parser, at) && (next == ';' || next == '=' || next == ',' || next == '{'))
		parser->words->all[word_at(parser, at)].is_field = true;
}

/* The names in `namespace a::b`. Returns whether there is one. */
static bool note_namespaces(struct parser *parser, struct extent heading)
{
	bool is_named = false;
	for (uint32_t at = heading.first; at < heading.end; at++) {
		is_named |= is_name_at(parser, at);
		if (is_name_at(parser, at) && !parser->is_in_body)
			parser->words->all[word_at(parser, at)].is_scope = true;
	}
	return is_named;
}

static void read_class(struct parser *parser, const struct heading *heading, uint32_t open,
		       struct scope_kind scope)
{
	scope.is_class = true;
	scope.is_template |= heading->is_template;
	scope.class_name = word_at(parser, heading->class_name);
	if (heading->class_name && !parser->is_in_body) {
		parser->words->all[scope.class_name].is_scope = true;
		parser->words->all[scope.class_name].is_class = true;
	}
	parse_declarations(parser, inside(parser, open), scope);
}

/* A name in capitals that is defined with a result type is a function's after all. */
static void note_function_name(struct parser *parser, const struct heading *heading)
{
	uint32_t name = heading->name;
	if (name > heading->start && !parser->is_in_body && is_name_at(parser, name) &&
	    (word_is_type(word_at(parser, name - 1)) || word_at(parser, name - 1) == '*' ||
	     (is_name_at(parser, name - 1) &&
	      !parser->words->all[word_at(parser, name - 1)].looks_like_macro)))
		parser->words->all[word_at(parser, name)].looks_like_macro = false;
}

/* Outside its class, it is `name::name` or `name<...>::name`. */
static bool is_constructor(const struct parser *parser, const struct heading *heading,
			   struct scope_kind scope)
{
	uint32_t name = word_at(parser, heading->name);
	for (uint32_t at = heading->start; !scope.is_class && at < heading->name; at++)
		if (word_at(parser, at) == name)
			return true;
	return name == scope.class_name;
}

static uint32_t add_function(struct parser *parser, const struct heading *heading, uint32_t body,
			     struct scope_kind scope)
{
	note_function_name(parser, heading);
	bool is_plain = !scope.is_class && !scope.is_template && !heading->is_template &&
			!heading->is_inline;
	struct definition definition = {
		.start = heading->start,
		.name = heading->name,
		.class_name = parser_qualifier(parser, heading->name) ?: scope.class_name,
		.initialisers = heading->colon,
		.body = body,
		.end = token_after(parser, body),
		.is_member = scope.is_class ||
			     (heading->name && word_at(parser, heading->name - 1) == WORD_SCOPE),
		.is_in_class = scope.is_class,
		.is_in_namespace = scope.is_namespace,
		.is_virtual = heading->is_virtual && scope.is_class && !scope.is_template &&
			      !(parser->tokens[body].flags & TOKEN_ASSUMED),
		.is_constructor = is_constructor(parser, heading, scope),
		.is_always_emitted = is_plain && !(parser->tokens[body].flags & TOKEN_ASSUMED),
		.is_opt_out = is_plain && parser->tokens[body].flags & TOKEN_OPT_OUT,
		.is_static = heading->is_static,
	};
	definition.is_of_class = scope.is_class
					 ? !heading->is_friend
					 : parser->words->all[definition.class_name].is_class;
	definition.sees_members =
		definition.is_member ||
		parser->words->all[word_at(parser, heading->name)].looks_like_macro;
	while (word_at(parser, definition.end) == WORD_CATCH &&
	       word_at(parser, definition.end + 1) == '(' &&
	       word_at(parser, token_after(parser, definition.end + 1)) == '{')
		definition.end = token_after(parser, token_after(parser, definition.end + 1));
	arrput(parser->definitions, definition);
	note_specifiers(parser, heading);
	return definition.end;
}

/* Returns where the next declaration starts. */
static uint32_t read_braces(struct parser *parser, const struct heading *heading, uint32_t open,
			    struct scope_kind scope)
{
	bool is_linkage = open > 0 && word_at(parser, open - 1) == WORD_LITERAL;
	if (heading->opens_namespace)
		scope.is_namespace |=
			note_namespaces(parser, (struct extent){ heading->start, open });
	if (heading->opens_namespace || is_linkage)
		parse_declarations(parser, inside(parser, open), scope);
	else if (is_function(heading))
		return add_function(parser, heading, open, scope);
	else if (heading->is_enum)
		parse_enumerators(parser, inside(parser, open),
				  heading->class_name ? word_at(parser, heading->class_name)
						      : scope.class_name);
	else if (heading->has_class_key && parser->is_cplusplus)
		read_class(parser, heading, open, scope);
	else
		find_lambdas(parser, inside(parser, open));
	return token_after(parser, open);
}

/*
 * `named` is the last declaration that had a function's name. In a definition from before ANSI C,
 * the declarations of the parameters stand between that and the body.
 */
static uint32_t read_declaration(struct parser *parser, struct extent rest, struct scope_kind scope,
				 struct heading *named)
{
	struct heading heading = { .start = rest.first };
	uint32_t at = rest.first;
	if (word_at(parser, at) == '{' && named->has_name && !parser->is_cplusplus)
		return add_function(parser, named, at, scope);
	while (at < rest.end && word_at(parser, at) != ';') {
		uint32_t word = word_at(parser, at);
		if (word == '{' && !opens_value(parser, &heading, at) &&
		    !opens_requirements(parser, at)) {
			named->has_name = false;
			return read_braces(parser, &heading, at, scope);
		}
		if (word == WORD_PUBLIC && !heading.colon)
			return parser_find(parser, (struct extent){ at, rest.end }, ':') + 1;
		if (word == '=') {
			struct extent value = {
				at, parser_find(parser, (struct extent){ at, rest.end }, ';')
			};
			if (heading.has_name && word_at(parser, at + 1) == WORD_DEFAULT)
				arrput(parser->defaulted, parser->tokens[heading.name].line);
			find_lambdas(parser, value);
			note_specifiers(parser, &heading);
			return value.end + 1;
		}
		if (word == '(' && !heading.colon)
			find_lambdas(parser, inside(parser, at));
		if (scope.is_class && !heading.has_name && !parser->is_in_body)
			note_field(parser, at);
		at = read_heading_token(parser, &heading, at, rest.end);
	}
	note_specifiers(parser, &heading);
	if (heading.has_name && word_at(parser, at - 1) != ')')
		*named = heading;
	return at + 1;
}

void parse_declarations(struct parser *parser, struct extent extent, struct scope_kind scope)
{
	struct heading named = { 0 };
	if (parser_enter(parser, extent))
		while (extent.first < extent.end)
			extent.first = read_declaration(parser, extent, scope, &named);
	parser_leave(parser);
}
