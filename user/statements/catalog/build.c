#include "statements/catalog/build.h"

#include <string.h>

/* Beyond any source that the reader takes. */
#define LAST_LINE (32U << 20)
/* At most, in a file that was compiled with them. */
#define ASSERTIONS_FOR_A_CALL 10

static struct built_file *note_file(struct build *build, uint32_t index)
{
	const struct catalog_file *file = catalog_file(build->catalog, index);
	struct built_file **built = &build->by_index[file->original];
	if (!*built) {
		*built = xcalloc(1, sizeof(**built));
		(*built)->file = file;
		arrput(build->files, *built);
	}
	return *built;
}

static void note_line(struct build *build, uint32_t index, uint32_t line, unsigned flags)
{
	if (index == NO_INDEX || !line || line > LAST_LINE)
		return;
	struct built_file *file = note_file(build, index);
	size_t known = arrlenu(file->lines);
	if (line >= known)
		memset(arraddnptr(file->lines, line + 1 - known), 0, line + 1 - known);
	file->lines[line] |= flags | LINE_IS_NAMED;
	catalog_file(build->catalog, index)->has_lines = true;
}

static unsigned flags_of(const struct landmark *landmark)
{
	if (landmark->kind == LANDMARK_STATEMENT)
		return LINE_HAS_MARK;
	return LINE_HAS_CODE | (landmark->kind == LANDMARK_CALL ? LINE_HAS_CALL : 0);
}

static void note_start_of_part(struct build *build, const struct evidence *part)
{
	for (uint32_t i = 0; i < part->blocks->landmark_count; i++) {
		const struct landmark *landmark =
			&part->landmarks[part->blocks->first_landmark + i];
		if (landmark->kind == LANDMARK_STATEMENT && landmark->place.scope == NO_INDEX)
			note_line(build, landmark->place.file, landmark->place.line,
				  LINE_BEGINS_PART);
	}
}

static void note_lines(struct build *build, const struct proc *proc)
{
	note_line(build, proc->file, proc->line, 0);
	FOR_EACH(scope, proc->scopes) {
		note_line(build, scope->file, scope->line, 0);
		note_line(build, scope->call.file, scope->call.line, LINE_HAS_ROWS | LINE_HAS_CODE);
	}
	unsigned flags = LINE_HAS_ROWS;
	FOR_EACH(landmark, proc->evidence.landmarks) {
		flags |= flags_of(landmark);
		if (landmark + 1 != landmark_end &&
		    landmark[1].place.line == landmark->place.line &&
		    landmark[1].place.file == landmark->place.file)
			continue;
		note_line(build, landmark->place.file, landmark->place.line, flags);
		flags = LINE_HAS_ROWS;
	}
	if (proc_is_split_part(proc))
		note_start_of_part(build, &proc->evidence);
	if (proc->file != NO_INDEX)
		note_file(build, proc->file)->is_whole |= proc->evidence.is_whole_object;
}

/*
 * The profile does not say which build has dropped a function. That says that its conditional
 * group was compiled, which is put down to the last build that has the file, or else to the first.
 */
static void note_dropped(struct catalog *catalog, const struct dropped_function *function)
{
	uint32_t index = catalog_file(catalog, function->file)->original;
	struct build *build = &arrlast(catalog->builds);
	while (build > catalog->builds && !build->by_index[index])
		build--;
	note_line(build, index, function->line ?: 1, 0);
}

void catalog_add_builds(struct catalog *catalog)
{
	const struct profile *profile = catalog->profile;
	for (size_t i = 0; i <= arrlenu(profile->objects); i++) {
		struct build build = { catalog, .by_index = xcalloc(arrlenu(profile->files),
								    sizeof(*build.by_index)) };
		arrput(catalog->builds, build);
	}
	FOR_EACH(proc, profile->procs) {
		struct build *build = catalog_build(catalog, proc);
		arrput(build->procs, proc);
		if (proc->evidence.blocks)
			note_lines(build, proc);
	}
	FOR_EACH(function, profile->dropped)
		note_dropped(catalog, function);
}

void builds_free(struct build *builds)
{
	FOR_EACH(build, builds) {
		FOR_EACH(file, build->files) {
			arrfree((*file)->lines);
			free((*file)->functions);
			free(*file);
		}
		arrfree(build->files);
		arrfree(build->procs);
		free(build->by_index);
	}
	arrfree(builds);
}

uint32_t *built_file_lines(const struct built_file *file)
{
	uint32_t *lines = NULL;
	FOR_EACH(flags, file->lines)
		if (*flags)
			arrput(lines, flags - file->lines);
	return lines;
}

const struct built_file *build_file(const struct build *build,
				    const struct known_function *function)
{
	static const struct built_file blank;
	return build->by_index[function->file] ?: &blank;
}

const struct built_function *build_function(const struct build *build,
					    const struct known_function *function)
{
	static const struct built_function blank;
	const struct built_function *functions = build_file(build, function)->functions;
	return functions ? &functions[function->index] : &blank;
}

