#include "source/rust/tokens.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum {
	DEEPEST_BRACKETS = 200
};

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static size_t block_comment_length(const char *start)
{
	const char *at = start;
	size_t depth = 0;
	do {
		int change = text_starts_with(at, "/*") - text_starts_with(at, "*/");
		depth += change;
		at += change ? 2 : 1;
	} while (depth && *at);
	return at - start;
}

/* Of white space or a comment, or else 0. */
static size_t blank_length(const char *at)
{
	if (*at != '/')
		return strspn(at, " \t\r\n\f\v");
	if (at[1] == '/')
		return strcspn(at, "\n");
	return at[1] == '*' ? block_comment_length(at) : 0;
}

/* Of a string or a character, or 0 for anything else, such as a lifetime. */
static size_t literal_length(const char *at)
{
	const char *quote = at + (*at == 'b' || *at == 'c');
	bool is_raw = *quote == 'r';
	size_t hashes = is_raw ? strspn(quote + 1, "#") : 0;
	quote += is_raw + hashes;
	const char *end = quote + 1;
	if (*quote == '\'' && !is_raw && *end && *end != '\\') {
		while ((*++end & 0xc0) == 0x80)
			continue;
		return *end == '\'' ? end + 1 - at : 0;
	}
	if (*quote != '"' && (*quote != '\'' || is_raw))
		return 0;
	while (*end && (*end != *quote || strspn(end + 1, "#") < hashes))
		end += 1 + (!is_raw && *end == '\\' && end[1]);
	return end - at + (*end ? 1 + hashes : 0);
}

/* A lifetime, a raw name and a macro's variable are words too, and never keywords. */
static size_t word_length(const char *at)
{
	size_t prefix = text_starts_with(at, "r#") ? 2 : *at == '\'' || *at == '$';
	size_t length = prefix;
	while (is_word_character(at[length]))
		length++;
	return length > prefix ? length : 0;
}

static size_t punctuation_length(const char *at)
{
	static const char *const operators[] = { "..=", "&&", "||", "=>", "==", "!=", "<=", "::" };
	for (size_t i = 0; i < COUNT_OF(operators); i++)
		if (*at == *operators[i] && text_starts_with(at, operators[i]))
			return strlen(operators[i]);
	/* In `Vec<u8>= x` it would be two, but nobody writes that. */
	return text_starts_with(at, ">=") ? 2 : 1;
}

static void classify(struct rust_token *token)
{
	const char *at = token->text;
	token->kind = RUST_LITERAL;
	if ((token->length = literal_length(at)))
		return;
	token->kind = RUST_WORD;
	if ((token->length = word_length(at)))
		return;
	token->length = punctuation_length(at);
	token->kind = strchr("([{", *at)   ? RUST_OPENER
		      : strchr(")]}", *at) ? RUST_CLOSER
					   : RUST_PUNCTUATION;
}

static void advance(struct rust_token *token, size_t count)
{
	for (; count; count--, token->text++) {
		token->column += (*token->text & 0xc0) != 0x80;
		if (*token->text == '\n') {
			token->line++;
			token->column = 1;
		}
	}
}

static struct error *pair_brackets(struct rust_token *tokens)
{
	uint32_t open[DEEPEST_BRACKETS] = { 0 }, depth = 0;
	FOR_EACH(token, tokens) {
		if (token->kind == RUST_OPENER && depth == DEEPEST_BRACKETS)
			return error_new("brackets nest too deeply at line %u", token->line);
		if (token->kind == RUST_CLOSER && !depth)
			return error_new("a bracket at line %u closes nothing", token->line);
		if (token->kind == RUST_OPENER)
			open[depth++] = token - tokens;
		if (token->kind == RUST_CLOSER) {
			token->partner = open[--depth];
			tokens[token->partner].partner = token - tokens;
		}
	}
	return depth ? error_new("a bracket at line %u is not closed", tokens[open[depth - 1]].line)
		     : NULL;
}

struct error *rust_tokens_read(const char *text, struct rust_token **out)
{
	struct rust_token token = { .text = text, .line = 1, .column = 1 };
	token.text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
	while (*token.text) {
		size_t length = blank_length(token.text);
		if (!length) {
			classify(&token);
			token.partner = arrlenu(*out);
			arrput(*out, token);
			length = token.length;
		}
		advance(&token, length);
	}
	token.length = 0;
	token.partner = arrlenu(*out);
	token.kind = RUST_END;
	arrput(*out, token);
	return pair_brackets(*out);
}

bool rust_token_is(const struct rust_token *token, const char *choices)
{
	while (*choices) {
		size_t length = strcspn(choices, " ");
		if (length == token->length && memcmp(choices, token->text, length) == 0)
			return true;
		choices += length + (choices[length] == ' ');
	}
	return false;
}

bool rust_token_ends_operand(const struct rust_token *token)
{
	if (token->kind == RUST_WORD)
		return !rust_token_is(token, "move async return if while match in else static");
	return token->kind == RUST_LITERAL || token->kind == RUST_CLOSER ||
	       rust_token_is(token, "?");
}

bool rust_opens_assertion(const struct rust_token *tokens, uint32_t at)
{
	return at >= 2 && tokens[at].kind == RUST_OPENER && rust_token_is(&tokens[at - 1], "!") &&
	       (text_starts_with(tokens[at - 2].text, "assert") ||
		text_starts_with(tokens[at - 2].text, "debug_assert"));
}

uint32_t rust_tokens_find(const struct rust_token *tokens, uint32_t at, const char *choices)
{
	while (tokens[at].kind < RUST_CLOSER && !rust_token_is(&tokens[at], choices))
		at = tokens[at].partner + 1;
	return at;
}
