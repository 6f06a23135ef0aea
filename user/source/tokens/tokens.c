#include "source/tokens/tokens.h"

#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	LONGEST_RAW_DELIMITER = 16,
	MOST_WAITING = 64,
	BYTES_PER_WORD = 64,
	BYTES_PER_TOKEN = 4, /* Few sources have more tokens. */
};

struct lexer {
	struct words *words;
	const char *at;
	const char *end;
	const char *line_start;
	uint32_t line;
	struct token *tokens;
	/* The words of some of the last tokens are still to be looked up. */
	struct spelling spellings[MOST_WAITING];
	uint32_t waiting[MOST_WAITING];
	size_t waiting_count;
};

static void look_up_waiting(struct lexer *lexer)
{
	words_intern_all(lexer->words, lexer->spellings, lexer->waiting_count);
	for (size_t i = 0; i < lexer->waiting_count; i++)
		lexer->tokens[lexer->waiting[i]].word = lexer->spellings[i].word;
	lexer->waiting_count = 0;
}

/* Of the next token, which ends where the lexer is. Returns a stand-in. */
static uint32_t look_up_later(struct lexer *lexer, const char *start)
{
	if (lexer->waiting_count == MOST_WAITING)
		look_up_waiting(lexer);
	lexer->spellings[lexer->waiting_count] = (struct spelling){ start, lexer->at - start, 0 };
	lexer->waiting[lexer->waiting_count++] = arrlenu(lexer->tokens);
	return WORD_END;
}

/* What a token that starts with a byte can be. */
enum byte_class {
	SPACE,
	LINE_END,
	MAY_BE_SPACE,
	LONE_MARK,
	MARK, /* It may be the start of more. */
	LETTER,
	DIGIT,
};

static enum byte_class class_of(unsigned char byte)
{
	/* clang-format off */
	static const uint8_t classes[UCHAR_MAX + 1] = {
		['\n'] = LINE_END, ['\r'] = LINE_END, ['/'] = MAY_BE_SPACE, ['\\'] = MAY_BE_SPACE,
		['(' ... ')'] = LONE_MARK, [','] = LONE_MARK, [';'] = LONE_MARK, ['?' ... '@'] = LONE_MARK,
		['['] = LONE_MARK, [']'] = LONE_MARK, ['`'] = LONE_MARK, ['{'] = LONE_MARK,
		['}' ... '~'] = LONE_MARK, ['!' ... '#'] = MARK, ['%' ... '\''] = MARK,
		['*' ... '+'] = MARK, ['-' ... '.'] = MARK, [':'] = MARK, ['<' ... '>'] = MARK,
		['^'] = MARK, ['|'] = MARK, ['a' ... 'z'] = LETTER, ['A' ... 'Z'] = LETTER,
		['_'] = LETTER, ['$'] = LETTER, [0x80 ... UCHAR_MAX] = LETTER, ['0' ... '9'] = DIGIT,
	};
	/* clang-format on */
	return classes[byte];
}

static bool is_word_byte(unsigned char byte)
{
	return class_of(byte) >= LETTER;
}

static bool ends_line(char byte)
{
	return byte == '\n' || byte == '\r';
}

/* Moves past one byte, or past a line's ending of any kind. */
static inline void step(struct lexer *lexer)
{
	char byte = *lexer->at++;
	if (!ends_line(byte))
		return;
	lexer->at += byte == '\r' && *lexer->at == '\n';
	lexer->line_start = lexer->at;
	lexer->line++;
}

static void step_to(struct lexer *lexer, const char *target)
{
	while (lexer->at < target) {
		lexer->at += MIN(strcspn(lexer->at, "\r\n"), (size_t)(target - lexer->at));
		if (lexer->at < target)
			step(lexer);
	}
}

/* A comment has many stars and few slashes, so the search is for the last byte. */
static void step_past(struct lexer *lexer, const char *from, const char *closing, size_t length)
{
	const char *last = from + MIN(length - 1, (size_t)(lexer->end - from));
	while ((last = memchr(last, closing[length - 1], lexer->end - last)) &&
	       memcmp(last + 1 - length, closing, length) != 0)
		last++;
	step_to(lexer, last ? last + 1 : lexer->end);
}

/* Stops at `closing`, or at the end of the line. A backslash joins the next line. */
static void step_within_line(struct lexer *lexer, char closing, bool has_escapes)
{
	while (lexer->at < lexer->end && *lexer->at != closing && !ends_line(*lexer->at)) {
		if (*lexer->at == '\\' && lexer->at + 1 < lexer->end &&
		    (has_escapes || ends_line(lexer->at[1])))
			lexer->at++;
		step(lexer);
	}
}

/* False if there is none. */
static bool skip_comment_or_splice(struct lexer *lexer)
{
	const char *at = lexer->at;
	if (*at == '\\') {
		lexer->at += 1 + strspn(at + 1, " \t");
		if (ends_line(*lexer->at))
			step(lexer);
	} else if (at[1] == '*') {
		step_past(lexer, at + 2, "*/", 2);
	} else if (at[1] == '/') {
		step_within_line(lexer, '\n', false);
	}
	return lexer->at != at;
}

/* Returns the flags that it gives the next token. */
static inline uint16_t skip_space(struct lexer *lexer)
{
	for (uint16_t flags = 0;; flags |= TOKEN_AFTER_SPACE) {
		const char *at = lexer->at;
		enum byte_class class = class_of(*at);
		if (class > MAY_BE_SPACE || at >= lexer->end)
			return flags;
		if (class == SPACE) {
			while (*++at == ' ' || *at == '\t')
				;
			lexer->at = at;
		} else if (class == LINE_END) {
			flags |= TOKEN_STARTS_LINE;
			step(lexer);
		} else if (!skip_comment_or_splice(lexer)) {
			return flags;
		}
	}
}

