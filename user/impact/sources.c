/* What each edit of a source needs: the tests of one function, a new case, or all who could see it. */
#include "base/text.h"
#include "impact/edits.h"
#include "impact/internal.h"
#include "suite/declared.h"

#include <fnmatch.h>

/* One version of the source. */
struct version {
	const struct pieces *pieces;
	const char *path;
};

struct source_change {
	struct impact *impact;
	struct project_file *file;
	struct version old, new;
};

static bool has_framework(const struct profile *profile, const struct framework *framework)
{
	FOR_EACH(test, profile->tests)
		if (!text_compare(test->framework, framework->name))
			return true;
	return false;
}

static bool mark_cases(struct suite_choice *choice, const struct framework *framework,
		       const char *glob)
{
	bool found = false;
	FOR_EACH(test, choice->profile->tests)
		if (!text_compare(test->framework, framework->name) && test->name &&
		    fnmatch(glob, test->name, 0) == 0)
			found = choice->is_chosen[test - choice->profile->tests] = true;
	return found;
}

/* New cases go into the programs that have run the file, or into any if none has. */
static void note_programs(const struct source_change *change)
{
	struct suite_choice *choice = change->impact->choice;
	const struct profile *profile = choice->profile;
	struct suspects readers = suspects_new(&change->impact->project);
	AUTO(free) bool *has_run = xcalloc(arrlenu(profile->tests), sizeof(*has_run));
	suspects_add_file(&readers, change->file);
	suspects_mark_owners(&readers, has_run);
	suspects_release(&readers);
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++)
		if (has_run[test] || !change->file->recorded_as)
			choice->gains_cases[test_holder(profile, test, ROLE_PROGRAM)] = true;
	choice->gains_cases[ROOT_TEST] = false;
}

static void add_new_cases(const struct source_change *change, const char *framework, char *glob)
{
	arrput(change->impact->choice->new_cases, ((struct new_cases){ glob, framework }));
	note_programs(change);
}

/* A function of another name may be a case too, as `--test-function 'test_*'` would have it. */
static bool is_beside_function_cases(const struct source_change *change, const char *name)
{
	const struct profile *profile = change->impact->choice->profile;
	FOR_EACH(test, profile->tests)
		FOR_EACH(glob, profile->test_functions)
			if (test->symbol && fnmatch(*glob, name, 0) == 0)
				return true;
	return false;
}

/*
 * Chooses the cases that the piece declares. True if that is all that its edit needs, which holds
 * where nothing else can call it.
 */
static bool choose_declared(const struct source_change *change, struct version version,
			    const struct piece *piece)
{
	struct suite_choice *choice = change->impact->choice;
	bool is_new = version.pieces == change->new.pieces;
	FOR_EACH_FRAMEWORK(framework) {
		AUTO(free) char *glob = declared_cases(framework, version.pieces, piece, version.path);
		if (!glob || !has_framework(choice->profile, framework))
			continue;
		bool is_macro = !version.pieces->is_rust && framework != &cmocka_framework;
		if (mark_cases(choice, framework, glob))
			return is_macro;
		if (is_new)
			add_new_cases(change, framework->name, TAKE(glob));
		return is_new;
	}
	AUTO(free)
	char *name = piece->name == NO_INDEX ? NULL : lexeme_text(&version.pieces->lexemes[piece->name]);
	if (is_new && name && is_beside_function_cases(change, name) &&
	    !mark_cases(choice, &(struct framework){ .name = FUNCTION_FRAMEWORK }, name))
		add_new_cases(change, FUNCTION_FRAMEWORK, TAKE(name));
	return false;
}

static bool has_directive_that_lasts(const struct pieces *pieces, const struct piece *piece)
{
	for (uint32_t at = piece->first; at < piece->end; at++)
		if (pieces->lexemes[at].kind == LEXEME_DIRECTIVE &&
		    lexeme_is_among(&pieces->lexemes[at + 1], " define undef include "))
			return true;
	return false;
}

static bool is_called_without_name(const struct pieces *pieces, const struct piece *function)
{
	if (function->name == NO_INDEX)
		return true;
	const struct lexeme *name = &pieces->lexemes[function->name];
	const struct piece *holder = function->holder == NO_INDEX ? NULL : &pieces->all[function->holder];
	if (pieces->is_rust)
		return holder && holder->is_type && pieces_mention(pieces, holder->first, holder->end, " for ");
	AUTO(free) char *words = xasprintf(" %.*s ", (int)name->size, name->text);
	return lexeme_is_among(name, " begin end get swap ") ||
	       pieces_mention(pieces, function->first, function->name, words) ||
	       (holder && holder->is_type && pieces_mention(pieces, holder->first, holder->end, words));
}

static bool runs_in_compiler(const struct pieces *pieces, const struct piece *function)
{
	uint32_t end = function->name == NO_INDEX ? function->body : function->name;
	for (uint32_t at = function->first; at < end; at++) {
		const struct lexeme *word = &pieces->lexemes[at];
		if (pieces->is_rust ? lexeme_is(word, "const")
				    : lexeme_is_among(word, " constexpr consteval ") ||
					      memmem(word->text, word->size, "CONSTEXPR", 9) ||
					      memmem(word->text, word->size, "CONSTEVAL", 9))
			return true;
	}
	return false;
}

/* Why an edit of the function may alter code that is no copy of it; or NULL. */
static const char *reason_to_widen(const struct source_change *change, const struct pieces *pieces,
				   const struct piece *function)
{
	if (has_directive_that_lasts(pieces, function))
		return "a function with a #define or an #include in it has changed";
	if (runs_in_compiler(pieces, function))
		return "a function has changed that the compiler may run itself";
	if (change->impact->is_optimised && is_called_without_name(pieces, function))
		return "a function has changed that the optimiser may have left no trace of";
	return NULL;
}

