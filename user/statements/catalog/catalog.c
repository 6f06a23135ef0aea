#include "statements/catalog/catalog.h"

#include "base/text.h"
#include "source/text.h"
#include "statements/catalog/build.h"
#include "statements/catalog/folding.h"
#include "statements/catalog/rust_catalog.h"

#include <string.h>
#include <unistd.h>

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

static void expect_sources(struct catalog *catalog, const struct source_location *paths)
{
	FOR_EACH(build, catalog->builds)
		for (size_t i = 0; i < arrlenu(catalog->files); i++)
			if (build->by_index[i] && build->by_index[i]->lines)
				syntax_reader_expect(catalog->reader, paths[i].path,
						     built_file_lines(build->by_index[i]));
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

static void find_inserts(struct catalog_file *file, const struct source_location *paths)
{
	FOR_EACH(path, file->syntax->inserts) {
		uint32_t index = 0;
		while (index < arrlenu(paths) && strcmp(paths[index].path, *path) != 0)
			index++;
		arrput(file->inserts, index < arrlenu(paths) ? index : NO_INDEX);
	}
}

static void add_functions(struct catalog *catalog, struct catalog_file *file)
{
	FOR_EACH(source, file->syntax->functions) {
		struct known_function function = { source, file->original,
						   source - file->syntax->functions,
						   .symbol = source->name };
		arrput(file->functions, function);
	}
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

struct known_function *catalog_callee(const struct catalog *catalog, const struct call_site *site)
{
	if (site->callee == NO_INDEX)
		return NULL;
	return catalog_match(catalog, &catalog->profile->procs[site->callee], NO_INDEX).function;
}

/* Said once. The commands warn of a source that is missing. */
static void warn_of_old_profile(struct catalog *catalog, const struct source_location *paths)
{
	FOR_EACH(proc, catalog->profile->procs) {
		const struct catalog_file *file = catalog_file(catalog, proc->file);
		if (!file || !file->is_selected || file->has_lines || !proc->rows ||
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
	catalog_add_builds(catalog);
	expect_sources(catalog, paths);
	FOR_EACH(file, catalog->files)
		if (file->has_lines)
			read_source(catalog, file, paths);
	catalog_find_matches(catalog);
	catalog_name_copies(catalog);
	FOR_EACH(build, catalog->builds)
		build_claim_functions(build);
	FOR_EACH(build, catalog->builds) {
		build_list_codeless(build);
		build_find_leaving_code(build);
	}
	catalog->rust = rust_catalog_new(catalog, paths, options);
	catalog_find_folded(catalog);
	FOR_EACH(build, catalog->builds)
		build_find_doubts(build);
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
	builds_free(catalog->builds);
	FOR_EACH(file, catalog->files) {
		arrfree(file->functions);
		arrfree(file->inserts);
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
	if (catalog_place(&catalog->files[function->file], line->line, NO_INDEX).file == NO_INDEX)
		return false;
	FOR_EACH(build, catalog->builds)
		if (build_lists(build, function, line))
			return true;
	return false;
}
