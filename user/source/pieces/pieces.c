#include "source/pieces/pieces.h"

#include <ctype.h>

#define CLASS_KEYS " struct class union "
/* A bracket after one of these holds no parameters. */
#define NOT_FUNCTIONS                                                                              \
	" __attribute__ __declspec alignas _Alignas decltype noexcept throw requires typeof "      \
	"__typeof__ __asm__ asm explicit sizeof void int char "

struct cutter {
	struct pieces *pieces;
	const struct lexeme *lexemes;
	uint32_t count;
	uint32_t holder;
};

/* What has been seen of a piece before its first brace, outside any bracket. */
struct heading {
	uint32_t name;
	int angles;
	bool has_parameters;
	bool has_initialiser;
	bool has_class_key;
	bool is_enum;
	bool is_namespace;
	bool is_operator;
	bool is_past_name; /* In a constructor's initialisers, or a trailing return type. */
};

static bool is_mark(const struct lexeme *lexeme, const char *marks)
{
	return lexeme->kind == LEXEME_MARK && *lexeme->text && strchr(marks, *lexeme->text);
}

static uint32_t after_directive(const struct cutter *cutter, uint32_t at)
{
	while (cutter->lexemes[at].kind != LEXEME_DIRECTIVE_END)
		at++;
	return at + 1;
}

/* Each branch of an #if may open the same bracket, so each starts at the same depth. */
static void follow_directive(const struct lexeme *name, int *depth, int **saved)
{
	if (lexeme_is_among(name, " if ifdef ifndef "))
		arrput(*saved, *depth);
	else if (arrlenu(*saved) && lexeme_is_among(name, " else elif elifdef elifndef "))
		*depth = arrlast(*saved);
	else if (arrlenu(*saved) && lexeme_is(name, "endif"))
		(void)arrpop(*saved);
}

static uint32_t after_brackets(const struct cutter *cutter, uint32_t at)
{
	AUTO(arrfree) int *saved = NULL;
	for (int depth = 0; at < cutter->count;) {
		const struct lexeme *lexeme = &cutter->lexemes[at];
		if (lexeme->kind == LEXEME_DIRECTIVE) {
			follow_directive(lexeme + 1, &depth, &saved);
			at = after_directive(cutter, at);
			continue;
		}
		depth += is_mark(lexeme, "([{") - is_mark(lexeme, ")]}");
		at++;
		if (depth <= 0)
			return at;
	}
	cutter->pieces->is_balanced = false;
	return at;
}

bool lexeme_is_shouted(const struct lexeme *lexeme)
{
	for (uint32_t i = 0; i < lexeme->size; i++)
		if (islower((unsigned char)lexeme->text[i]))
			return false;
	return lexeme->kind == LEXEME_NAME;
}

/* Macros around a function's name have brackets too, and are known by their capitals. */
static void note_parameters(const struct cutter *cutter, struct heading *heading, uint32_t at)
{
	const struct lexeme *before = &cutter->lexemes[at - 1];
	if (heading->is_past_name || heading->angles || lexeme_is_among(before, NOT_FUNCTIONS))
		return;
	heading->has_parameters = true;
	if (before->kind == LEXEME_NAME &&
	    (heading->name == NO_INDEX || !lexeme_is_shouted(before) ||
	     lexeme_is_shouted(&cutter->lexemes[heading->name])))
		heading->name = at - 1;
}

static void note_c_word(const struct cutter *cutter, struct heading *heading, uint32_t at)
{
	const struct lexeme *word = &cutter->lexemes[at];
	bool is_symbol = heading->is_operator && !heading->has_parameters;
	if (is_mark(word, "("))
		note_parameters(cutter, heading, at);
	else if (is_mark(word, "<") && (heading->angles || lexeme_is(word - 1, "template")))
		heading->angles++;
	else if (heading->angles)
		heading->angles -= is_mark(word, ">");
	else if (is_mark(word, "="))
		heading->has_initialiser |= !is_symbol && !heading->is_past_name;
	else if (is_mark(word, ":-") && heading->has_parameters)
		heading->is_past_name |= !is_mark(word - 1, ":") &&
					 (at + 1 == cutter->count || !is_mark(word + 1, ":"));
}

static void note_word(const struct cutter *cutter, struct heading *heading, uint32_t first,
		      uint32_t at)
{
	const struct lexeme *word = &cutter->lexemes[at];
	if (cutter->pieces->is_rust) {
		bool is_named = heading->name == NO_INDEX && at + 1 < cutter->count &&
				word[1].kind == LEXEME_NAME && !heading->has_initialiser;
		heading->has_parameters |= is_named && lexeme_is(word, "fn");
		heading->is_namespace |= is_named && lexeme_is(word, "mod");
		heading->has_class_key |=
			!heading->has_parameters && lexeme_is_among(word, " impl trait ");
		heading->has_initialiser |=
			is_mark(word, "=") && !heading->has_parameters && !heading->has_class_key;
		heading->name =
			is_named && lexeme_is_among(word, " fn mod ") ? at + 1 : heading->name;
		return;
	}
	if (at > first)
		note_c_word(cutter, heading, at);
	if (word->kind != LEXEME_NAME || heading->angles)
		return;
	heading->has_class_key |= lexeme_is_among(word, CLASS_KEYS);
	heading->is_enum |= lexeme_is(word, "enum");
	heading->is_operator |= lexeme_is(word, "operator");
	/* doctest's suites are namespaces. */
	heading->is_namespace |= lexeme_is_among(word, " namespace TEST_SUITE DOCTEST_TEST_SUITE ");
}