static void weigh_old_function(const struct source_change *change, const struct piece *function)
{
	struct impact *impact = change->impact;
	const struct pieces *pieces = change->old.pieces;
	AUTO(arrfree)
	struct code_copy *copies = suspects_copies_of(&impact->suspects, change->file, function);
	const char *reason = reason_to_widen(change, pieces, function);
	bool is_macro = function->name != NO_INDEX && lexeme_is_shouted(&pieces->lexemes[function->name]);
	if (!reason && !copies && is_macro)
		reason = "a macro's block has changed that has no code in the profile";
	if (reason) {
		impact_widen(impact, change->file, piece_first_line(pieces, function), reason);
		return;
	}
	FOR_EACH(copy, copies)
		suspects_add_copy(&impact->suspects, *copy);
	if (impact->is_optimised)
		suspects_add_folded_callers(&impact->suspects, change->file, function);
}

static bool is_known_name(const struct source_change *change, const char *name)
{
	FOR_EACH(proc, change->impact->choice->profile->procs) {
		if (symbol_has_name(proc->name, name))
			return true;
		FOR_EACH(scope, proc->scopes)
			if (symbol_has_name(scope->name, name))
				return true;
	}
	return project_mentions(&change->impact->project, name);
}

/* Only an edit can call a new function, unless it takes the place of another. */
static void weigh_new_function(const struct source_change *change, const struct piece *function)
{
	const struct pieces *pieces = change->new.pieces;
	uint32_t line = piece_first_line(pieces, function);
	const struct lexeme *word = function->name == NO_INDEX ? NULL : &pieces->lexemes[function->name];
	AUTO(free) char *name = word ? lexeme_text(word) : NULL;
	bool is_member = function->holder != NO_INDEX && pieces->all[function->holder].is_type;
	bool is_local = pieces_mention(pieces, function->first, function->body, " static inline template ") ||
			is_member;
	if ((word && lexeme_is_shouted(word) && !pieces->is_rust) ||
	    pieces_mention(pieces, function->first, function->body, " constructor destructor "))
		impact_choose_all(change->impact, change->new.path, line,
				  "a new function may register itself, as a test does");
	else if (word && is_known_name(change, name) && !is_local && !project_is_included(&change->impact->project, change->file) &&
		 !pieces_mention(change->old.pieces, 0, arrlenu(change->old.pieces->lexemes), (char[300]){ 0 }))
		impact_choose_all(change->impact, change->new.path, line,
				  "a new function may take the place of another when linking");
	else if (!word || is_known_name(change, name) || (is_member && !pieces->is_rust) ||
		 has_directive_that_lasts(pieces, function))
		impact_widen(change->impact, change->file, line,
			     "a function is new or has a new heading, and may be called in place of another");
}

static void weigh_declaration(const struct source_change *change, struct version version,
			      const struct piece *piece)
{
	const struct lexeme *first = &version.pieces->lexemes[piece->first];
	bool is_new = version.pieces == change->new.pieces;
	if (piece->end == piece->first + 1 && lexeme_is(first, ";"))
		return;
	/* As INSTANTIATE_TEST_SUITE_P does. */
	if (is_new && lexeme_is_shouted(first) && memmem(first->text, first->size, "TEST", 4))
		impact_choose_all(change->impact, version.path, first->line,
				  "a macro may declare tests whose names are not known");
	else
		impact_widen(change->impact, change->file, first->line,
			     piece->kind == PIECE_DIRECTIVE
				     ? "a macro or a directive has changed"
				     : "a type, a constant or a variable has changed");
}

static void weigh_edit(const struct source_change *change, struct edit edit)
{
	const struct piece *piece = edit.new ?: edit.old;
	struct version version = edit.new ? change->new : change->old;
	if (piece->kind != PIECE_FUNCTION) {
		weigh_declaration(change, version, piece);
	} else if (has_directive_that_lasts(version.pieces, piece) && edit.old && edit.new) {
		choose_declared(change, version, piece);
		impact_widen(change->impact, change->file, piece_first_line(version.pieces, piece),
			     reason_to_widen(change, version.pieces, piece));
	} else if (!choose_declared(change, version, piece) ||
		   (edit.old && has_directive_that_lasts(change->old.pieces, edit.old))) {
		if (edit.old)
			weigh_old_function(change, edit.old);
		else
			weigh_new_function(change, edit.new);
		if (edit.old && !edit.new && !choose_declared(change, version, piece))
			impact_widen(change->impact, change->file, piece_first_line(version.pieces, piece),
				     "a function has gone or has a new heading");
	}
}

void impact_of_source(struct impact *impact, struct project_file *file, const char *path)
{
	AUTO(source_close) struct source_text *text = NULL;
	if (path)
		error_free(source_open(path, &text));
	AUTO(pieces_release)
	struct pieces now = pieces_read(path ?: file->path, text ? (const char *)text->bytes : "",
					text ? arrlenu(text->bytes) : 0);
	const struct pieces *then = project_pieces(&impact->project, file);
	struct source_change change = { impact, file, { then, file->path }, { &now, path } };
	AUTO(arrfree) struct edit *edits = edits_find(then, &now);
	if (!edits)
		return;
	FOR_EACH(edit, edits)
		weigh_edit(&change, *edit);
	if (!now.is_balanced || (then->all && !then->is_balanced))
		impact_widen(impact, file, 0, "its brackets cannot be followed");
	/* It may be a tool's, or data, or built without -g. */
	if (!file->recorded_as && then->all && !project_is_included(&impact->project, file))
		impact_choose_all(impact, file->path, 0, "it has no code in the profile");
}
