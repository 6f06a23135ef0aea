#include "source/finder.h"

#include "base/text.h"
#include "profile/packed.h"
#include "source/checkout.h"
#include "source/matching.h"

#include <string.h>

struct found_entry {
	char *key; /* As recorded. */
	struct found_source value;
};

struct source_finder {
	struct found_entry *sources;
	char **maps;
	char **foreign;
};

/* How surely a source is the project's. An object stands as high as its best source. */
enum standing {
	STANDING_NO_LINES,
	STANDING_TOOLCHAIN,
	STANDING_MISSING,
	STANDING_PRESENT,
	STANDING_IN_CHECKOUT,
};

struct sought_file {
	char *spelled; /* After the maps. */
	char *real;    /* NULL if it is missing. */
	enum standing standing;
	bool is_in_objects;
	bool is_in_own_object;
	bool is_in_named_object;
};

struct search {
	struct source_finder *finder;
	const struct profile *profile;
	const struct source_options *options;
	char *root, *real_root;
	char *top; /* Real: the checkout, or else the root. */
	bool is_checkout;
	struct sought_file *files;
	enum standing *objects;
	enum standing best;
	bool has_sources_here; /* Below the top. */
};

struct source_finder *source_finder_new(void)
{
	struct source_finder *finder = xcalloc(1, sizeof(*finder));
	sh_new_strdup(finder->sources);
	return finder;
}

void source_finder_free(struct source_finder *finder)
{
	if (!finder)
		return;
	for (size_t i = 0; i < shlenu(finder->sources); i++)
		free(finder->sources[i].value.path);
	shfree(finder->sources);
	strings_free(finder->maps);
	strings_free(finder->foreign);
	free(finder);
}

const struct found_source *source_finder_get(struct source_finder *finder, const char *recorded)
{
	const struct found_entry *entry = shgetp_null(finder->sources, recorded);
	return entry ? &entry->value : NULL;
}

char *const *source_finder_maps(const struct source_finder *finder)
{
	return finder->maps;
}

char *const *source_finder_foreign(const struct source_finder *finder)
{
	return finder->foreign;
}

static void add_once(char ***list, const char *text)
{
	FOR_EACH(known, *list)
		if (strcmp(*known, text) == 0)
			return;
	arrput(*list, xstrdup(text));
}

static bool is_here(const struct search *search, const char *path)
{
	return path_within(path, search->top) || path_within(path, search->root);
}

static enum standing standing_of(const struct search *search, const struct sought_file *file)
{
	if (path_is_toolchain(file->spelled, search->top) || path_is_build_check(file->spelled))
		return STANDING_TOOLCHAIN;
	if (!file->real)
		return STANDING_MISSING;
	bool is_in_checkout = is_here(search, file->real) || is_here(search, file->spelled);
	return search->is_checkout && is_in_checkout ? STANDING_IN_CHECKOUT : STANDING_PRESENT;
}

/* Takes over the path. */
static void place_file(const struct search *search, struct sought_file *file, char *path)
{
	free(file->spelled);
	free(file->real);
	*file = (struct sought_file){ .spelled = path, .real = realpath(path, NULL) };
	if (!file->real && source_overlay_find(search->options->overlay, path))
		file->real = path_real(path);
	file->standing = standing_of(search, file);
}

static void find_files(struct search *search)
{
	AUTO(arrfree) struct moved_source *moved = NULL;
	FOR_EACH(built, search->profile->files) {
		arrput(search->files, (struct sought_file){ 0 });
		struct sought_file *file = &arrlast(search->files);
		place_file(search, file,
			   path_mapped(built->path, search->root, search->options->path_maps));
		AUTO(free) char *unmapped = path_absolute(built->path, search->root);
		bool has_moved = file->standing == STANDING_MISSING ||
				 (file->standing == STANDING_PRESENT && search->is_checkout);
		if (has_moved && strcmp(unmapped, file->spelled) == 0)
			arrput(moved,
			       ((struct moved_source){ file - search->files, built->path, NULL }));
	}
	if (!moved)
		return;
	char **maps = moved_sources_find(moved, search->profile, search->options->overlay,
					 search->top, search->is_checkout);
	FOR_EACH(map, maps)
		add_once(&search->finder->maps, *map);
	strings_free(maps);
	FOR_EACH(source, moved)
		if (source->found)
			place_file(search, &search->files[source->file], source->found);
}

typedef void use_visitor(struct search *search, uint32_t object, struct sought_file *file);

static void visit_uses(struct search *search, use_visitor *visit)
{
	FOR_EACH(proc, search->profile->procs) {
		if (proc->object == NO_INDEX)
			continue;
		if (proc->file != NO_INDEX)
			visit(search, proc->object, &search->files[proc->file]);
		FOR_EACH(scope, proc->scopes)
			if (scope->file != NO_INDEX)
				visit(search, proc->object, &search->files[scope->file]);
		FOR_EACH(row, proc->rows)
			if (row->place.file != NO_INDEX && row->place.file != proc->file)
				visit(search, proc->object, &search->files[row->place.file]);
		for (uint32_t i = 0; proc->packed && i < proc->packed->row_file_count; i++)
			if (proc->packed->files[i] != NO_INDEX)
				visit(search, proc->object, &search->files[proc->packed->files[i]]);
	}
}