/* What the brace at `at` begins. Within a declaration, it is only a part. */
static enum piece_kind kind_at_brace(const struct cutter *cutter, const struct heading *heading,
				     uint32_t at)
{
	const struct lexeme *before = &cutter->lexemes[at - 1];
	if (heading->has_initialiser)
		return PIECE_DECLARATION;
	if (cutter->pieces->is_rust)
		return heading->has_parameters				 ? PIECE_FUNCTION
		       : heading->is_namespace || heading->has_class_key ? PIECE_OPENING
									 : PIECE_DECLARATION;
	if (heading->is_namespace || before->kind == LEXEME_STRING)
		return PIECE_OPENING;
	bool ends_like_function = is_mark(before, ")}&") || before->kind == LEXEME_DIRECTIVE_END ||
				  lexeme_is_among(before, " const noexcept override try ");
	if (heading->has_parameters && ends_like_function)
		return PIECE_FUNCTION;
	if (heading->is_enum)
		return PIECE_DECLARATION;
	if (heading->has_class_key)
		return PIECE_OPENING;
	uint32_t after = after_brackets(cutter, at);
	bool initialises = after < cutter->count && is_mark(&cutter->lexemes[after], ",{") &&
			   heading->is_past_name;
	return heading->has_parameters && !initialises ? PIECE_FUNCTION : PIECE_DECLARATION;
}

static struct piece cut_at_brace(const struct cutter *cutter, const struct heading *heading,
				 struct piece piece, uint32_t at)
{
	piece.kind = at > piece.first ? kind_at_brace(cutter, heading, at) : PIECE_DECLARATION;
	piece.end = piece.kind == PIECE_OPENING ? at + 1 : after_brackets(cutter, at);
	piece.body = piece.kind == PIECE_FUNCTION ? at : piece.end;
	piece.is_type =
		piece.kind == PIECE_OPENING && !heading->is_namespace && heading->has_class_key;
	if (piece.kind != PIECE_DECLARATION && !heading->is_operator)
		piece.name = heading->name;
	return piece;
}

static struct piece cut_piece(const struct cutter *cutter, uint32_t first)
{
	struct piece piece = { PIECE_DECLARATION, first, .name = NO_INDEX,
			       .holder = cutter->holder };
	struct heading heading = { .name = NO_INDEX };
	uint32_t at = first;
	while (at < cutter->count && !is_mark(&cutter->lexemes[at], ";}")) {
		const struct lexeme *word = &cutter->lexemes[at];
		if (is_mark(word, "{")) {
			struct piece cut = cut_at_brace(cutter, &heading, piece, at);
			/* Rust's types and macros end with their braces. */
			if (cut.kind != PIECE_DECLARATION ||
			    (cutter->pieces->is_rust && !heading.has_initialiser))
				return cut;
			at = cut.end;
		} else if (word->kind == LEXEME_DIRECTIVE) {
			/* After a macro that needs no semicolon, a directive is a piece of its own.
			 */
			if (lexeme_is_shouted(&cutter->lexemes[first]) && !heading.has_initialiser)
				break;
			at = after_directive(cutter, at);
		} else {
			note_word(cutter, &heading, first, at);
			at = is_mark(word, "([") ? after_brackets(cutter, at) : at + 1;
		}
	}
	piece.end = piece.body = at + (at < cutter->count && is_mark(&cutter->lexemes[at], ";"));
	return piece;
}

static struct piece next_piece(struct cutter *cutter, uint32_t at)
{
	struct piece piece = { PIECE_CLOSING, at, at + 1, at + 1, NO_INDEX, cutter->holder, false };
	if (cutter->lexemes[at].kind == LEXEME_DIRECTIVE) {
		piece.kind = PIECE_DIRECTIVE;
		piece.body = piece.end = after_directive(cutter, at);
	} else if (!is_mark(&cutter->lexemes[at], "}")) {
		piece = cut_piece(cutter, at);
	} else if (cutter->holder == NO_INDEX) {
		cutter->pieces->is_balanced = false;
	} else {
		cutter->holder = cutter->pieces->all[cutter->holder].holder;
	}
	if (piece.kind == PIECE_OPENING)
		cutter->holder = arrlenu(cutter->pieces->all);
	return piece;
}

struct pieces pieces_read(const char *path, const char *text, size_t size)
{
	const char *extension = strrchr(path, '.');
	struct pieces pieces = { .is_rust = extension && strcmp(extension, ".rs") == 0,
				 .is_balanced = true };
	pieces.lexemes = lexemes_read(text, size, pieces.is_rust);
	struct cutter cutter = { &pieces, pieces.lexemes, arrlenu(pieces.lexemes), NO_INDEX };
	for (uint32_t at = 0; at < cutter.count; at = arrlast(pieces.all).end) {
		struct piece piece = next_piece(&cutter, at);
		arrput(pieces.all, piece);
	}
	return pieces;
}

void pieces_release(struct pieces *pieces)
{
	arrfree(pieces->lexemes);
	arrfree(pieces->all);
}

const struct piece *pieces_holding(const struct pieces *pieces, uint32_t lexeme)
{
	size_t low = 0, high = arrlenu(pieces->all);
	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		*(pieces->all[middle].first <= lexeme ? &low : &high) = middle;
	}
	return &pieces->all[low];
}

bool pieces_mention(const struct pieces *pieces, uint32_t first, uint32_t end, const char *words)
{
	for (uint32_t at = first; at < end; at++)
		if (lexeme_is_among(&pieces->lexemes[at], words))
			return true;
	return false;
}
