#include "source/pieces/lexemes.h"

#include <ctype.h>

struct lexer {
	const char *at;
	const char *end;
	uint32_t line;
	bool is_rust;
	bool starts_line;
	bool in_directive;
	struct lexeme *lexemes;
};

static bool is_name_byte(char byte)
{
	return isalnum((unsigned char)byte) || byte == '_' || byte == '$' || byte & 0x80;
}

static size_t line_end_size(const char *at)
{
	return *at == '\r' ? 1 + (at[1] == '\n') : *at == '\n';
}

static size_t splice_size(const struct lexer *lexer, const char *at)
{
	return !lexer->is_rust && *at == '\\' && line_end_size(at + 1) ? 1 + line_end_size(at + 1)
								       : 0;
}

static void move_to(struct lexer *lexer, const char *to)
{
	for (; lexer->at < to; lexer->at++)
		lexer->line += line_end_size(lexer->at) == 1;
}

static const char *end_of_line_comment(const struct lexer *lexer)
{
	const char *at = lexer->at;
	while (at < lexer->end && !line_end_size(at))
		at += splice_size(lexer, at) ?: 1;
	return at;
}

/* Rust's nest. */
static const char *end_of_block_comment(const struct lexer *lexer)
{
	const char *at = lexer->at + 2;
	for (int depth = 1; depth && at < lexer->end; at++) {
		int step = at[0] == '*' && at[1] == '/'			    ? -1
			   : at[0] == '/' && at[1] == '*' && lexer->is_rust ? 1
									    : 0;
		depth += step;
		at += step != 0;
	}
	return at;
}

static const char *end_of_quoted(const struct lexer *lexer, const char *at, char quote)
{
	for (at++; at < lexer->end && *at != quote && (lexer->is_rust || !line_end_size(at));)
		at += splice_size(lexer, at) ?: 1U + (*at == '\\' && at + 1 < lexer->end);
	return at + (at < lexer->end && *at == quote);
}

static const char *end_of_text(const struct lexer *lexer, const char *from, const char *closing)
{
	const char *found = memmem(from, lexer->end - from, closing, strlen(closing));
	return found ? found + strlen(closing) : lexer->end;
}

/* `at` follows a name, which may be the prefix of a raw string. NULL if it is not. */
static const char *end_of_raw_string(const struct lexer *lexer, const char *at)
{
	if (at - lexer->at > 3 || at[-1] != (lexer->is_rust ? 'r' : 'R'))
		return NULL;
	int size = (int)(lexer->is_rust ? strspn(at, "#") : strcspn(at, "( \n"));
	if (lexer->is_rust ? at[size] != '"' : *at != '"' || at[size] != '(')
		return NULL;
	AUTO(free)
	char *closing = lexer->is_rust ? xasprintf("\"%.*s", size, at)
				       : xasprintf(")%.*s\"", size - 1, at + 1);
	return end_of_text(lexer, at + size + 1, closing);
}

static bool is_lifetime(const struct lexer *lexer)
{
	const char *end = lexer->at + 1;
	while (is_name_byte(*end))
		end++;
	return lexer->is_rust && *lexer->at == '\'' && end > lexer->at + 1 && *end != '\'';
}

static bool follows_include(const struct lexer *lexer)
{
	size_t count = arrlenu(lexer->lexemes);
	return lexer->in_directive && count > 1 &&
	       lexer->lexemes[count - 2].kind == LEXEME_DIRECTIVE &&
	       lexeme_is_among(&lexer->lexemes[count - 1], " include include_next embed ");
}

static const char *find_end(const struct lexer *lexer, uint8_t *kind)
{
	const char *at = lexer->at;
	*kind = LEXEME_STRING;
	if (*at == '<' && follows_include(lexer))
		return end_of_quoted(lexer, at, '>');
	if (*at == '"' || (*at == '\'' && !is_lifetime(lexer)))
		return end_of_quoted(lexer, at, *at);
	bool is_number = isdigit((unsigned char)*at);
	while (is_name_byte(*at) || (is_number && *at == '\'' && is_name_byte(at[1])))
		at++;
	if (at == lexer->at) {
		*kind = *at == '#' && lexer->starts_line && !lexer->is_rust ? LEXEME_DIRECTIVE
									    : LEXEME_MARK;
		return at + 1;
	}
	const char *raw_end = end_of_raw_string(lexer, at);
	*kind = raw_end ? LEXEME_STRING : is_number ? LEXEME_NUMBER : LEXEME_NAME;
	return raw_end ?: at;
}

static bool is_operator(const struct lexeme *lexeme)
{
	return lexeme->kind == LEXEME_MARK && strchr("+-&|<", *lexeme->text);
}

static bool is_joined(const struct lexer *lexer, const struct lexeme *lexeme)
{
	size_t count = arrlenu(lexer->lexemes);
	const struct lexeme *last = count ? &lexer->lexemes[count - 1] : NULL;
	if (!last || last->text + last->size != lexeme->text)
		return false;
	return (is_operator(last) && *last->text == *lexeme->text) ||
	       (lexer->in_directive && count > 2 && lexeme_is(last - 1, "define"));
}

static void add_lexeme(struct lexer *lexer)
{
	struct lexeme lexeme = { .text = lexer->at, .line = lexer->line };
	move_to(lexer, find_end(lexer, &lexeme.kind));
	lexeme.size = lexer->at - lexeme.text;
	lexeme.is_joined = is_joined(lexer, &lexeme);
	lexer->in_directive |= lexeme.kind == LEXEME_DIRECTIVE;
	lexer->starts_line = false;
	arrput(lexer->lexemes, lexeme);
}

static void end_line(struct lexer *lexer)
{
	if (lexer->in_directive)
		arrput(lexer->lexemes,
		       ((struct lexeme){ "", 0, lexer->line, LEXEME_DIRECTIVE_END, false }));
	lexer->in_directive = false;
	lexer->starts_line = true;
	move_to(lexer, lexer->at + line_end_size(lexer->at));
}

struct lexeme *lexemes_read(const char *text, size_t size, bool is_rust)
{
	struct lexer lexer = { text, text + size, 1, is_rust, .starts_line = true };
	if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
		lexer.at += 3;
	while (lexer.at < lexer.end) {
		const char *at = lexer.at;
		if (line_end_size(at))
			end_line(&lexer);
		else if (splice_size(&lexer, at) || isspace((unsigned char)*at))
			move_to(&lexer, at + (splice_size(&lexer, at) ?: 1));
		else if (at[0] == '/' && at[1] == '/')
			move_to(&lexer, end_of_line_comment(&lexer));
		else if (at[0] == '/' && at[1] == '*')
			move_to(&lexer, end_of_block_comment(&lexer));
		else
			add_lexeme(&lexer);
	}
	end_line(&lexer);
	return lexer.lexemes;
}

bool lexeme_is_among(const struct lexeme *lexeme, const char *words)
{
	for (const char *word = words; lexeme->size && word[1]; word = strchr(word + 1, ' '))
		if (strncmp(word + 1, lexeme->text, lexeme->size) == 0 &&
		    strlen(word + 1) > lexeme->size && word[1 + lexeme->size] == ' ')
			return true;
	return false;
}

bool lexemes_are_equal(const struct lexeme *a, const struct lexeme *b, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (a[i].size != b[i].size || a[i].kind != b[i].kind ||
		    a[i].is_joined != b[i].is_joined ||
		    memcmp(a[i].text, b[i].text, a[i].size) != 0)
			return false;
	return true;
}

char *lexeme_text(const struct lexeme *lexeme)
{
	return xasprintf("%.*s", (int)lexeme->size, lexeme->text);
}
