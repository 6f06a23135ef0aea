#include "statements/catalog.h"

#include "base/text.h"
#include "source/text.h"
#include "statements/counts.h"
#include "statements/folding.h"
#include "statements/rust.h"

#include <string.h>
#include <unistd.h>

/* Beyond any source that the reader takes. */
#define LAST_LINE (32U << 20)
/* At most, in a file that was compiled with them. */
#define ASSERTIONS_FOR_A_CALL 10

static void find_originals(struct catalog *catalog, const struct source_location *paths)
{
	struct {
		char *key;
		uint32_t value;
	} *originals = NULL;
	for (uint32_t i = 0; i < arrlenu(catalog->profile->files); i++) {
		char *path = paths[i].path;
		if (shgeti(originals, path) < 0)
			shput(originals, path, i);
		struct catalog_file file = { .original = shget(originals, path),
					     .is_selected = paths[i].selected,
					     .is_system = syntax_is_system_header(path) };
		arrput(catalog->files, file);
	}
	shfree(originals);
}

static void mark_line(struct catalog_file *file, uint32_t line, unsigned flags)
{
	size_t known = arrlenu(file->lines);
	if (line >= known)
		memset(arraddnptr(file->lines, line + 1 - known), 0, line + 1 - known);
	file->lines[line] |= flags;
}

/* `build` has a list of lines for each file. */
static void note_line(struct catalog *catalog, uint32_t **build, uint32_t index, uint32_t line,
		      unsigned flags)
{
	struct catalog_file *file = catalog_file(catalog, index);
	if (!file || !line || line > LAST_LINE)
		return;
	mark_line(file, line, flags);
	uint32_t **lines = &build[file->original];
	if (!*lines || arrlast(*lines) != line)
		arrput(*lines, line);
}

static unsigned flags_of(const struct landmark *landmark)
{
	if (landmark->kind == LANDMARK_STATEMENT)
		return LINE_HAS_MARK;
	return LINE_HAS_CODE | (landmark->kind == LANDMARK_CALL ? LINE_HAS_CALL : 0);
}

static void note_proc(struct catalog *catalog, uint32_t **build, const struct proc *proc)
{
	note_line(catalog, build, proc->file, proc->line, 0);
	FOR_EACH(scope, proc->scopes) {
		note_line(catalog, build, scope->file, scope->line, 0);
		note_line(catalog, build, scope->call.file, scope->call.line,
			  LINE_HAS_ROWS | LINE_HAS_CODE);
	}
	unsigned flags = LINE_HAS_ROWS;
	FOR_EACH(landmark, proc->evidence.landmarks) {
		flags |= flags_of(landmark);
		if (landmark + 1 != landmark_end &&
		    landmark[1].place.line == landmark->place.line &&
		    landmark[1].place.file == landmark->place.file)
			continue;
		note_line(catalog, build, landmark->place.file, landmark->place.line, flags);
		flags = LINE_HAS_ROWS;
	}
	struct catalog_file *file = catalog_file(catalog, proc->file);
	if (file)
		file->is_whole |= proc->evidence.is_whole_object;
}

/* Each line once, in order. */
static uint32_t *sort_lines(uint32_t *lines, size_t line_count)
{
	AUTO(free) bool *has_code = xcalloc(line_count, sizeof(*has_code));
	FOR_EACH(line, lines)
		has_code[*line] = true;
	arrclear(lines);
	for (uint32_t line = 0; line < line_count; line++)
		if (has_code[line])
			arrput(lines, line);
	return lines;
}

static void end_build(struct catalog *catalog, uint32_t **build,
		      const struct source_location *paths)
{
	for (size_t i = 0; i < arrlenu(catalog->files); i++)
		if (build[i])
			syntax_reader_expect(
				catalog->reader, paths[i].path,
				sort_lines(TAKE(build[i]), arrlenu(catalog->files[i].lines)));
}

/* Procedures are in the order of their objects, and each object is a build. */
static void note_builds(struct catalog *catalog, const struct source_location *paths)
{
	const struct profile *profile = catalog->profile;
	AUTO(free) uint32_t **build = xcalloc(arrlenu(profile->files), sizeof(*build));
	FOR_EACH(proc, profile->procs) {
		if (proc > profile->procs && proc->object != proc[-1].object)
			end_build(catalog, build, paths);
		if (proc->evidence.blocks)
			note_proc(catalog, build, proc);
	}
	FOR_EACH(function, profile->dropped)
		if (build[catalog->files[function->file].original] ||
		    !catalog_file(catalog, function->file)->lines)
			note_line(catalog, build, function->file, function->line ?: 1, 0);
	end_build(catalog, build, paths);
}

