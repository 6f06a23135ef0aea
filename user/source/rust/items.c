/*
 * Finds the functions, and cuts what is in them into statements: at each brace and semicolon, and
 * at the commas between a match's arms. That is enough to tell code from declarations.
 */
#include "source/rust/rust.h"

#include "base/text.h"

/* What surrounds some tokens. */
struct setting {
	uint32_t function;
	uint32_t condition;
	bool is_conditional; /* Within the function. */
	bool is_in_macro;
	bool is_in_assertion;
	bool is_of_trait;
	bool is_always_inlined;
};

struct statement {
	uint32_t *lines;
	bool does_something;
	bool is_conditional;
};

static void read_block(struct rust_source *source, uint32_t at, struct setting setting);

static void give_role(struct rust_source *source, uint32_t number, enum rust_role role,
		      uint32_t function, uint32_t statement)
{
	struct rust_line *line = &source->lines[number];
	if (role > line->role)
		*line = (struct rust_line){ role,     false,	 line->panics, line->decides,
					    function, statement, NO_INDEX };
}

static void add_to_statement(struct rust_source *source, struct statement *statement, uint32_t line,
			     struct setting setting)
{
	if (statement->lines && arrlast(statement->lines) == line)
		return;
	arrput(statement->lines, line);
	enum rust_role role = setting.is_in_assertion	     ? RUST_ARGUMENTS
			      : setting.function == NO_INDEX ? RUST_OUTSIDE
							     : RUST_CODE;
	give_role(source, line, role, setting.function, statement->lines[0]);
	statement->is_conditional |= setting.is_conditional;
}

static void end_statement(struct rust_source *source, struct statement *statement)
{
	FOR_EACH(line, statement->lines)
		source->lines[*line].is_sure |=
			statement->does_something && !statement->is_conditional;
	arrfree(statement->lines);
	*statement = (struct statement){ 0 };
}

static bool opens_closure(const struct rust_token *tokens, uint32_t at)
{
	if (rust_token_is(&tokens[at], "async"))
		return rust_token_is(&tokens[at + 1], "{") ||
		       (rust_token_is(&tokens[at + 1], "move") &&
			rust_token_is(&tokens[at + 2], "{"));
	return rust_token_is(&tokens[at], "| ||") && at &&
	       !rust_token_ends_operand(&tokens[at - 1]);
}

static void read_token(struct rust_source *source, uint32_t at, struct statement *statement,
		       struct setting setting)
{
	const struct rust_token *token = &source->tokens[at];
	if (opens_closure(source->tokens, at))
		arrput(source->functions, ((struct rust_function){ .first = token->line,
								   .name_line = token->line,
								   .last = token->line,
								   .column = token->column,
								   .condition = NO_INDEX }));
	statement->does_something |= rust_token_is(token, "( = return break continue if while for");
	source->lines[token->line].panics |=
		rust_token_is(token, "panic unreachable todo unimplemented exit abort");
	source->lines[token->line].decides |=
		rust_token_is(token, "if else match while for && || | ? !");
	if (rust_token_is(token, "=>"))
		end_statement(source, statement);
	else if (token->kind <= RUST_LITERAL && !rust_token_is(token, "else loop unsafe"))
		add_to_statement(source, statement, token->line, setting);
}

static struct setting setting_within(const struct rust_token *tokens, uint32_t opener,
				     struct setting setting)
{
	bool is_macro = opener >= 2 && rust_token_is(&tokens[opener - 1], "!") &&
			rust_token_ends_operand(&tokens[opener - 2]);
	setting.is_in_macro |= is_macro;
	setting.is_conditional |= is_macro && rust_token_is(&tokens[opener], "{");
	setting.is_in_assertion = !rust_token_is(&tokens[opener], "{") &&
				  (setting.is_in_assertion || rust_opens_assertion(tokens, opener));
	return setting;
}

/* A token, or a pair of brackets with all that is in them. */
static void read_part(struct rust_source *source, uint32_t at, struct statement *statement,
		      struct setting setting)
{
	const struct rust_token *tokens = source->tokens;
	read_token(source, at, statement, setting);
	if (tokens[at].kind != RUST_OPENER)
		return;
	setting = setting_within(tokens, at, setting);
	if (rust_token_is(&tokens[at], "{")) {
		end_statement(source, statement);
		return read_block(source, at + 1, setting);
	}
	for (uint32_t inner = at + 1; inner < tokens[at].partner; inner = tokens[inner].partner + 1)
		read_part(source, inner, statement, setting);
}

/* `at` is the `fn`. Like the next two, it returns the token after the item. */
static uint32_t read_function(struct rust_source *source, uint32_t first, uint32_t at,
			      struct setting setting)
{
	const struct rust_token *tokens = source->tokens, *name = &tokens[at + 1];
	uint32_t body = rust_tokens_find(tokens, at, "{ ;");
	if (tokens[body].kind != RUST_OPENER)
		return body;
	struct rust_function function = {
		.name = xasprintf("%.*s", (int)name->length, name->text),
		.first = tokens[first].line,
		.name_line = name->line,
		.last = tokens[tokens[body].partner].line,
		.body = body,
		.condition = setting.is_in_macro ? at : setting.condition,
		.is_of_trait = setting.is_of_trait,
		.is_always_inlined = setting.is_always_inlined,
	};
	for (uint32_t i = first; i < at; i++) {
		function.is_const |= rust_token_is(&tokens[i], "const");
		function.is_async |= rust_token_is(&tokens[i], "async");
	}
	setting.function = arrlenu(source->functions);
	setting.is_conditional = setting.is_of_trait = setting.is_always_inlined = false;
	arrput(source->functions, function);
	give_role(source, function.name_line, RUST_HEADING, setting.function, function.name_line);
	give_role(source, function.last, RUST_LAST_BRACE, setting.function, function.last);
	read_block(source, body + 1, setting);
	return tokens[body].partner + 1;
}

