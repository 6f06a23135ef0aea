/*
 * What each edit of a source needs: the tests of one function, a new case, or all who could see it.
 */
#include "base/text.h"
#include "frameworks/declared.h"
#include "impact/edits.h"
#include "impact/internal.h"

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

/* Whether the profile has such cases. It marks them, unless `marks` is NULL. */
static bool find_cases(const struct profile *profile, const char *framework, const char *glob,
		       bool *marks)
{
	bool found = false;
	FOR_EACH(test, profile->tests) {
		if (text_compare(test->framework, framework) || !test->name ||
		    fnmatch(glob, test->name, 0))
			continue;
		found = true;
		if (marks)
			marks[test - profile->tests] = true;
	}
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
	if (glob)
		arrput(change->impact->choice->new_cases, ((struct new_cases){ glob, framework }));
	if (!change->file->gains_cases)
		note_programs(change);
	change->file->gains_cases = true;
}

/* A Rust file's module is guessed from its path, which a known case of the file bears out. */
static bool has_known_case(const struct source_change *change, const struct framework *framework)
{
	FOR_EACH(piece, change->old.pieces->all) {
		AUTO(free)
		char *glob =
			declared_cases_of(framework, change->old.pieces, piece, change->old.path);
		if (glob &&
		    find_cases(change->impact->choice->profile, framework->name, glob, NULL))
			return true;
	}
	return false;
}

/* Chooses the cases that the piece declares. True if nothing else can call it. */
static bool choose_declared(const struct source_change *change, struct edit edit)
{
	struct suite_choice *choice = change->impact->choice;
	struct version version = edit.new ? change->new : change->old;
	const struct piece *piece = edit.new ?: edit.old;
	FOR_EACH_FRAMEWORK(framework)
	{
		AUTO(free)
		char *glob = declared_cases_of(framework, version.pieces, piece, version.path);
		if (!glob || !tests_use_framework(choice->profile, framework->name))
			continue;
		bool is_macro = !version.pieces->is_rust && framework != &cmocka_framework;
		bool is_known =
			find_cases(choice->profile, framework->name, glob, choice->is_chosen);
		/* A known name in another file, or with other parameters, is a new case too. */
		if (!edit.old || (edit.new && !is_known &&framework != &cmocka_framework)) {
			choice->is_open |=
				version.pieces->is_rust && !has_known_case(change, framework);
			add_new_cases(change, framework->name, is_known ? NULL : TAKE(glob));
		}
		return !edit.old || (is_macro && is_known);
	}
	AUTO(free)
	char *name =
		edit.old ? NULL : declared_function_case(choice->profile, version.pieces, piece);
	if (name && !find_cases(choice->profile, FUNCTION_FRAMEWORK, name, choice->is_chosen))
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
	const struct piece *holder =
		function->holder == NO_INDEX ? NULL : &pieces->all[function->holder];
	if (pieces->is_rust)
		return holder && holder->is_type &&
		       pieces_mention(pieces, holder->first, holder->end, " for ");
	AUTO(free) char *words = xasprintf(" %.*s ", (int)name->size, name->text);
	return lexeme_is_among(name, " begin end get swap ") ||
	       pieces_mention(pieces, function->first, function->name, words) ||
	       (holder && holder->is_type &&
		pieces_mention(pieces, holder->first, holder->end, words));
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
	bool is_macro =
		function->name != NO_INDEX && lexeme_is_shouted(&pieces->lexemes[function->name]);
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

/* Whether a linker might now take it for a function that other files call. */
static bool may_interpose(const struct source_change *change, const struct piece *function,
			  const char *name)
{
	const struct pieces *pieces = change->new.pieces;
	const struct mention *mentions = project_mentions(&change->impact->project, name);
	FOR_EACH(mention, mentions)
		if (mention->file == change->file)
			return false;
	return mentions &&
	       !pieces_mention(pieces, function->first, function->body, " static inline template ");
}

/* Only an edit can call a new function, unless it takes the place of another. */
static void weigh_new_function(const struct source_change *change, const struct piece *function)
{
	const struct pieces *pieces = change->new.pieces;
	uint32_t line = piece_first_line(pieces, function);
	const struct lexeme *word =
		function->name == NO_INDEX ? NULL : &pieces->lexemes[function->name];
	AUTO(free) char *name = word ? lexeme_text(word) : NULL;
	bool is_member = function->holder != NO_INDEX && pieces->all[function->holder].is_type;
	if ((word && lexeme_is_shouted(word)) ||
	    pieces_mention(pieces, function->first, function->body, " constructor destructor "))
		impact_choose_all(change->impact, change->new.path, line,
				  "a new function may register itself, as a test does");
	else if (word && !is_member && may_interpose(change, function, name))
		impact_choose_all(change->impact, change->new.path, line,
				  "a new function may be linked in place of another");
	else if (!word || is_known_name(change, name) || (is_member && !pieces->is_rust))
		impact_widen(change->impact, change->file, line,
			     "a new function or heading may be called in place of another");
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
		return;
	}
	if (has_directive_that_lasts(version.pieces, piece) ||
	    (edit.old && has_directive_that_lasts(change->old.pieces, edit.old)))
		impact_widen(change->impact, change->file, piece_first_line(version.pieces, piece),
			     "a function with a #define or an #include in it has changed");
	if (choose_declared(change, edit))
		return;
	if (edit.old)
		weigh_old_function(change, edit.old);
	else
		weigh_new_function(change, edit.new);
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
