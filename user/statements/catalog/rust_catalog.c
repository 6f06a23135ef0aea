#include "statements/catalog/rust_catalog.h"
#include "base/demangle.h"
#include "base/search.h"
#include "base/text.h"

#include <string.h>

struct rust_mention {
	char *key;
	bool value;
};

struct rust_file *rust_file_of(const struct rust_catalog *rust, uint32_t index)
{
	struct rust_file *file =
		index == NO_INDEX ? NULL : &rust->files[rust->catalog->files[index].original];
	return file && file->source ? file : NULL;
}

/* The last part of a symbol's path, without its type arguments. The caller frees it. */
static char *own_name(const char *symbol)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(symbol), symbol);
	AUTO(free) char *path = demangle(stem);
	const char *name = path;
	int depth = 0;
	for (const char *at = path; *at; at++) {
		depth += (*at == '<') - (*at == '>' && at > path && at[-1] != '-');
		if (!depth && text_starts_with(at, "::") && at[2] != '<')
			name = at + 2;
	}
	return xasprintf("%.*s", (int)strcspn(name, ":<"), name);
}

static int compare_first_lines(const void *function, const void *line)
{
	return COMPARE(((const struct rust_function *)function)->first, *(const uint32_t *)line);
}

static bool is_named(const struct rust_function *function, const char *name)
{
	const char *own = function->name + (text_starts_with(function->name, "r#") ? 2 : 0);
	return *own == '$' || strcmp(own, name) == 0;
}

/* Closures on one line are told apart by where their code starts. */
static uint32_t first_column(const struct proc *proc, uint32_t scope, uint32_t line)
{
	FOR_EACH(landmark, proc->evidence.landmarks)
		if (landmark->place.scope == scope && landmark->place.line == line &&
		    landmark->column)
			return landmark->column;
	FOR_EACH(inner, proc->scopes)
		if (inner->call.scope == scope && inner->call.line == line)
			return inner->call_column;
	return UINT32_MAX;
}

uint32_t rust_function_of(const struct rust_catalog *rust, const struct proc *proc, uint32_t scope)
{
	struct scope copy = scope == NO_INDEX
				    ? (struct scope){ .name = proc->name, proc->file, proc->line }
				    : proc->scopes[scope];
	const struct rust_file *file = rust_file_of(rust, copy.file);
	if (!file)
		return NO_INDEX;
	AUTO(free) char *name = own_name(copy.name);
	uint32_t column = *name == '{' ? first_column(proc, scope, copy.line) : 0;
	const struct rust_function *functions = file->source->functions;
	for (size_t i = COUNT_UP_TO(functions, &copy.line, compare_first_lines);
	     i-- > 0 && functions[i].name_line >= copy.line;)
		if (functions[i].name ? !column && is_named(&functions[i], name)
				      : functions[i].column <= column)
			return i;
	return NO_INDEX;
}

static void note_code(struct rust_catalog *rust, struct place place, bool is_call)
{
	struct rust_file *file = rust_file_of(rust, place.file);
	if (!file || place.line >= arrlenu(file->source->lines))
		return;
	file->lines[place.line] |=
		RUST_HAS_CODE |
		(is_call || file->source->lines[place.line].panics ? RUST_HAS_CALL : 0);
	file->lines[file->source->lines[place.line].statement] |= RUST_STATEMENT_HAS_CODE;
}

static void note_copy(struct rust_catalog *rust, const struct proc *proc, uint32_t scope)
{
	struct rust_file *file =
		rust_file_of(rust, scope == NO_INDEX ? proc->file : proc->scopes[scope].file);
	if (!file || !proc->evidence.blocks)
		return;
	rust->is_whole |= proc->evidence.is_whole_object;
	rust->has_optimised |= rust_is_optimised(rust, proc);
	uint32_t function = rust_function_of(rust, proc, scope);
	if (function == NO_INDEX || file->symbols[function])
		return;
	file->symbols[function] = scope == NO_INDEX ? proc->name : proc->scopes[scope].name;
	if (file->source->functions[function].condition != NO_INDEX)
		file->is_compiled[file->source->functions[function].condition] = true;
}