struct built_function *build_note(struct build *build, const struct known_function *function)
{
	struct built_file *file = note_file(build, function->file);
	if (!file->functions)
		file->functions = xcalloc(arrlenu(file->file->functions), sizeof(*file->functions));
	return &file->functions[function->index];
}

void build_list(struct build *build, struct known_function *function)
{
	function->is_listed = build_note(build, function)->is_listed = true;
}

unsigned build_line(const struct build *build, const struct known_function *function, uint32_t line)
{
	struct place place = catalog_place(&build->catalog->files[function->file], line, NO_INDEX);
	const struct built_file *file = place.file == NO_INDEX ? NULL : build->by_index[place.file];
	return file && place.line < arrlenu(file->lines) ? file->lines[place.line] : 0;
}

bool build_lists(const struct build *build, const struct known_function *function,
		 const struct statement_line *line)
{
	const struct built_function *built = build_function(build, function);
	if (!built->is_listed)
		return false;
	enum listing listing = built->is_claimed ? line_listing(line) : line->listing;
	return listing == LIST_ALWAYS ||
	       (listing == LIST_IF_ASSERTING && build_file(build, function)->asserts) ||
	       (build_line(build, function, line->line) &
		(listing == LIST_IF_ROWS ? LINE_HAS_ROWS : LINE_HAS_CODE));
}

static bool has_marks(const struct build *build, const struct known_function *function)
{
	const struct source_function *source = function->source;
	uint32_t skipped = 0;
	FOR_EACH(line, source->lines) {
		if (line->node == HEADING_NODE || source->nodes[line->node].is_in_loop_head)
			skipped = line->line;
		bool is_last = line == &arrlast(source->lines) || line[1].line != line->line;
		if (is_last && line->line != skipped && line->node != EXIT_NODE &&
		    build_line(build, function, line->line) & LINE_HAS_MARK)
			return true;
	}
	return !build->catalog->files[function->file].syntax->is_cplusplus;
}

static bool has_code(const struct build *build, const struct known_function *function)
{
	FOR_EACH(line, function->source->lines)
		if (build_line(build, function, line->line) & LINE_HAS_CODE)
			return true;
	return false;
}

/* An optimiser proves some assertions, and may put a stray call on the line of an empty one. */
static bool has_assertions(const struct build *build, const struct catalog_file *file)
{
	size_t count = 0, with_call = 0;
	FOR_EACH(function, file->functions) {
		if (!has_code(build, function))
			continue;
		FOR_EACH(line, function->source->lines) {
			if (line->listing != LIST_IF_ASSERTING)
				continue;
			count++;
			with_call += (build_line(build, function, line->line) & LINE_HAS_CALL) != 0;
		}
	}
	return with_call && with_call * ASSERTIONS_FOR_A_CALL >= count;
}

static void claim(struct build *build, const struct proc *proc, uint32_t scope)
{
	struct match match = catalog_match(build->catalog, proc, scope);
	struct known_function *function = match.function;
	if (match.hollowed) {
		match.hollowed->symbol = proc->name;
		build_list(build, match.hollowed);
	}
	if (!function)
		return;
	if (!function->is_claimed || symbol_is_thunk(function->symbol) ||
	    symbol_is_later_piece(function->symbol))
		function->symbol = match.symbol;
	if (proc->evidence.blocks)
		build_list(build, function);
	struct built_function *built = build_note(build, function);
	bool may_have_run = proc->calls || proc->unmeasured;
	function->is_claimed = built->is_claimed = true;
	built->has_pieces |= symbol_is_later_piece(match.symbol);
	built->has_own_code |= scope == NO_INDEX;
	built->has_run |= scope == NO_INDEX && may_have_run;
	built->may_have_run |= may_have_run;
	built->is_exported |= scope == NO_INDEX && proc->exported;
	built->is_inlined |= scope != NO_INDEX || proc_is_split_part(proc);
	struct built_file *file = build->by_index[function->file];
	file->is_optimised |= !proc->evidence.is_unoptimised;
	file->lacks_marks |= !proc->evidence.is_unoptimised && !proc->evidence.marks_statements;
	file->is_inlined_elsewhere |=
		scope != NO_INDEX && catalog_file(build->catalog, proc->file) != file->file;
}

static void note_callees(struct build *build, const struct proc *proc)
{
	const struct catalog *catalog = build->catalog;
	FOR_EACH(site, proc->sites) {
		const struct known_function *callee = catalog_callee(catalog, site);
		if (!callee)
			continue;
		struct built_function *built = build_note(build, callee);
		built->is_called = true;
		built->is_called_nearby |=
			catalog_file(catalog, site->place.line ? site->place.file : proc->file) ==
			&catalog->files[callee->file];
	}
}

void build_claim_functions(struct build *build)
{
	FOR_EACH(file, build->files) {
		(*file)->asserts = has_assertions(build, (*file)->file);
		FOR_EACH(function, (*file)->file->functions)
			build_note(build, function)->has_marks = has_marks(build, function);
	}
	FOR_EACH(proc, build->procs) {
		for (uint32_t scope = NO_INDEX; scope + 1 <= arrlenu((*proc)->scopes); scope++)
			claim(build, *proc, scope);
		note_callees(build, *proc);
	}
}