uint32_t catalog_line_at(const struct catalog *catalog, const struct known_function *function,
			 struct place place)
{
	const struct catalog_file *file = catalog_file(catalog, place.file),
				  *home = &catalog->files[function->file];
	if (!file || line_insert(place.line))
		return 0;
	for (uint32_t i = 0; file != home && i < arrlenu(home->inserts); i++)
		if (home->inserts[i] == file->original)
			return (i + 1) << LINE_BITS | place.line;
	return file == home ? place.line : 0;
}

unsigned catalog_line(const struct catalog *catalog, const struct catalog_file *file, uint32_t line)
{
	struct place place = catalog_place(file, line, NO_INDEX);
	const uint8_t *lines = place.file == NO_INDEX ? NULL : catalog->files[place.file].lines;
	return place.line < arrlenu(lines) ? lines[place.line] : 0;
}

static void find_inserts(struct catalog_file *file, const struct source_location *paths)
{
	FOR_EACH(path, file->syntax->inserts) {
		uint32_t index = 0;
		while (index < arrlenu(paths) && strcmp(paths[index].path, *path) != 0)
			index++;
		arrput(file->inserts, index < arrlenu(paths) ? index : NO_INDEX);
	}
}

static bool has_marks(const struct catalog *catalog, const struct catalog_file *file,
		      const struct source_function *source)
{
	uint32_t skipped = 0;
	FOR_EACH(line, source->lines) {
		if (line->node == HEADING_NODE || source->nodes[line->node].is_in_loop_head)
			skipped = line->line;
		bool is_last = line == &arrlast(source->lines) || line[1].line != line->line;
		if (is_last && line->line != skipped && line->node != EXIT_NODE &&
		    catalog_line(catalog, file, line->line) & LINE_HAS_MARK)
			return true;
	}
	return !file->syntax->is_cplusplus;
}

static bool has_code(const struct catalog *catalog, const struct catalog_file *file,
		     const struct source_function *source)
{
	FOR_EACH(line, source->lines)
		if (catalog_line(catalog, file, line->line) & LINE_HAS_CODE)
			return true;
	return false;
}

/* An optimiser proves some assertions, and may put a stray call on the line of an empty one. */
static bool has_assertions(const struct catalog *catalog, const struct catalog_file *file)
{
	size_t count = 0, with_call = 0;
	FOR_EACH(source, file->syntax->functions) {
		if (!has_code(catalog, file, source))
			continue;
		FOR_EACH(line, source->lines) {
			if (line->listing != LIST_IF_ASSERTING)
				continue;
			count++;
			with_call += (catalog_line(catalog, file, line->line) & LINE_HAS_CALL) != 0;
		}
	}
	return with_call && with_call * ASSERTIONS_FOR_A_CALL >= count;
}

static void add_functions(struct catalog *catalog, struct catalog_file *file)
{
	FOR_EACH(source, file->syntax->functions) {
		struct known_function function = { source, file->original,
						   source - file->syntax->functions,
						   .symbol = source->name,
						   .has_marks = has_marks(catalog, file, source) };
		arrput(file->functions, function);
	}
	file->asserts = has_assertions(catalog, file);
	FOR_EACH(function, file->functions) {
		function->namesake = hmget(catalog->names[file->is_system], function->source->name);
		hmput(catalog->names[file->is_system], function->source->name, function);
	}
}

/* The commands warn of a source that is missing. */
static void read_source(struct catalog *catalog, struct catalog_file *file,
			const struct source_location *paths)
{
	const char *path = paths[file->original].path;
	if (!syntax_knows_language(path))
		return;
	AUTO(error_free) struct error *error = syntax_read(catalog->reader, path, &file->syntax);
	if (!error) {
		find_inserts(file, paths);
		return add_functions(catalog, file);
	}
	file->syntax = NULL;
	if (file->is_selected && access(path, R_OK) == 0)
		arrput(catalog->warnings,
		       xasprintf("cannot parse %s, as %s; its lines are those of the line table, "
				 "which may be wrong in optimised code",
				 path, error->message));
}

static void claim(struct catalog *catalog, const struct proc *proc, uint32_t scope)
{
	struct match match = catalog_match(catalog, proc, scope);
	struct known_function *function = match.function;
	if (match.hollowed) {
		match.hollowed->symbol = proc->name;
		match.hollowed->is_listed = true;
	}
	if (!function)
		return;
	const char *symbol = match.symbol;
	if (!function->is_claimed || symbol_is_thunk(function->symbol) ||
	    symbol_is_later_piece(function->symbol))
		function->symbol = symbol;
	function->has_pieces |= symbol_is_later_piece(symbol);
	struct catalog_file *file = &catalog->files[function->file];
	file->is_optimised |= !proc->evidence.is_unoptimised;
	file->lacks_marks |= !proc->evidence.is_unoptimised && !proc->evidence.marks_statements;
	file->is_inlined_elsewhere |=
		scope != NO_INDEX && catalog_file(catalog, proc->file) != file;
	function->is_claimed = true;
	function->is_listed |= proc->evidence.blocks != NULL;
	function->has_own_code |= scope == NO_INDEX;
	function->has_run |= scope == NO_INDEX && (proc->calls || proc->unmeasured);
	function->is_exported |= scope == NO_INDEX && proc->exported;
	function->is_inlined |= scope != NO_INDEX || proc_is_split_part(proc);
}