/* Of what is between the quotes, or -1 if that is not one character. */
static long character_code(const char *text, const char *end)
{
	static const char letters[] = "abfnrtv\\'\"?", codes[] = "\a\b\f\n\r\t\v\\'\"?";
	if (*text != '\\')
		return end - text == 1 ? (unsigned char)*text : -1;
	const char *letter = strchr(letters, text[1]);
	if (letter && end - text == 2)
		return codes[letter - letters];
	char *after;
	long code = text[1] == 'x' ? strtol(text + 2, &after, 16) : strtol(text + 1, &after, 8);
	return after == end ? code : -1;
}

static uint32_t read_literal(struct lexer *lexer)
{
	char quote = *lexer->at++;
	const char *start = lexer->at;
	step_within_line(lexer, quote, true);
	long code = quote == '\'' && *lexer->at == quote ? character_code(start, lexer->at) : -1;
	lexer->at += *lexer->at == quote;
	char digits[sizeof("127")];
	return code < 0 || code > SCHAR_MAX
		       ? WORD_LITERAL
		       : words_intern(lexer->words, digits, sprintf(digits, "%ld", code));
}

static uint32_t read_raw_string(struct lexer *lexer)
{
	const char *delimiter = lexer->at + 1;
	const char *open = memchr(delimiter, '(', strnlen(delimiter, LONGEST_RAW_DELIMITER + 1));
	if (!open)
		return read_literal(lexer);
	AUTO(free) char *closing = xasprintf(")%.*s\"", (int)(open - delimiter), delimiter);
	step_past(lexer, open, closing, strlen(closing));
	return WORD_LITERAL;
}

static bool is_literal_prefix(const char *text, size_t length)
{
	length -= text[length - 1] == 'R';
	return length == 0 || (length == 1 && strchr("LuU", *text)) ||
	       (length == 2 && text_starts_with(text, "u8"));
}

static uint32_t read_identifier(struct lexer *lexer)
{
	const char *start = lexer->at, *at = start;
	while (is_word_byte(*at))
		at++;
	lexer->at = at;
	if ((*at != '"' && *at != '\'') || !is_literal_prefix(start, at - start))
		return look_up_later(lexer, start);
	return at[-1] == 'R' && *at == '"' ? read_raw_string(lexer) : read_literal(lexer);
}

static uint32_t read_number(struct lexer *lexer)
{
	const char *start = lexer->at, *at = start + 1;
	while (is_word_byte(*at) || *at == '.' || (*at == '\'' && is_word_byte(at[1])) ||
	       ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
		at++;
	lexer->at = at;
	return look_up_later(lexer, start);
}

static uint32_t read_punctuation(struct lexer *lexer)
{
	const char *at = lexer->at;
	for (uint32_t word = WORD_ELLIPSIS; class_of(at[1]) == MARK && word <= WORD_PASTE; word++) {
		static const char operators[][4] = { OPERATORS(WORD_TEXT) };
		const char *text = operators[word - WORD_ELLIPSIS];
		if (text[0] == at[0] && text[1] == at[1] && (!text[2] || text[2] == at[2])) {
			lexer->at += text[2] ? 3 : 2;
			return word;
		}
	}
	return *lexer->at++;
}

static bool follows_include(struct lexer *lexer)
{
	size_t count = arrlenu(lexer->tokens);
	if (count < 2 || lexer->tokens[count - 2].word != '#')
		return false;
	look_up_waiting(lexer);
	return lexer->tokens[count - 1].word == WORD_INCLUDE;
}

static uint32_t read_header_name(struct lexer *lexer)
{
	const char *start = lexer->at;
	size_t length = 1 + strcspn(start + 1, "\">\r\n");
	lexer->at += length + (start[length] == '"' || start[length] == '>');
	return words_intern(lexer->words, start, length);
}

static uint32_t read_word(struct lexer *lexer)
{
	unsigned char byte = *lexer->at;
	if (class_of(byte) == LONE_MARK)
		return *lexer->at++;
	if (class_of(byte) == LETTER)
		return read_identifier(lexer);
	if (class_of(byte) == DIGIT || (byte == '.' && class_of(lexer->at[1]) == DIGIT))
		return read_number(lexer);
	if ((byte == '"' || byte == '<') && follows_include(lexer))
		return read_header_name(lexer);
	return byte == '"' || byte == '\'' ? read_literal(lexer) : read_punctuation(lexer);
}

struct token *tokens_read(struct words *words, const char *text, size_t size)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	const char *start = text_starts_with(text, byte_order_mark) ? text + 3 : text;
	struct lexer lexer = { words, start, text + size, start, 1, .tokens = NULL };
	words_reserve(words, size / BYTES_PER_WORD);
	arrsetcap(lexer.tokens, size / BYTES_PER_TOKEN);
	for (uint16_t flags = TOKEN_STARTS_LINE | skip_space(&lexer); lexer.at < lexer.end;
	     flags = skip_space(&lexer)) {
		uint32_t line = lexer.line,
			 column = MIN(lexer.at - lexer.line_start + 1, UINT16_MAX);
		uint32_t word = read_word(&lexer);
		arrput(lexer.tokens, ((struct token){ word, line, column, flags }));
	}
	look_up_waiting(&lexer);
	arrput(lexer.tokens, ((struct token){ WORD_END, lexer.line + 1, 0, TOKEN_STARTS_LINE }));
	return lexer.tokens;
}
