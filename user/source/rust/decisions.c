/*
 * rustc puts a jump at the start of what it tests. So each decision claims the tokens of its test,
 * and a jump that lies in no claim is the compiler's own, as for a drop flag or an `await`. Where
 * claims overlap, the shorter wins.
 */
#include "source/rust/rust.h"

#include <string.h>

struct claimer {
	struct rust_source *source;
	const struct rust_token *tokens;
	uint32_t *lengths; /* Of the claim on each token. */
};

static uint32_t add_decision(struct claimer *claimer, enum rust_decision_kind kind, uint32_t token)
{
	arrput(claimer->source->decisions, ((struct rust_decision){ kind, token, NULL, 1 }));
	return arrlenu(claimer->source->decisions) - 1;
}

static void add_outcome(struct claimer *claimer, uint32_t first, uint32_t end, uint32_t label)
{
	arrput(arrlast(claimer->source->decisions).outcomes,
	       ((struct rust_outcome){ first, end, claimer->tokens[label].line }));
}

/* A block within the test keeps its tokens. A length of 0 leaves room for no other claim. */
static void claim(struct claimer *claimer, uint32_t decision, uint32_t first, uint32_t end,
		  uint32_t length)
{
	for (uint32_t at = first; at < end; at++) {
		if (length && rust_token_is(&claimer->tokens[at], "{")) {
			at = claimer->tokens[at].partner;
		} else if (length < claimer->lengths[at]) {
			claimer->lengths[at] = length;
			claimer->source->token_decisions[at] = decision;
		}
	}
}

static void add_test(struct claimer *claimer, enum rust_decision_kind kind, uint32_t first,
		     uint32_t end)
{
	claim(claimer, add_decision(claimer, kind, first), first, end, end - first);
}

/* The brace that ends the head of an `if`, a loop or a `match`; or NO_INDEX. */
static uint32_t find_body(const struct rust_token *tokens, uint32_t keyword)
{
	uint32_t at = keyword + 1, inner_blocks = 0;
	if (rust_token_is(&tokens[keyword], "for"))
		at = rust_tokens_find(tokens, at, "in ; for");
	for (;; at = tokens[at].partner + 1) {
		at = rust_tokens_find(tokens, at, "{ let unsafe match ; => if while for");
		if (rust_token_is(&tokens[at], "let"))
			at = rust_tokens_find(tokens, at + 1, "= ; let");
		if (rust_token_is(&tokens[at], "unsafe match") && !inner_blocks)
			inner_blocks++;
		else if (rust_token_is(&tokens[at], "{") && inner_blocks)
			inner_blocks--;
		else if (!rust_token_is(&tokens[at], "="))
			return rust_token_is(&tokens[at], "{") ? at : NO_INDEX;
	}
}

static void read_condition(struct claimer *claimer, uint32_t keyword)
{
	const struct rust_token *tokens = claimer->tokens;
	uint32_t body = find_body(tokens, keyword);
	if (body == NO_INDEX)
		return;
	add_test(claimer, RUST_TEST, keyword, body);
	for (uint32_t at = keyword; (at = rust_tokens_find(tokens, at, "let {")) < body &&
				    rust_token_is(&tokens[at], "let");) {
		uint32_t equals = rust_tokens_find(tokens, at, "=");
		add_test(claimer, RUST_PATTERN, at, equals);
		add_outcome(claimer, equals, tokens[body].partner, body);
		at = equals;
	}
}

static void read_let_else(struct claimer *claimer, uint32_t keyword)
{
	const struct rust_token *tokens = claimer->tokens;
	uint32_t equals = rust_tokens_find(tokens, keyword + 1, "= ; let");
	uint32_t word = rust_tokens_find(tokens, equals, "else ; let");
	if (!rust_token_is(&tokens[word], "else") || rust_token_is(&tokens[word - 1], "}") ||
	    !rust_token_is(&tokens[word + 1], "{"))
		return;
	add_test(claimer, RUST_PATTERN, keyword, equals);
	add_outcome(claimer, word, tokens[word + 1].partner + 1, word);
}

/* An arm whose body ends in a block needs no comma. */
static uint32_t find_arm_end(const struct rust_token *tokens, uint32_t arrow)
{
	uint32_t end = rust_tokens_find(tokens, arrow + 1, ", =>");
	if (rust_token_is(&tokens[arrow + 1], "{"))
		return tokens[arrow + 1].partner + 1;
	if (!rust_token_is(&tokens[end], "=>"))
		return end;
	for (uint32_t at = arrow + 1; at < end; at = tokens[at].partner + 1)
		if (rust_token_is(&tokens[at], "{") &&
		    !rust_token_is(&tokens[tokens[at].partner + 1], "else"))
			return tokens[at].partner + 1;
	return end;
}

static void read_match(struct claimer *claimer, uint32_t keyword)
{
	const struct rust_token *tokens = claimer->tokens;
	uint32_t body = find_body(tokens, keyword);
	if (body == NO_INDEX)
		return;
	uint32_t decision = arrlenu(claimer->source->decisions);
	add_test(claimer, RUST_MATCH, keyword, body);
	for (uint32_t at = body + 1, arrow;
	     (arrow = rust_tokens_find(tokens, at, "=>")) < tokens[body].partner;) {
		uint32_t end = find_arm_end(tokens, arrow);
		claim(claimer, decision, at, arrow, 0);
		add_outcome(claimer, arrow, end, at);
		at = end + rust_token_is(&tokens[end], ",");
	}
}

/* The expression that ends before an operator. */
static void read_operand(struct claimer *claimer, uint32_t operator, enum rust_decision_kind kind)
{
	const struct rust_token *tokens = claimer->tokens;
	uint32_t first = operator;
	while (first && tokens[first - 1].kind != RUST_OPENER &&
	       !rust_token_is(&tokens[first - 1], "; , = => && || } if while match return in") &&
	       !(kind == RUST_TRY && rust_token_is(&tokens[first - 1], "?")))
		first = tokens[first - 1].partner;
	uint32_t chain = first && rust_token_is(&tokens[first - 1], "?") &&
					 rust_token_is(&tokens[first], ". ? [")
				 ? claimer->source->token_decisions[first - 1]
				 : NO_INDEX;
	if (chain == NO_INDEX || claimer->source->decisions[chain].kind != RUST_TRY)
		return add_test(claimer, kind, first, operator+ 1);
	claimer->source->decisions[chain].try_count++;
	claim(claimer, chain, first, operator+ 1, operator+ 1 - first);
}

static void read_token(struct claimer *claimer, uint32_t at)
{
	const struct rust_token *token = &claimer->tokens[at];
	if (rust_opens_assertion(claimer->tokens, at))
		claim(claimer, NO_INDEX, at - 2, token->partner, 0);
	else if (rust_token_is(token, "if while for"))
		read_condition(claimer, at);
	else if (rust_token_is(token, "match"))
		read_match(claimer, at);
	else if (rust_token_is(token, "let"))
		read_let_else(claimer, at);
	else if (rust_token_is(token, "&& || ?") && at && rust_token_ends_operand(token - 1))
		read_operand(claimer, at, *token->text == '?' ? RUST_TRY : RUST_TEST);
}

void rust_find_decisions(struct rust_source *source)
{
	size_t size = arrlenu(source->tokens) * sizeof(uint32_t);
	AUTO(free) uint32_t *lengths = memset(xmalloc(size), 0xff, size);
	source->token_decisions = memset(xmalloc(size), 0xff, size);
	struct claimer claimer = { source, source->tokens, lengths };
	for (uint32_t at = 0; at < arrlenu(source->tokens); at++)
		read_token(&claimer, at);
}
