#include "profile/order.h"

#include "base/text.h"
#include "profile/packed.h"
#include "profile/tests.h"

#include <string.h>

struct table {
	char *items;
	size_t size;
	int (*compare)(const void *, const void *);
};

static int compare_indices(const void *left, const void *right, void *table_pointer)
{
	const struct table *table = table_pointer;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return table->compare(table->items + a * table->size, table->items + b * table->size)
		       ?: COMPARE(a, b);
}

/* Moves each item to its place in the map, which has them all, with no second table. */
static void permute(char *items, size_t size, const uint32_t *map, size_t count)
{
	AUTO(free) bool *has_moved = xcalloc(count, sizeof(bool));
	AUTO(free) char *room = xmalloc(2 * size);
	for (size_t first = 0; first < count; first++) {
		char *held = room, *next = room + size;
		if (has_moved[first] || map[first] == first)
			continue;
		memcpy(held, items + first * size, size);
		for (size_t i = first; !has_moved[i]; i = map[i]) {
			char *free_room = held;
			has_moved[i] = true;
			memcpy(next, items + map[i] * size, size);
			memcpy(items + map[i] * size, held, size);
			held = next;
			next = free_room;
		}
	}
}

/* Sorts the items from `first` on. The caller frees the result: each old index's new one. */
static uint32_t *sort_table(struct table table, size_t first, size_t count)
{
	AUTO(free) uint32_t *old = xcalloc(count, sizeof(*old));
	for (size_t i = 0; i < count; i++)
		old[i] = i;
	qsort_r(old + first, count - first, sizeof(*old), compare_indices, &table);

	uint32_t *map = xcalloc(count, sizeof(*map));
	for (size_t i = 0; i < count; i++)
		map[old[i]] = i;
	permute(table.items, table.size, map, count);
	return map;
}

#define SORT_TABLE(array, first, compare)                                                          \
	sort_table((struct table){ (char *)(array), sizeof(*(array)), compare }, first,            \
		   arrlenu(array))

static int compare_objects(const void *left, const void *right)
{
	const struct object *a = left, *b = right;
	return text_compare(a->path, b->path) ?: text_compare(a->build_id, b->build_id);
}

static int compare_files(const void *left, const void *right)
{
	const struct source_file *a = left, *b = right;
	return strcmp(a->path, b->path);
}

static int compare_events(const void *left, const void *right)
{
	const struct event *a = left, *b = right;
	return strcmp(a->name, b->name);
}

static int compare_mercury_labels(const struct mercury_label *a, const struct mercury_label *b)
{
	return text_compare(a->module, b->module)
	    ?: text_compare(a->declaring_module, b->declaring_module)
	    ?: text_compare(a->type, b->type)
	    ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->arity, b->arity) ?: COMPARE(a->mode, b->mode);
}

int proc_compare_identity(const struct proc *a, const struct proc *b)
{
	return COMPARE(a->vaddr, b->vaddr) ?: text_compare(a->name, b->name)
	    ?: compare_mercury_labels(&a->mercury, &b->mercury);
}

static int compare_points(const struct point *a, const struct point *b)
{
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->vaddr, b->vaddr) ?: COMPARE(a->target, b->target)
	    ?: COMPARE(a->unmeasured, b->unmeasured) ?: text_compare(a->name, b->name)
	    ?: text_compare(a->goal_path, b->goal_path);
}

static int compare_sites(const struct call_site *a, const struct call_site *b)
{
	return COMPARE(a->kind, b->kind) ?: COMPARE(a->vaddr, b->vaddr)
	    ?: COMPARE(a->place.line, b->place.line) ?: text_compare(a->goal_path, b->goal_path);
}

int proc_compare_shape(const struct proc *a, const struct proc *b)
{
	int order = COMPARE(a->line, b->line) ?: COMPARE(a->unmeasured, b->unmeasured)
	    ?: COMPARE(arrlenu(a->points), arrlenu(b->points))
	    ?: COMPARE(arrlenu(a->sites), arrlenu(b->sites))
	    ?: COMPARE(arrlenu(a->rows), arrlenu(b->rows))
	    ?: COMPARE(arrlenu(a->scopes), arrlenu(b->scopes));
	for (size_t i = 0; !order && i < arrlenu(a->points); i++)
		order = compare_points(&a->points[i], &b->points[i]);
	for (size_t i = 0; !order && i < arrlenu(a->sites); i++)
		order = compare_sites(&a->sites[i], &b->sites[i]);
	return order;
}

static int compare_procs(const void *left, const void *right)
{
	const struct proc *a = left, *b = right;
	return COMPARE(a->object, b->object) ?: proc_compare_identity(a, b)
	    ?: COMPARE(a->file, b->file) ?: proc_compare_shape(a, b);
}

void proc_map_files(struct proc *proc, const uint32_t *files)
{
	proc->file = index_map(files, proc->file);
	for (uint32_t i = 0; proc->packed && i < proc->packed->file_count; i++)
		proc->packed->files[i] = index_map(files, proc->packed->files[i]);
	FOR_EACH(point, proc->points)
		point->place.file = index_map(files, point->place.file);
	FOR_EACH(row, proc->rows)
		row->place.file = index_map(files, row->place.file);
	FOR_EACH(landmark, proc->evidence.landmarks)
		landmark->place.file = index_map(files, landmark->place.file);
	FOR_EACH(site, proc->sites)
		site->place.file = index_map(files, site->place.file);
	FOR_EACH(scope, proc->scopes) {
		scope->file = index_map(files, scope->file);
		scope->call.file = index_map(files, scope->call.file);
	}
}

static int compare_dropped(const void *left, const void *right)
{
	const struct dropped_function *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line) ?: strcmp(a->name, b->name);
}