/* An item that may hold functions or closures, but is none. */
static uint32_t read_holder(struct rust_source *source, uint32_t at, struct setting setting)
{
	const struct rust_token *tokens = source->tokens;
	bool is_value = rust_token_is(&tokens[at], "const static");
	uint32_t end = rust_tokens_find(tokens, at, is_value ? ";" : "{ ;");
	setting.function = NO_INDEX;
	setting.is_in_macro |= rust_token_is(&tokens[at], "macro_rules");
	setting.is_of_trait = rust_token_is(&tokens[at], "trait") ||
			      rust_tokens_find(tokens, at, "for { ;") < end;
	struct statement value = { 0 };
	for (; is_value && at < end; at = tokens[at].partner + 1)
		read_part(source, at, &value, setting);
	end_statement(source, &value);
	if (tokens[end].kind != RUST_OPENER)
		return end;
	read_block(source, end + 1, setting);
	return tokens[end].partner + 1;
}

static uint32_t skip_qualifiers(const struct rust_token *tokens, uint32_t at)
{
	for (;; at++) {
		if (rust_token_is(&tokens[at], "pub") && rust_token_is(&tokens[at + 1], "("))
			at = tokens[at + 1].partner;
		else if (rust_token_is(&tokens[at], "extern"))
			at += tokens[at + 1].kind == RUST_LITERAL;
		else if (!rust_token_is(&tokens[at], "pub unsafe async default") &&
			 !(rust_token_is(&tokens[at], "const") &&
			   rust_token_is(&tokens[at + 1], "fn unsafe async extern")))
			return at;
	}
}

/* It reads nothing unless an item starts here. */
static uint32_t read_item(struct rust_source *source, uint32_t first, struct setting setting)
{
	const struct rust_token *tokens = source->tokens;
	uint32_t at = skip_qualifiers(tokens, first);
	bool is_named = tokens[at].kind == RUST_WORD && tokens[at + 1].kind == RUST_WORD;
	if (is_named && rust_token_is(&tokens[at], "fn"))
		return read_function(source, first, at, setting);
	if (rust_token_is(&tokens[at], "impl macro_rules") ||
	    (is_named && rust_token_is(&tokens[at], "trait mod const static")))
		return read_holder(source, at, setting);
	if (rust_token_is(&tokens[at], "use type"))
		return rust_tokens_find(tokens, at, ";");
	if (!is_named || !rust_token_is(&tokens[at], "struct enum union"))
		return first;
	uint32_t end = rust_tokens_find(tokens, at, "{ ;");
	return tokens[end].kind == RUST_OPENER ? tokens[end].partner + 1 : end;
}

static uint32_t read_attributes(const struct rust_token *tokens, uint32_t at,
				struct setting *setting)
{
	while (rust_token_is(&tokens[at], "#")) {
		uint32_t opener = at + 1 + rust_token_is(&tokens[at + 1], "!");
		if (!rust_token_is(&tokens[opener], "["))
			break;
		uint32_t name = opener + 1;
		while (tokens[name].kind == RUST_WORD && rust_token_is(&tokens[name + 1], "::"))
			name += 2;
		if (opener == at + 1 && rust_token_is(&tokens[name], "cfg test bench")) {
			setting->condition = name;
			setting->is_conditional = true;
		}
		setting->is_always_inlined |= rust_token_is(&tokens[name], "inline") &&
					      rust_token_is(&tokens[name + 1], "(") &&
					      rust_token_is(&tokens[name + 2], "always");
		at = tokens[opener].partner + 1;
	}
	return at;
}

/* Up to a separator, or the end of an inner block. */
static uint32_t read_statement(struct rust_source *source, uint32_t at, struct setting setting)
{
	const struct rust_token *tokens = source->tokens;
	struct statement statement = { 0 };
	for (bool goes_on = true; goes_on && tokens[at].kind < RUST_CLOSER;
	     at = tokens[at].partner + 1) {
		read_part(source, at, &statement, setting);
		goes_on = !rust_token_is(&tokens[at], "; , {");
	}
	end_statement(source, &statement);
	return at;
}

/* In a macro, `$( ... )*` may hold items. */
static bool is_repetition(const struct rust_token *tokens, uint32_t at)
{
	return rust_token_is(&tokens[at], "$") && rust_token_is(&tokens[at + 1], "(");
}

static void read_block(struct rust_source *source, uint32_t at, struct setting setting)
{
	const struct rust_token *tokens = source->tokens;
	while (tokens[at].kind < RUST_CLOSER) {
		struct setting own = setting;
		at = read_attributes(tokens, at, &own);
		if (is_repetition(tokens, at)) {
			read_block(source, at + 2, own);
			at = tokens[at + 1].partner + 1;
			at += rust_token_is(&tokens[at], "* + ?");
			continue;
		}
		uint32_t next = read_item(source, at, own);
		at = next > at ? next : read_statement(source, at, own);
	}
}

void rust_find_items(struct rust_source *source)
{
	for (uint32_t line = 0; line <= arrlast(source->tokens).line; line++)
		arrput(source->lines,
		       ((struct rust_line){ .function = NO_INDEX, .step = NO_INDEX }));
	read_block(source, 0, (struct setting){ .function = NO_INDEX, .condition = NO_INDEX });
}
