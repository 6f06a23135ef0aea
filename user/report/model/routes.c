#include "report/model/routes.h"

#include "base/demangle.h"
#include "base/text.h"

struct path_entry {
	char *key;
	uint32_t value;
};

struct function_entry {
	struct function_key {
		const char *symbol;
		uint32_t file;
		uint32_t line;
	} key;
	uint32_t value;
};

struct router {
	const struct view *view;
	struct routes *routes;
	uint32_t *objects; /* For each of the profile's, the file that it stands in for. */
	struct function_entry *functions;
};

static uint32_t add_slot(struct routes *routes, uint64_t total)
{
	arrput(routes->totals, total);
	return arrlenu(routes->totals) - 1;
}

static void number_file(struct routes *routes, const struct tally_file *file)
{
	struct file_slots numbered = { 0 };
	FOR_EACH(line, file->lines) {
		arrput(numbered.lines, add_slot(routes, line->count));
		FOR_EACH(branch, line->branches)
			add_slot(routes, branch->count);
	}
	numbered.first_function = arrlenu(routes->totals);
	FOR_EACH(function, file->functions)
		add_slot(routes, function->calls);
	numbered.first_marker = arrlenu(routes->totals);
	FOR_EACH(marker, file->markers)
		add_slot(routes, marker->count);
	arrput(routes->files, numbered);
}

static void match_files(struct router *router)
{
	const struct view *view = router->view;
	struct path_entry *files = NULL;
	shdefault(files, NO_INDEX);
	FOR_EACH(file, view->tally->files)
		shput(files, file->source.path, file - view->tally->files);
	AUTO(free) char *root = source_root(view->options);
	FOR_EACH(file, view->profile->files) {
		AUTO(free) char *path = source_path_of(file->path, root, view->options).path;
		arrput(router->routes->tally_files, shget(files, path));
	}
	FOR_EACH(object, view->profile->objects) {
		AUTO(free) char *path = source_path_of(object->path, root, view->options).path;
		arrput(router->objects, shget(files, path));
	}
	shfree(files);
}

static uint32_t line_slot(const struct router *router, uint32_t file, const struct item *item)
{
	const struct tally_file *tallied = &router->view->tally->files[file];
	const struct tally_line *line = tally_line_at(tallied, item->place.line);
	if (!line || (item->is_deduced && !line->is_deduced))
		return NO_INDEX;
	uint32_t slot = router->routes->files[file].lines[line - tallied->lines];
	if (item->kind != ITEM_ARM)
		return slot;
	const struct tally_branch *branch = tally_line_branch(line, item->arm);
	bool is_counted = branch && item->is_unnamed == (branch->kind == BRANCH_UNNAMED);
	return is_counted ? slot + 1 + (branch - line->branches) : NO_INDEX;
}

static bool is_named(const struct tally_function *function, const char *stem, uint32_t line)
{
	AUTO(free)
	char *own = xasprintf("%.*s", symbol_stem_length(function->name), function->name);
	return !symbol_compare(own, stem) && (function->line == line || !line);
}

static uint32_t find_function(const struct router *router, struct function_key key,
			      const struct mercury_label *mercury)
{
	AUTO(free) char *stem = xasprintf("%.*s", symbol_stem_length(key.symbol), key.symbol);
	const struct tally_function *functions = router->view->tally->files[key.file].functions;
	FOR_EACH(function, functions)
		if ((function->line == key.line || !key.line) &&
		    (mercury ? function->mercury == mercury : is_named(function, stem, key.line)))
			return router->routes->files[key.file].first_function +
			       (function - functions);
	return NO_INDEX;
}

static uint32_t function_slot(struct router *router, const struct proc *proc, uint32_t file,
			      const struct item *item)
{
	struct function_key key = { item->name, file, item->place.line };
	const struct mercury_label *mercury = proc->mercury.module ? &proc->mercury : NULL;
	if (mercury || hmgeti(router->functions, key) < 0)
		hmput(router->functions, key, find_function(router, key, mercury));
	return hmget(router->functions, key);
}

static uint32_t marker_slot(const struct router *router, uint32_t file, const struct item *item)
{
	const struct tally_marker *markers = router->view->tally->files[file].markers;
	FOR_EACH(marker, markers)
		if (marker->line == item->place.line && !text_compare(marker->name, item->name))
			return router->routes->files[file].first_marker + (marker - markers);
	return NO_INDEX;
}

static uint32_t slot_of(struct router *router, const struct proc *proc, const struct item *item)
{
	uint32_t file = item->place.file != NO_INDEX ? router->routes->tally_files[item->place.file]
			: proc->object != NO_INDEX   ? router->objects[proc->object]
						     : NO_INDEX;
	if (file == NO_INDEX)
		return NO_INDEX;
	if (item->kind == ITEM_ENTRY)
		return function_slot(router, proc, file, item);
	return (item->kind == ITEM_MARKER ? marker_slot : line_slot)(router, file, item);
}

struct routes routes_find(const struct view *view)
{
	struct routes routes = { 0 };
	struct router router = { view, &routes, NULL, NULL };
	FOR_EACH(file, view->tally->files)
		number_file(&routes, file);
	match_files(&router);
	FOR_EACH(proc, view->profile->procs) {
		uint32_t *slots = NULL;
		FOR_EACH(item, view->tally->procs[proc - view->profile->procs].items)
			arrput(slots, slot_of(&router, proc, item));
		arrput(routes.procs, slots);
	}
	arrfree(router.objects);
	hmfree(router.functions);
	return routes;
}

uint32_t routes_untold_arms(const struct routes *routes, const struct tally *tally,
			    const struct item *item)
{
	uint32_t file = item->is_unnamed ? routes->tally_files[item->place.file] : NO_INDEX;
	const struct tally_line *line =
		file != NO_INDEX ? tally_line_at(&tally->files[file], item->place.line) : NULL;
	const struct tally_branch *branch = line ? tally_line_branch(line, item->arm) : NULL;
	if (!branch || (branch->kind != BRANCH_TRUE && branch->kind != BRANCH_FALSE))
		return NO_INDEX;
	return routes->files[file].lines[line - tally->files[file].lines] + 1 +
	       (branch - line->branches) - (branch->kind == BRANCH_FALSE);
}

void routes_release(struct routes *routes)
{
	FOR_EACH(file, routes->files)
		arrfree(file->lines);
	FOR_EACH(slots, routes->procs)
		arrfree(*slots);
	arrfree(routes->totals);
	arrfree(routes->files);
	arrfree(routes->tally_files);
	arrfree(routes->procs);
}