static void order_dropped(struct dropped_function *dropped, const uint32_t *files)
{
	FOR_EACH(function, dropped)
		function->file = files[function->file];
	ARRAY_SORT(dropped, compare_dropped);
	size_t kept = 0;
	FOR_EACH(function, dropped)
		if (!kept || compare_dropped(&dropped[kept - 1], function))
			dropped[kept++] = *function;
	arrtruncate(dropped, kept);
}

static void order_procs(struct profile *profile)
{
	AUTO(free) uint32_t *objects = SORT_TABLE(profile->objects, 0, compare_objects);
	AUTO(free) uint32_t *files = SORT_TABLE(profile->files, 0, compare_files);
	FOR_EACH(proc, profile->procs) {
		proc->object = index_map(objects, proc->object);
		proc_map_files(proc, files);
	}
	order_dropped(profile->dropped, files);
	FOR_EACH(crash, profile->crashes) {
		if (!crash->place.line)
			crash->place = NO_PLACE;
		crash->place.file = index_map(files, crash->place.file);
	}

	AUTO(free) uint32_t *procs = SORT_TABLE(profile->procs, ROOT_PROC + 1, compare_procs);
	FOR_EACH(proc, profile->procs)
		FOR_EACH(site, proc->sites)
			site->callee = index_map(procs, site->callee);
	FOR_EACH(context, profile->contexts)
		context->proc = procs[context->proc];
}

void order_tables(struct profile *profile)
{
	order_procs(profile);
	order_tests(profile);
	AUTO(free) uint32_t *labels = SORT_TABLE(profile->labels, 0, text_compare_at);
	AUTO(free) uint32_t *events = SORT_TABLE(profile->events, 0, compare_events);
	FOR_EACH(context, profile->contexts) {
		context->label = index_map(labels, context->label);
		FOR_EACH(cost, context->costs)
			cost->event = events[cost->event];
	}
	ARRAY_SORT(profile->warnings, text_compare_at);
	ARRAY_SORT(profile->backends, text_compare_at);
}

static int compare_siblings(const void *left, const void *right, void *contexts)
{
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct context *a = (struct context *)contexts + i,
			     *b = (struct context *)contexts + j;
	return COMPARE(a->site, b->site) ?: COMPARE(a->label, b->label) ?: COMPARE(a->test, b->test) ?: COMPARE(a->proc, b->proc)
	    ?: COMPARE(i, j);
}

/* Context i's children are list[starts[i]] up to list[starts[i + 1]]. */
struct families {
	uint32_t *starts;
	uint32_t *list;
};

static struct families group_by_parent(const struct profile *profile, const bool *keep)
{
	size_t count = arrlenu(profile->contexts);
	uint32_t *starts = xcalloc(count + 1, sizeof(*starts));
	uint32_t *list = xcalloc(count, sizeof(*list));
	for (size_t i = 1; i < count; i++)
		starts[profile->contexts[i].parent] += keep[i];
	for (size_t i = 0; i < count; i++)
		starts[i + 1] += starts[i];
	for (size_t i = count - 1; i > 0; i--)
		if (keep[i])
			list[--starts[profile->contexts[i].parent]] = i;
	return (struct families){ starts, list };
}

/* The caller frees the result: each context's place in depth-first order, or NO_INDEX. */
static uint32_t *number_depth_first(const struct profile *profile, const bool *keep)
{
	size_t count = arrlenu(profile->contexts);
	AUTO(free) uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	for (size_t i = count - 1; i > 0; i--)
		if (keep[i])
			sizes[profile->contexts[i].parent] += ++sizes[i];

	uint32_t *map = xcalloc(count, sizeof(*map));
	memset(map + 1, 0xff, (count - 1) * sizeof(*map));
	struct families families = group_by_parent(profile, keep);
	for (size_t i = 0; i < count; i++) {
		uint32_t *children = families.list + families.starts[i];
		size_t child_count = families.starts[i + 1] - families.starts[i];
		if (child_count > 1)
			qsort_r(children, child_count, sizeof(*children), compare_siblings,
				profile->contexts);
		uint32_t next = map[i] + 1;
		for (size_t k = 0; k < child_count; next += sizes[children[k++]])
			map[children[k]] = next;
	}
	free(families.starts);
	free(families.list);
	return map;
}

static void renumber_links(struct context *context, const uint32_t *map)
{
	context->parent = index_map(map, context->parent);
	size_t kept = 0;
	FOR_EACH(call, context->callees) {
		call->callee = map[call->callee];
		if (call->callee != NO_INDEX)
			context->callees[kept++] = *call;
	}
	arrtruncate(context->callees, kept);
}

void order_contexts(struct profile *profile, const bool *keep)
{
	AUTO(free) uint32_t *map = number_depth_first(profile, keep);
	size_t count = arrlenu(profile->contexts), kept = 0;
	for (size_t i = 0; i < count; i++)
		kept += map[i] != NO_INDEX;
	for (size_t i = 0; i < count; i++) {
		if (map[i] == NO_INDEX)
			context_release(&profile->contexts[i]);
		else
			renumber_links(&profile->contexts[i], map);
	}
	FOR_EACH(crash, profile->crashes) {
		crash->context = map[crash->context];
		if (crash->context == NO_INDEX) {
			crash->context = ROOT_CONTEXT;
			crash->place.scope = NO_INDEX;
		}
	}
	for (size_t i = 0, dropped = kept; i < count; i++)
		if (map[i] == NO_INDEX)
			map[i] = dropped++;
	permute((char *)profile->contexts, sizeof(*profile->contexts), map, count);
	arrtruncate(profile->contexts, kept);
}
