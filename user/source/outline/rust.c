/*
 * Rust is not parsed, only cut into clauses: within a function, at each brace and semicolon, and
 * at the commas between a match's arms. That is enough to tell code from comments and declarations.
 */
#include "source/outline/outline.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

struct bracket {
	char opener;
	uint32_t function; /* The one that it is in, or whose body it is; or NO_INDEX. */
	bool is_body;
	bool is_macro; /* Its tokens need not be code, and have the line of the macro's name. */
};

struct scanner {
	struct outline *outline;
	const char *at;
	uint32_t line;
	struct bracket *open;
	char previous;	  /* The first character of the token before. */
	bool awaits_name; /* After `fn`. */
	uint32_t heading; /* A function whose body is still to come, or NO_INDEX. */
	size_t heading_depth;
	uint32_t *clause; /* Its lines so far. */
	bool is_declaration;
	bool does_something;
	bool ends_in_arrow;
};

static bool is_word_character(char c)
{
	return isalnum((unsigned char)c) || c == '_' || c & 0x80;
}

static void advance(struct scanner *scanner, size_t count)
{
	for (; count && *scanner->at; count--)
		scanner->line += *scanner->at++ == '\n';
}

static void skip_block_comment(struct scanner *scanner)
{
	size_t depth = 0;
	do {
		int change =
			text_starts_with(scanner->at, "/*") - text_starts_with(scanner->at, "*/");
		depth += change;
		advance(scanner, change ? 2 : 1);
	} while (depth && *scanner->at);
}

/* The length of a string or a character, or 0 for anything else, such as a lifetime. */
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

static bool is_word_among(const char *word, size_t length, const char *words)
{
	AUTO(free) char *spaced = xasprintf(" %.*s ", (int)length, word);
	return strstr(words, spaced);
}

static uint32_t current_function(const struct scanner *scanner)
{
	return arrlenu(scanner->open) ? arrlast(scanner->open).function : NO_INDEX;
}

static void end_clause(struct scanner *scanner, uint32_t function)
{
	bool is_sure = scanner->does_something && !scanner->ends_in_arrow;
	if (function != NO_INDEX && !scanner->is_declaration)
		FOR_EACH(line, scanner->clause)
			arrput(scanner->outline->lines,
			       ((struct outline_line){ *line, scanner->clause[0], function,
						       is_sure }));
	arrclear(scanner->clause);
	scanner->is_declaration = scanner->does_something = scanner->ends_in_arrow = false;
}

static void note_line(struct scanner *scanner)
{
	if (!arrlenu(scanner->clause) || arrlast(scanner->clause) != scanner->line)
		arrput(scanner->clause, scanner->line);
	scanner->ends_in_arrow = false;
}

static void read_word(struct scanner *scanner, size_t length)
{
	const char *word = scanner->at;
	if (scanner->awaits_name) {
		struct outline_function function = { xasprintf("%.*s", (int)length, word),
						     scanner->line, scanner->line, scanner->line };
		scanner->heading = arrlenu(scanner->outline->functions);
		scanner->heading_depth = arrlenu(scanner->open);
		arrput(scanner->outline->functions, function);
	}
	scanner->awaits_name = is_word_among(word, length, " fn ");
	if (!arrlenu(scanner->clause))
		scanner->is_declaration = is_word_among(
			word, length,
			" use const static type struct enum impl trait mod macro_rules ");
	scanner->does_something |=
		is_word_among(word, length, " return break continue if while for ");
	if (!is_word_among(word, length, " else loop unsafe "))
		note_line(scanner);
}

static void open_bracket(struct scanner *scanner, char opener)
{
	struct bracket bracket = { opener, current_function(scanner), false, false };
	bracket.is_macro =
		bracket.function != NO_INDEX &&
		((scanner->previous == '!' && opener != '(') || arrlast(scanner->open).is_macro);
	if (opener == '{' && scanner->heading != NO_INDEX &&
	    scanner->heading_depth == arrlenu(scanner->open)) {
		bracket = (struct bracket){ opener, scanner->heading, true, false };
		scanner->heading = NO_INDEX;
		scanner->is_declaration = scanner->does_something = false;
		end_clause(scanner, bracket.function);
	} else if (opener == '{' && !bracket.is_macro) {
		if (scanner->is_declaration)
			bracket.function = NO_INDEX;
		end_clause(scanner, bracket.function);
	}
	scanner->does_something |= opener == '(';
	arrput(scanner->open, bracket);
}

static void close_bracket(struct scanner *scanner)
{
	struct bracket bracket = arrpop(scanner->open);
	if (bracket.opener == '{' && !bracket.is_macro)
		end_clause(scanner, bracket.function);
	if (bracket.is_body)
		scanner->outline->functions[bracket.function].last = scanner->line;
}

static void read_punctuation(struct scanner *scanner, char c)
{
	const struct bracket *inner = arrlenu(scanner->open) ? &arrlast(scanner->open) : NULL;
	bool separates = !inner || (inner->opener == '{' && !inner->is_macro);
	scanner->awaits_name = false;
	if (strchr("([{", c)) {
		open_bracket(scanner, c);
	} else if (strchr(")]}", c) && inner) {
		close_bracket(scanner);
	} else if (separates && (c == ';' || (c == ',' && scanner->heading == NO_INDEX))) {
		end_clause(scanner,
			   scanner->heading == NO_INDEX ? current_function(scanner) : NO_INDEX);
		scanner->heading = NO_INDEX;
	} else if (c == '=') {
		scanner->ends_in_arrow = scanner->at[1] == '>';
		scanner->does_something = true;
	}
}

/* #[inline] and the like. */
static void skip_attribute(struct scanner *scanner)
{
	advance(scanner, strcspn(scanner->at, "["));
	for (size_t depth = 0; *scanner->at;) {
		depth += (*scanner->at == '[') - (*scanner->at == ']');
		advance(scanner, literal_length(scanner->at) ?: 1);
		if (!depth)
			break;
	}
}

static void read_token(struct scanner *scanner)
{
	const char *at = scanner->at;
	size_t length = literal_length(at);
	if (length) {
		note_line(scanner);
	} else if (is_word_character(*at)) {
		while (is_word_character(at[length]))
			length++;
		read_word(scanner, length);
	} else {
		read_punctuation(scanner, *at);
	}
	scanner->previous = *at;
	advance(scanner, length ?: 1);
}

void outline_read_rust(struct outline *outline, const char *text)
{
	struct scanner scanner = { .outline = outline, .at = text, .line = 1, .heading = NO_INDEX };
	while (*scanner.at) {
		if (isspace((unsigned char)*scanner.at))
			advance(&scanner, 1);
		else if (text_starts_with(scanner.at, "//"))
			advance(&scanner, strcspn(scanner.at, "\n"));
		else if (text_starts_with(scanner.at, "/*"))
			skip_block_comment(&scanner);
		else if (text_starts_with(scanner.at, "#[") || text_starts_with(scanner.at, "#!["))
			skip_attribute(&scanner);
		else
			read_token(&scanner);
	}
	arrfree(scanner.open);
	arrfree(scanner.clause);
}
