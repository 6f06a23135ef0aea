#include "profile/order.h"

#include "base/parallel.h"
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
	array_permute(table.items, table.size, map, count);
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

/* The caller frees the result: each old index's new one. */
static uint32_t *order_procs(struct profile *profile)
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

	uint32_t *procs = SORT_TABLE(profile->procs, ROOT_PROC + 1, compare_procs);
	FOR_EACH(proc, profile->procs)
		FOR_EACH(site, proc->sites)
			site->callee = index_map(procs, site->callee);
	return procs;
}

struct table_maps {
	struct context *contexts;
	const uint32_t *procs;
	const uint32_t *labels;
	const uint32_t *events;
};

static void map_context(void *state, size_t index)
{
	const struct table_maps *maps = state;
	struct context *context = &maps->contexts[index];
	context->proc = maps->procs[context->proc];
	context->label = index_map(maps->labels, context->label);
	FOR_EACH(cost, context->costs)
		cost->event = maps->events[cost->event];
}

void order_tables(struct profile *profile)
{
	AUTO(free) uint32_t *procs = order_procs(profile);
	order_tests(profile);
	AUTO(free) uint32_t *labels = SORT_TABLE(profile->labels, 0, text_compare_at);
	AUTO(free) uint32_t *events = SORT_TABLE(profile->events, 0, compare_events);
	parallel_for_many(arrlenu(profile->contexts), map_context,
			  &(struct table_maps){ profile->contexts, procs, labels, events });
	ARRAY_SORT(profile->warnings, text_compare_at);
	ARRAY_SORT(profile->backends, text_compare_at);
}
