#include "impact/widen.h"

#include "base/text.h"

struct widening {
	struct project *project;
	struct project_file **readers;
	struct reader_entry {
		struct project_file *key;
	} * seen;
};

static void add_reader(struct widening *widening, struct project_file *file)
{
	if (hmgeti(widening->seen, file) >= 0)
		return;
	hmputs(widening->seen, (struct reader_entry){ file });
	arrput(widening->readers, file);
}

static bool is_initialised(const struct pieces *pieces, const struct piece *piece)
{
	return pieces_mention(pieces, piece->first, piece->end, " = { ");
}

/* `Point origin(0, 0);` is told from a prototype by its literal. */
static bool is_prototype(const struct pieces *pieces, const struct piece *piece, uint32_t bracket)
{
	const struct lexeme *next = &pieces->lexemes[bracket + 1];
	return bracket + 1 < piece->end && !is_initialised(pieces, piece) &&
	       next->kind != LEXEME_NUMBER && next->kind != LEXEME_STRING &&
	       !lexeme_is_shouted(next);
}

/* Another file can read such a variable without running any code of this one. */
static bool defines_global(const struct pieces *pieces, const struct piece *piece)
{
	if (piece->kind != PIECE_DECLARATION ||
	    (piece->holder != NO_INDEX && pieces->all[piece->holder].is_type) ||
	    lexeme_is_among(&pieces->lexemes[piece->first], " typedef using static_assert "))
		return false;
	for (uint32_t at = piece->first; at < piece->end; at++) {
		const struct lexeme *word = &pieces->lexemes[at];
		if (lexeme_is(word, "static") ||
		    (lexeme_is(word, "extern") && !is_initialised(pieces, piece)))
			return false;
		if (lexeme_is(word, "("))
			return !is_prototype(pieces, piece, at);
	}
	return true;
}

static void add_mentioners(struct widening *widening, const struct lexeme *variable)
{
	AUTO(free) char *name = lexeme_text(variable);
	const struct mention *mentions = project_mentions(widening->project, name);
	FOR_EACH(mention, mentions) {
		const struct pieces *pieces = &mention->file->pieces;
		const struct piece *piece = pieces_holding(pieces, mention->lexeme);
		if (piece->kind != PIECE_DECLARATION || is_initialised(pieces, piece) ||
		    !pieces_mention(pieces, piece->first, piece->end, " extern "))
			add_reader(widening, mention->file);
	}
}

/* Each name that may be the one declared: it is outside any initialiser, and no name follows it. */
static void add_readers_of_globals(struct widening *widening, const struct pieces *pieces,
				   const struct piece *piece)
{
	int depth = 0;
	bool in_initialiser = false;
	for (uint32_t at = piece->first; at + 1 < piece->end; at++) {
		const struct lexeme *word = &pieces->lexemes[at];
		bool is_pointer = at > piece->first + 1 && lexeme_is(word - 1, "*") &&
				  lexeme_is(word - 2, "(");
		if (word->kind == LEXEME_NAME && !in_initialiser && (!depth || is_pointer) &&
		    lexeme_is_among(word + 1, " = ; , [ { ( ) ") &&
		    !lexeme_is_among(word, " void int char enum struct union __attribute__ "))
			add_mentioners(widening, word);
		depth += lexeme_is_among(word, " ( [ { ") - lexeme_is_among(word, " ) ] } ");
		if (!depth && lexeme_is_among(word, " = , "))
			in_initialiser = *word->text == '=';
	}
}

static void follow_reader(struct widening *widening, struct project_file *file)
{
	const struct mention *includers = project_includers(widening->project, file);
	FOR_EACH(mention, includers)
		add_reader(widening, mention->file);
	const struct pieces *pieces = project_pieces(widening->project, file);
	FOR_EACH(piece, pieces->all)
		if (!includers && defines_global(pieces, piece))
			add_readers_of_globals(widening, pieces, piece);
}

bool widen_to_readers(struct suspects *suspects, struct project_file *file)
{
	struct widening widening = { .project = suspects->project };
	bool is_recorded = false, is_rust = false;
	add_reader(&widening, file);
	for (size_t i = 0; i < arrlenu(widening.readers); i++)
		follow_reader(&widening, widening.readers[i]);
	FOR_EACH(reader, widening.readers) {
		suspects_add_file(suspects, *reader);
		is_recorded |= (*reader)->recorded_as != NULL;
		is_rust |= (*reader)->pieces.is_rust;
	}
	arrfree(widening.readers);
	hmfree(widening.seen);
	/* The compiler's options may include a header, and Rust's crates are whole. */
	const char *extension = strrchr(basename(file->path), '.') ?: "";
	bool is_unit = text_starts_with(extension, ".c") || text_starts_with(extension, ".C");
	return is_recorded && !is_rust && (is_unit || project_is_included(suspects->project, file));
}
