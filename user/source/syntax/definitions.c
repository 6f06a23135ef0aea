/* What a function has around its statements: initialisers, handlers, and a coroutine's start. */
#include "source/syntax/builder.h"

#include <sys/param.h>

static void build_initialisers(struct builder *builder, struct extent rest)
{
	struct parser *parser = builder->parser;
	for (uint32_t at = rest.first; at < rest.end; at = token_after(parser, at)) {
		if (!word_opens(word_at(parser, at)) ||
		    word_is_unevaluating(word_at(parser, at - 1)))
			continue;
		struct extent item = { rest.first, token_after(parser, at) };
		builder->initialiser = at;
		build_value(builder, item.first, item, LIST_ALWAYS);
		rest.first =
			parser_find(parser, (struct extent){ MIN(item.end, rest.end), rest.end },
				    ',') +
			1;
	}
}

static bool has_foreign_lines(const struct parser *parser, struct definition definition)
{
	if (line_insert(
		    parser->tokens[definition.start].line | parser->tokens[definition.name].line |
		    parser->tokens[definition.body].line | parser->tokens[definition.end - 1].line))
		return true;
	for (uint32_t at = definition.body; at < definition.end; at++)
		if (parser->tokens[at].flags & TOKEN_FOREIGN)
			return true;
	return false;
}

static bool suspends(struct parser *parser, struct extent body)
{
	for (uint32_t at = body.first; parser->is_cplusplus && at < body.end; at++) {
		if (word_at(parser, at) == WORD_CO_AWAIT || word_at(parser, at) == WORD_CO_RETURN)
			return true;
		uint32_t lambda = parser_lambda_body(parser, at, body.end);
		at = lambda ? parser->partners[lambda] : at;
	}
	return false;
}

/* It may be suspended before its first statement, and it calls its promise without a word. */
static void begin_coroutine(struct builder *builder)
{
	const struct words *words = builder->parser->words;
	uint32_t start = builder_add_node(builder, NODE_WAYPOINT);
	builder_go_on(builder, start);
	builder_add_edge(builder, SUSPENDED_NODE, start);
	builder->function->is_coroutine = true;
	for (uint32_t word = WORD_GET_RETURN_OBJECT; word <= WORD_AWAIT_RESUME; word++) {
		struct named_call call = { words->all[word].text, ANY_ARGUMENTS,
					   .is_on_object = true };
		arrput(builder->calls, ((struct node_call){ HEADING_NODE, call, 0 }));
	}
}

void parse_function(struct parser *parser, struct definition definition,
		    struct source_function *function)
{
	bool is_readable =
		parser_enter(parser, (struct extent){ definition.start, definition.end }) &&
		!has_foreign_lines(parser, definition);
	parser_leave(parser);
	if (!is_readable)
		return;
	struct builder builder;
	builder_begin(&builder, parser, definition, function);
	if (definition.initialisers)
		build_initialisers(&builder,
				   (struct extent){ definition.initialisers + 1, definition.body });
	builder_own(&builder, (struct extent){ definition.start, definition.body + 1 },
		    HEADING_NODE, ROLE_OPERAND);
	struct extent body = inside(parser, definition.body);
	if (suspends(parser, body))
		begin_coroutine(&builder);
	build_statements(&builder, body);
	build_handlers(&builder, (struct extent){ body.end + 1, definition.end });
	builder_jump(&builder, EXIT_NODE);
	if (!function->is_coroutine)
		builder_list(&builder, definition.end - 1, EXIT_NODE, LIST_ALWAYS);
	builder_finish(&builder);
}