static void raise_object(struct search *search, uint32_t object, struct sought_file *file)
{
	if (file->standing > search->objects[object])
		search->objects[object] = file->standing;
	if (file->standing > search->best)
		search->best = file->standing;
}

static bool is_own_object(const struct search *search, uint32_t object)
{
	return search->objects[object] == search->best || search->profile->objects[object].is_named;
}

static void note_use(struct search *search, uint32_t object, struct sought_file *file)
{
	file->is_in_objects = true;
	file->is_in_own_object |= is_own_object(search, object);
	file->is_in_named_object |= search->profile->objects[object].is_named;
}

static void rank_objects(struct search *search)
{
	search->objects = xcalloc(arrlenu(search->profile->objects), sizeof(*search->objects));
	visit_uses(search, raise_object);
	/* A marker is put there to be seen, with or without lines. */
	FOR_EACH(proc, search->profile->procs)
		if (proc->object != NO_INDEX && search->objects[proc->object] == STANDING_NO_LINES)
			FOR_EACH(point, proc->points)
				if (point->kind == POINT_MARKER)
					search->objects[proc->object] = search->best;
	visit_uses(search, note_use);
	FOR_EACH(file, search->files)
		search->has_sources_here |=
			file->standing >= STANDING_PRESENT && is_here(search, file->real);
}

/* Within the project's own binaries, only what was compiled elsewhere is foreign. */
static bool is_foreign(const struct search *search, const struct sought_file *file)
{
	if (file->is_in_named_object)
		return false;
	if (file->is_in_objects && !file->is_in_own_object)
		return true;
	if (file->standing == STANDING_TOOLCHAIN)
		return search->best > STANDING_TOOLCHAIN;
	return file->standing == STANDING_MISSING && search->has_sources_here &&
	       !is_here(search, file->spelled);
}

static bool has_other_spelling(const struct search *search, const struct sought_file *file)
{
	FOR_EACH(other, search->files)
		if (other->real && strcmp(other->real, file->real) == 0 &&
		    strcmp(other->spelled, file->spelled) != 0)
			return true;
	return false;
}

/*
 * The caller frees the result. Compilers record $PWD, so the root keeps its own spelling; so does
 * a link that leads out of the project, if the file has no other.
 */
static char *choose_spelling(const struct search *search, const struct sought_file *file)
{
	if (!file->real || strcmp(file->real, file->spelled) == 0)
		return xstrdup(file->spelled);
	const char *name = path_within(file->real, search->real_root);
	if (name)
		return path_absolute(name, search->root);
	bool is_real = path_within(file->real, search->top) || has_other_spelling(search, file);
	return xstrdup(is_real ? file->real : file->spelled);
}

/* What one of two profiles has found holds for both. */
static void put_source(struct source_finder *finder, const char *recorded,
		       struct found_source found)
{
	struct found_entry *known = shgetp_null(finder->sources, recorded);
	if (known) {
		found.is_foreign &= known->value.is_foreign;
		if (path_exists(known->value.path)) {
			free(found.path);
			found.path = TAKE(known->value.path);
		}
		free(known->value.path);
	}
	shput(finder->sources, recorded, found);
}

static void keep_results(struct search *search)
{
	const struct profile *profile = search->profile;
	size_t foreign_sources = 0;
	AUTO(free) bool *has_run = xcalloc(arrlenu(profile->objects), sizeof(*has_run));
	FOR_EACH(proc, profile->procs)
		if (proc->object != NO_INDEX && proc->calls)
			has_run[proc->object] = true;
	FOR_EACH(object, profile->objects) {
		uint32_t index = object - profile->objects;
		struct found_source found = { path_mapped(object->path, search->root,
							  search->options->path_maps),
					      !is_own_object(search, index) };
		put_source(search->finder, object->path, found);
		/* A baseline has objects that hold only a library's templates. */
		if (found.is_foreign &&
		    (has_run[index] || search->objects[index] != STANDING_TOOLCHAIN))
			add_once(&search->finder->foreign, basename(object->path));
	}
	FOR_EACH(file, search->files) {
		struct found_source found = { choose_spelling(search, file),
					      is_foreign(search, file) };
		foreign_sources +=
			found.is_foreign && file->is_in_own_object && !path_is_system(found.path);
		put_source(search->finder, profile->files[file - search->files].path, found);
	}
	AUTO(free)
	char *rest =
		xasprintf("%zu source%s of libraries", foreign_sources, plural(foreign_sources));
	if (foreign_sources)
		add_once(&search->finder->foreign, rest);
}

void source_finder_learn(struct source_finder *finder, const struct profile *profile,
			 const struct source_options *options)
{
	AUTO(free) char *root = source_root(options);
	AUTO(free) char *real_root = realpath(root, NULL) ?: xstrdup(root);
	AUTO(free) char *checkout = checkout_top(real_root);
	struct search search = { .finder = finder,
				 .profile = profile,
				 .options = options,
				 .root = root,
				 .real_root = real_root,
				 .top = checkout ?: real_root,
				 .is_checkout = checkout };
	find_files(&search);
	rank_objects(&search);
	keep_results(&search);
	FOR_EACH(file, search.files) {
		free(file->spelled);
		free(file->real);
	}
	arrfree(search.files);
	free(search.objects);
}