struct known_function *catalog_callee(const struct catalog *catalog, const struct call_site *site)
{
	if (site->callee == NO_INDEX)
		return NULL;
	return catalog_match(catalog, &catalog->profile->procs[site->callee], NO_INDEX).function;
}

bool catalog_calls_nearby(const struct catalog *catalog, const struct proc *proc,
			  const struct call_site *site, const struct known_function *callee)
{
	return catalog_file(catalog, site->place.line ? site->place.file : proc->file) ==
	       &catalog->files[callee->file];
}

static void note_callees(struct catalog *catalog, const struct proc *proc)
{
	FOR_EACH(site, proc->sites) {
		struct known_function *callee = catalog_callee(catalog, site);
		if (!callee)
			continue;
		callee->is_called = true;
		callee->is_called_nearby |= catalog_calls_nearby(catalog, proc, site, callee);
	}
}

/* Said once. The commands warn of a source that is missing. */
static void warn_of_old_profile(struct catalog *catalog, const struct source_location *paths)
{
	FOR_EACH(proc, catalog->profile->procs) {
		const struct catalog_file *file = catalog_file(catalog, proc->file);
		if (!file || !file->is_selected || file->lines || !proc->rows ||
		    proc->evidence.blocks || !syntax_knows_language(paths[file->original].path))
			continue;
		arrput(catalog->warnings,
		       xstrdup("the profile is from an earlier covtrace, so " ROWS_ONLY));
		return;
	}
}

struct catalog *catalog_new(const struct profile *profile, const struct source_options *options)
{
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	struct catalog *catalog = xcalloc(1, sizeof(*catalog));
	catalog->profile = profile;
	catalog->reader = options->read_ahead && *options->read_ahead ? TAKE(*options->read_ahead)
								      : syntax_reader_new();
	syntax_reader_overlay(catalog->reader, options->overlay);
	find_originals(catalog, paths);
	note_builds(catalog, paths);
	FOR_EACH(file, catalog->files)
		if (file->lines)
			read_source(catalog, file, paths);
	catalog_find_matches(catalog);
	catalog_name_copies(catalog);
	FOR_EACH(proc, profile->procs) {
		for (uint32_t scope = NO_INDEX; scope + 1 <= arrlenu(proc->scopes); scope++)
			claim(catalog, proc, scope);
		note_callees(catalog, proc);
	}
	catalog_list_codeless(catalog);
	catalog_find_leaving_code(catalog);
	catalog->rust = rust_catalog_new(catalog, paths, options);
	catalog_find_folded(catalog);
	catalog_find_doubts(catalog);
	warn_of_old_profile(catalog, paths);
	return catalog;
}

bool catalog_uses_evidence(const struct profile *profile, const struct source_options *options)
{
	AUTO(source_paths_free) struct source_location *paths = source_paths_new(profile, options);
	FOR_EACH(source, paths)
		if ((source->selected || !syntax_is_system_header(source->path)) &&
		    path_exists(source->path))
			return true;
	return options->overlay;
}

void catalog_free(struct catalog *catalog)
{
	if (!catalog)
		return;
	rust_catalog_free(catalog->rust);
	FOR_EACH(file, catalog->files) {
		arrfree(file->functions);
		arrfree(file->inserts);
		arrfree(file->lines);
	}
	arrfree(catalog->files);
	strings_free(catalog->warnings);
	syntax_reader_free(catalog->reader);
	hmfree(catalog->names[false]);
	hmfree(catalog->names[true]);
	arrfree(catalog->matches);
	arrfree(catalog->first_matches);
	free(catalog);
}

bool catalog_lists(const struct catalog *catalog, const struct known_function *function,
		   const struct statement_line *line)
{
	const struct catalog_file *file = &catalog->files[function->file];
	enum listing listing = function->is_claimed ? line_listing(line) : line->listing;
	if (catalog_place(file, line->line, NO_INDEX).file == NO_INDEX)
		return false;
	return listing == LIST_ALWAYS || (listing == LIST_IF_ASSERTING && file->asserts) ||
	       (catalog_line(catalog, file, line->line) &
		(listing == LIST_IF_ROWS ? LINE_HAS_ROWS : LINE_HAS_CODE));
}
