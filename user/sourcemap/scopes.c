#include "sourcemap/scopes.h"

#include "base/hash.h"
#include "base/search.h"
#include "base/text.h"

#include <string.h>

/* Where a scope begins, in the source and in the code. */
struct opening {
	uint64_t place; /* The file, then the line. */
	uint64_t vaddr;
	uint32_t view;
	uint32_t scope;
};

static void set_scope(struct place *insns, const struct graph *graph, struct range range,
		      uint32_t scope)
{
	uint32_t first = NO_INDEX;
	/* A range may start in padding that the graph leaves out. */
	for (uint64_t at = range.start;
	     first == NO_INDEX && at < range.end && at - range.start < MAX_PADDING; at++)
		first = graph_insn_at(graph, at);
	for (size_t i = first;
	     i < arrlenu(graph->insns) && range_holds(range, graph->insns[i].vaddr); i++)
		insns[i].scope = scope;
}

void places_set_scopes(struct place *insns, const struct graph *graph,
		       const struct debug_info *debug_info, const struct function_source *function)
{
	for (uint32_t i = 0; i < arrlenu(function->copies); i++)
		for (size_t j = 0; j < function->copies[i].range_count; j++)
			set_scope(insns, graph,
				  debug_info->ranges[function->copies[i].first_range + j], i);
}

static const struct declaration *declaration_of(const struct scope_finder *finder, uint32_t scope)
{
	return scope == NO_INDEX ? &finder->function->function
				 : &finder->function->copies[scope].function;
}

/* A lambda lies within another function, whose lines go on after it. */
static bool is_nested(const struct declaration *function)
{
	return !function->line || text_starts_with(function->name, "_ZZ") ||
	       strcmp(function->name, "operator()") == 0;
}

static int compare_openings(const void *a, const void *b)
{
	const struct opening *left = a;
	const struct opening *right = b;
	if (left->place != right->place)
		return COMPARE(left->place, right->place);
	if (left->vaddr != right->vaddr)
		return COMPARE(left->vaddr, right->vaddr);
	return left->view != right->view ? COMPARE(left->view, right->view)
					 : COMPARE(left->scope, right->scope);
}

static void add_opening(struct scope_finder *finder, uint32_t scope, uint64_t vaddr, uint32_t view)
{
	const struct declaration *function = declaration_of(finder, scope);
	if (!is_nested(function))
		arrput(finder->openings,
		       ((struct opening){ line_key(function->file, function->line), vaddr, view,
					  scope }));
}

struct scope_finder scope_finder_new(const struct graph *graph,
				     const struct function_source *function,
				     const struct place *insns)
{
	struct scope_finder finder = { .graph = graph, .function = function, .insns = insns };
	add_opening(&finder, NO_INDEX, 0, 0);
	for (uint32_t i = 0; i < arrlenu(function->copies); i++)
		add_opening(&finder, i, function->copies[i].entry, function->copies[i].entry_view);
	ARRAY_SORT(finder.openings, compare_openings);
	return finder;
}

void scope_finder_free(struct scope_finder *finder)
{
	arrfree(finder->openings);
}

/* Of the copies of the function that holds the row's line, the last to open before it. */
static const struct opening *nearest_opening(const struct scope_finder *finder,
					     const struct line_row *row, uint32_t view)
{
	const struct opening *openings = finder->openings;
	const struct opening *last = LAST_UP_TO(openings, place, line_key(row->file, row->line));
	if (!last || last->place >> 32 != row->file)
		return NULL;
	if (last == openings || last[-1].place != last->place)
		return last;
	struct opening key = { last->place, row->vaddr, view, NO_INDEX };
	size_t count = COUNT_UP_TO(openings, &key, compare_openings);
	return &openings[count - (count && openings[count - 1].place == key.place)];
}

/* Looks from `scope` outwards for one that is open at the row, and holds its line. */
static bool find_around(const struct scope_finder *finder, const struct line_row *row,
			uint32_t view, const struct opening *nearest, uint32_t *scope)
{
	for (;;) {
		const struct declaration *function = declaration_of(finder, *scope);
		const struct inlined_copy *copy =
			*scope == NO_INDEX ? NULL : &finder->function->copies[*scope];
		bool is_open = !copy || copy->entry != row->vaddr || copy->entry_view <= view;
		if (is_open && function->file == row->file && function->line <= row->line &&
		    function->line >= (uint32_t)nearest->place)
			return true;
		if (!copy)
			return false;
		*scope = copy->parent;
	}
}

uint32_t scope_finder_find(const struct scope_finder *finder, const struct line_row *row,
			   uint32_t insn, uint32_t view)
{
	uint32_t scope = finder->insns[insn].scope;
	const struct opening *nearest = nearest_opening(finder, row, view);
	if (!nearest || !declaration_of(finder, scope)->line)
		return scope;
	if (nearest->vaddr == row->vaddr && nearest->view <= view)
		return nearest->scope;
	if (find_around(finder, row, view, nearest, &scope))
		return scope;
	scope = insn > 0 ? finder->insns[insn - 1].scope : NO_INDEX;
	return find_around(finder, row, view, nearest, &scope) ? scope : nearest->scope;
}
