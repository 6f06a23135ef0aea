/*
 * The state of parsing one file. Brackets are matched first, so every rule works on a range of
 * tokens that it can skip as a whole, and what it does not understand stays inside that range.
 */
#pragma once

#include "base/error.h"
#include "source/syntax/syntax.h"
#include "source/tokens/tokens.h"

/* Translates the tokens' words to their meanings, in place. `syntax` gives the language. */
struct error *parse(struct words *words, struct token *tokens, struct syntax *syntax);

/* The tokens from `first` up to `end`. */
struct extent {
	uint32_t first;
	uint32_t end;
};

/* A parameter or a variable, and the tokens for which it hides a function of that name. */
struct local {
	uint32_t word;
	struct extent scope;
};

/* A function that has been found, and whose body is still to be read. */
struct definition {
	uint32_t start;
	uint32_t name;
	uint32_t class_name; /* A word: that of its class, or whatever qualifies its name; or 0. */
	uint32_t initialisers; /* The colon of a constructor's, or 0. */
	uint32_t body;	       /* The opening brace. */
	uint32_t end;	       /* After the closing brace, or after the handlers that follow it. */
	struct local *locals;  /* Those of its outermost function, by word. */
	bool is_inner;
	bool is_lambda;
	bool is_always_emitted;
	bool is_opt_out;
	bool is_static;
	bool is_member;
	bool is_in_class;
	bool is_of_class;
	bool is_in_namespace;
	bool sees_members; /* As the body of a test with a fixture does too. */
	bool is_virtual;
	bool is_constructor;
};

struct parser {
	struct words *words;
	const struct token *tokens;
	uint32_t *partners; /* For each bracket, the one that matches it. */
	bool is_cplusplus;
	bool has_inserts;
	bool is_in_body; /* Several threads then share the words, so nothing may change those. */
	struct definition *definitions;
	uint32_t *defaulted; /* For the syntax. */
	unsigned depth;
	uint64_t steps; /* What is left of those that the file's size allows. */
};

static inline uint32_t word_at(const struct parser *parser, uint32_t at)
{
	return parser->tokens[at].word;
}

static inline bool is_name_at(const struct parser *parser, uint32_t at)
{
	return word_is_name(parser->words, word_at(parser, at));
}

static inline bool may_be_type(const struct parser *parser, uint32_t at)
{
	return is_name_at(parser, at) || word_is_type(word_at(parser, at));
}

static inline bool is_from_macro(const struct parser *parser, uint32_t at)
{
	return parser->tokens[at].flags & TOKEN_FROM_MACRO;
}

/* The token after this one, or after the group that it opens. */
static inline uint32_t token_after(const struct parser *parser, uint32_t at)
{
	return word_opens(word_at(parser, at)) ? parser->partners[at] + 1 : at + 1;
}

/* A name in a body, with the brackets that a macro may have put around it. */
static inline struct extent bracketed_name(const struct parser *parser, uint32_t at)
{
	struct extent name = { at, at + 1 };
	while (word_at(parser, name.first - 1) == '(' && word_at(parser, name.end) == ')')
		name = (struct extent){ name.first - 1, name.end + 1 };
	return name;
}

static inline bool name_is_changed(const struct parser *parser, uint32_t at)
{
	struct extent name = bracketed_name(parser, at);
	uint32_t left = word_at(parser, name.first - 1), right = word_at(parser, name.end);
	return left == WORD_INCREMENT || left == WORD_DECREMENT || word_assigns(right) ||
	       right == WORD_INCREMENT || right == WORD_DECREMENT;
}

static inline struct extent inside(const struct parser *parser, uint32_t open)
{
	return (struct extent){ open + 1, parser->partners[open] };
}

/* One pair of brackets is around all of it, and it is no block of statements. */
static inline bool extent_is_group(const struct parser *parser, struct extent extent)
{
	return extent.first < extent.end && word_at(parser, extent.first) == '(' &&
	       parser->partners[extent.first] == extent.end - 1 &&
	       word_at(parser, extent.first + 1) != '{';
}

/* parser.c */
/* The first such word outside brackets, or the extent's end. */
uint32_t parser_find(struct parser *parser, struct extent extent, uint32_t word);
/* Where the template arguments that open at `at` end; or `at`, if it is a less-than. */
uint32_t parser_skip_template(struct parser *parser, uint32_t at, uint32_t end);
/* The token before the template arguments that end at `last`; or `last`, if none do. */
uint32_t parser_template_name(const struct parser *parser, uint32_t last);
/* The word X of the `X::` or `X<...>::` before a name, or 0. */
uint32_t parser_qualifier(const struct parser *parser, uint32_t name);
/* If a lambda starts at `at`, its body's opening brace; otherwise 0. */
uint32_t parser_lambda_body(struct parser *parser, uint32_t at, uint32_t end);
/* False once the file nests too deeply or has taken too long. Each is paired with parser_leave. */
bool parser_enter(struct parser *parser, struct extent extent);
void parser_leave(struct parser *parser);

/* declarations.c: both add to the definitions. */
struct scope_kind {
	bool is_class;
	bool is_template;
	uint32_t class_name; /* A word. */
	bool is_namespace;   /* It is, or is in, one that has a name. */
};
void parse_declarations(struct parser *parser, struct extent extent, struct scope_kind scope);
void parse_lambda(struct parser *parser, uint32_t at, uint32_t body);

/*
 * constants.c: of what is between an enumeration's braces. `scope` is a word that may qualify them.
 */
void parse_enumerators(struct parser *parser, struct extent rest, uint32_t scope);
/*
 * Once the definitions are found: defines the constant variables, notes the names that also mean
 * something else, and gives each qualified enumerator among the parser's tokens its own word.
 */
void parse_constant_names(struct parser *parser, struct token *tokens);

/* names.c */
struct local *parser_find_locals(struct parser *parser, struct definition definition);

/* definitions.c: it does not touch a function that is left out. */
void parse_function(struct parser *parser, struct definition definition,
		    struct source_function *function);
