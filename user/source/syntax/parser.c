#include "source/syntax/parser.h"

#include "base/parallel.h"

#include <stdatomic.h>

enum {
	DEEPEST_NESTING = 400,
	SPARE_STEPS = 1 << 20,
	STEPS_PER_TOKEN = 256,
	LONGEST_TEMPLATE = 256, /* In tokens outside brackets. */
	FARTHEST_NAME = 64,	/* Before the end of its template arguments. */
};

static void take_steps(struct parser *parser, uint64_t count)
{
	parser->steps -= count < parser->steps ? count : parser->steps;
}

bool parser_enter(struct parser *parser, struct extent extent)
{
	take_steps(parser, 1 + (extent.end > extent.first ? extent.end - extent.first : 0));
	if (++parser->depth > DEEPEST_NESTING)
		parser->steps = 0;
	return parser->steps > 0;
}

void parser_leave(struct parser *parser)
{
	parser->depth--;
}

uint32_t parser_find(struct parser *parser, struct extent extent, uint32_t word)
{
	uint32_t at = extent.first, steps = 0;
	for (; at < extent.end && word_at(parser, at) != word && steps < parser->steps; steps++)
		at = token_after(parser, at);
	take_steps(parser, steps);
	return at < extent.end && parser->steps ? at : extent.end;
}

/* What follows a comparison with `>` is an operand, and what follows arguments is seldom one. */
static bool may_follow_arguments(const struct parser *parser, uint32_t at)
{
	const struct token *token = &parser->tokens[at];
	return !parser->words->all[token->word].is_number && token->word != WORD_LITERAL;
}

uint32_t parser_skip_template(struct parser *parser, uint32_t at, uint32_t end)
{
	if (!parser->is_cplusplus || word_at(parser, at) != '<' || !at)
		return at;
	uint32_t before = word_at(parser, at - 1);
	bool is_certain = before == WORD_TEMPLATE || before == WORD_CAST;
	bool is_spaced =
		parser->tokens[at].flags & parser->tokens[at + 1].flags & TOKEN_AFTER_SPACE;
	if (!is_certain && (!is_name_at(parser, at - 1) || is_spaced))
		return at;
	ptrdiff_t depth = 0;
	for (uint32_t next = at, seen = 0; next < end && seen < LONGEST_TEMPLATE; seen++) {
		uint32_t word = word_at(parser, next);
		depth += (word == '<') - (word == '>') - 2 * (word == WORD_SHIFT_RIGHT);
		next = token_after(parser, next);
		if (word == ';' || word_closes(word))
			break;
		if (depth <= 0)
			return is_certain || may_follow_arguments(parser, next) ? next : at;
	}
	return at;
}

uint32_t parser_template_name(const struct parser *parser, uint32_t last)
{
	ptrdiff_t depth = 0;
	for (uint32_t at = last; parser->is_cplusplus && at > 0 && last - at < FARTHEST_NAME;
	     at--) {
		uint32_t word = word_at(parser, at);
		depth += (word == '>') + 2 * (word == WORD_SHIFT_RIGHT) - (word == '<');
		if (word == ';' || word == '{' || (at == last && depth <= 0))
			break;
		if (depth <= 0)
			return at - 1;
	}
	return last;
}

uint32_t parser_qualifier(const struct parser *parser, uint32_t name)
{
	name -= name && word_at(parser, name - 1) == '~';
	if (name < 2 || word_at(parser, name - 1) != WORD_SCOPE)
		return 0;
	uint32_t scope = parser_template_name(parser, name - 2);
	return is_name_at(parser, scope) ? word_at(parser, scope) : 0;
}

uint32_t parser_lambda_body(struct parser *parser, uint32_t at, uint32_t end)
{
	if (!parser->is_cplusplus || word_at(parser, at) != '[' || !at)
		return 0;
	uint32_t before = word_at(parser, at - 1);
	if (is_name_at(parser, at - 1) || word_is_type(before) || before == ')' || before == ']' ||
	    before == '>' || before == WORD_LITERAL || before == WORD_OPERATOR ||
	    before == WORD_DELETE || word_at(parser, at + 1) == '[')
		return 0;
	uint32_t next = token_after(parser, at);
	for (uint32_t seen = 0; next < end && seen < LONGEST_TEMPLATE; seen++) {
		uint32_t word = word_at(parser, next),
			 skipped = parser_skip_template(parser, next, end);
		if (word == '{')
			return next;
		if (word == ';' || word == ',' || word == '=' || word == ':' || word_closes(word))
			break;
		next = skipped > next ? skipped : token_after(parser, next);
	}
	return 0;
}