static void note_proc(struct rust_catalog *rust, const struct proc *proc)
{
	note_copy(rust, proc, NO_INDEX);
	FOR_EACH(scope, proc->scopes) {
		note_copy(rust, proc, scope - proc->scopes);
		note_code(rust, scope->call, false);
	}
	FOR_EACH(block, proc->evidence.blocks) {
		bool is_ordinary =
			block->end != BLOCK_STOPS && !proc->points[block->point].exceptional;
		for (uint32_t i = 0; i < block->landmark_count; i++) {
			const struct landmark *landmark =
				&proc->evidence.landmarks[block->first_landmark + i];
			note_code(rust, landmark->place,
				  is_ordinary && landmark->kind == LANDMARK_CALL);
		}
	}
}

static void note_mentions(struct rust_catalog *rust, const struct rust_source *source)
{
	FOR_EACH(token, source->tokens) {
		if (token->kind != RUST_WORD ||
		    (token > source->tokens && rust_token_is(token - 1, "fn")))
			continue;
		AUTO(free) char *word = xasprintf("%.*s", (int)token->length, token->text);
		shput(rust->mentions, word, true);
	}
}

/* The commands warn of a source that is missing or has changed. */
static struct error *read_file(struct rust_catalog *rust, uint32_t index, const char *path,
			       const struct source_options *options)
{
	struct rust_file *file = &rust->files[index];
	AUTO(source_close) struct source_text *text = NULL;
	error_free(source_open_from(options->overlay, path, &text));
	if (!text || source_has_changed(text, &rust->catalog->profile->files[index]))
		return NULL;
	TRY(rust_source_read(text, &file->source));
	file->symbols = xcalloc(arrlenu(file->source->functions), sizeof(*file->symbols));
	file->lines = xcalloc(arrlenu(file->source->lines), sizeof(*file->lines));
	file->is_compiled = xcalloc(arrlenu(file->source->tokens), sizeof(bool));
	note_mentions(rust, file->source);
	return NULL;
}

struct rust_catalog *rust_catalog_new(struct catalog *catalog, const struct source_location *paths,
				      const struct source_options *options)
{
	const struct profile *profile = catalog->profile;
	struct rust_catalog *rust = xcalloc(1, sizeof(*rust));
	rust->catalog = catalog;
	rust->files = xcalloc(arrlenu(catalog->files), sizeof(*rust->files));
	rust->is_unoptimised = xcalloc(arrlenu(profile->objects), sizeof(bool));
	sh_new_arena(rust->mentions);
	for (uint32_t i = 0; i < arrlenu(catalog->files); i++) {
		if (!catalog->files[i].has_lines || !rust_knows_language(paths[i].path))
			continue;
		AUTO(error_free) struct error *error = read_file(rust, i, paths[i].path, options);
		if (error && catalog->files[i].is_selected)
			arrput(catalog->warnings,
			       xasprintf("cannot parse %s, as %s; its lines are those of the line "
					 "table",
					 paths[i].path, error->message));
	}
	if (!shlenu(rust->mentions))
		return rust;
	rust_find_unoptimised(rust);
	FOR_EACH(proc, profile->procs)
		note_proc(rust, proc);
	return rust;
}

void rust_catalog_free(struct rust_catalog *rust)
{
	for (size_t i = 0; i < arrlenu(rust->catalog->files); i++) {
		rust_source_free(rust->files[i].source);
		free(rust->files[i].symbols);
		free(rust->files[i].lines);
		free(rust->files[i].is_compiled);
	}
	free(rust->files);
	free(rust->is_unoptimised);
	shfree(rust->mentions);
	free(rust);
}

enum rust_fate rust_fate_of(const struct rust_catalog *rust, const struct rust_file *file,
			    const struct rust_function *function)
{
	if (!function->name || file->symbols[function - file->source->functions] ||
	    !rust->is_whole ||
	    (function->condition != NO_INDEX && !file->is_compiled[function->condition]))
		return RUST_UNLISTED;
	struct rust_mention *mentions = rust->mentions;
	bool may_be_called = function->is_of_trait || shgeti(mentions, function->name) >= 0;
	/* It may have run in the compiler. */
	if (may_be_called && function->is_const)
		return RUST_UNLISTED;
	return may_be_called && (rust->has_optimised || function->is_always_inlined)
		       ? RUST_MAY_HAVE_VANISHED
		       : RUST_UNUSED;
}