static bool are_partners(uint32_t open, uint32_t close)
{
	return close == (open == '(' ? ')' : open == '[' ? ']' : '}');
}

static struct error *match_brackets(struct parser *parser)
{
	AUTO(arrfree) uint32_t *open = NULL;
	for (uint32_t at = 0; at < arrlenu(parser->tokens); at++) {
		uint32_t word = word_at(parser, at);
		if (word_opens(word)) {
			arrput(open, at);
		} else if (word_closes(word)) {
			if (!arrlenu(open) || !are_partners(word_at(parser, arrlast(open)), word))
				return error_new("the %c on line %u closes nothing", word,
						 parser->tokens[at].line);
			parser->partners[at] = arrlast(open);
			parser->partners[arrpop(open)] = at;
		}
	}
	if (arrlenu(open))
		return error_new("the %c on line %u is never closed",
				 word_at(parser, arrlast(open)),
				 parser->tokens[arrlast(open)].line);
	return NULL;
}

static int compare_functions(const void *left, const void *right)
{
	const struct source_function *a = left, *b = right;
	return position_compare(a->start, b->start) ?: position_compare(b->end, a->end);
}

struct body {
	struct definition definition;
	struct source_function function; /* Without nodes if it is left out. */
	struct definition *inner;
};

struct body_batch {
	const struct parser *parser;
	struct body *bodies;
	atomic_uint_fast64_t used_steps;
};

static void parse_body(void *state, size_t index)
{
	struct body_batch *batch = state;
	struct body *body = &batch->bodies[index];
	struct parser parser = *batch->parser;
	parser.is_in_body = true;
	take_steps(&parser, batch->used_steps);
	uint64_t steps = parser.steps;
	if (steps && !body->definition.is_inner)
		body->definition.locals = parser_find_locals(&parser, body->definition);
	if (steps)
		parse_function(&parser, body->definition, &body->function);
	body->inner = parser.definitions;
	batch->used_steps += steps - parser.steps;
}

/* Reading the bodies finds the lambdas and the classes in them, which are the next definitions. */
static void parse_bodies(struct parser *parser, struct syntax *syntax, struct local ***locals)
{
	AUTO(arrfree) struct body *bodies = NULL;
	FOR_EACH(definition, parser->definitions)
		arrput(bodies, (struct body){ .definition = *definition });
	arrfree(parser->definitions);
	struct body_batch batch = { parser, bodies, 0 };
	parallel_for(arrlenu(bodies), parse_body, &batch);
	take_steps(parser, batch.used_steps);
	FOR_EACH(body, bodies) {
		if (body->function.nodes)
			arrput(syntax->functions, body->function);
		FOR_EACH(inner, body->inner) {
			inner->is_inner = true;
			inner->locals = body->definition.locals;
			inner->sees_members |= body->definition.sees_members;
			arrput(parser->definitions, *inner);
		}
		arrfree(body->inner);
		if (!body->definition.is_inner)
			arrput(*locals, body->definition.locals);
	}
}

static struct error *parse_tokens(struct parser *parser, struct token *tokens,
				  struct syntax *syntax)
{
	TRY(match_brackets(parser));
	parse_declarations(parser, (struct extent){ 0, arrlenu(parser->tokens) - 1 },
			   (struct scope_kind){ 0 });
	parse_constant_names(parser, tokens);
	AUTO(arrfree) struct local **locals = NULL;
	while (arrlenu(parser->definitions) && parser->steps)
		parse_bodies(parser, syntax, &locals);
	FOR_EACH(each, locals)
		arrfree(*each);
	ARRAY_SORT(syntax->functions, compare_functions);
	if (parser->steps)
		return NULL;
	syntax_release(syntax);
	return error_new("it nests beyond the limit of %d levels, or repeats too much",
			 DEEPEST_NESTING);
}

struct error *parse(struct words *words, struct token *tokens, struct syntax *syntax)
{
	FOR_EACH(token, tokens) {
		const struct word *word = &words->all[token->word];
		if (token->word < words->known_count)
			token->word = syntax->is_cplusplus ? word->meaning : word->c_meaning;
	}
	AUTO(free) uint32_t *partners = xcalloc(arrlenu(tokens), sizeof(*partners));
	struct parser parser = {
		.words = words,
		.tokens = tokens,
		.partners = partners,
		.is_cplusplus = syntax->is_cplusplus,
		.has_inserts = syntax->inserts,
		.steps = SPARE_STEPS + STEPS_PER_TOKEN * arrlenu(tokens),
	};
	struct error *error = parse_tokens(&parser, tokens, syntax);
	arrfree(parser.definitions);
	syntax->defaulted = parser.defaulted;
	return error;
}
