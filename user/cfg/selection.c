/* Chooses the functions to trace, and gives each its markers. */
#include "base/demangle.h"
#include "base/search.h"
#include "base/text.h"
#include "cfg/listing.h"
#include "shared/runtime.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *const *globs, const char *name)
{
	FOR_EACH(glob, globs)
		if (symbol_matches_whole(name, *glob))
			return true;
	return false;
}

static bool function_matches(const struct image *image, const char *const *globs,
			     const struct function *function)
{
	if (arrlenu(globs) == 0)
		return false;
	for (size_t i = image_first_symbol(image, function->entry);
	     i < arrlenu(image->symbols) && image->symbols[i].vaddr == function->entry; i++)
		if (matches_any(globs, image->symbols[i].name))
			return true;
	return matches_any(globs, function->name);
}

static bool is_point(const struct symbol *symbol, const char *const *globs)
{
	return symbol->in_code && symbol->type != STT_OBJECT && matches_any(globs, symbol->name);
}

static struct marker *list_markers(const struct image *image, const char *const *globs)
{
	struct marker *markers = NULL;
	FOR_EACH(marker, image->markers)
		arrput(markers, *marker);
	if (arrlenu(globs))
		FOR_EACH(symbol, image->symbols)
			if (is_point(symbol, globs))
				arrput(markers, ((struct marker){ symbol->name, symbol->vaddr }));
	ARRAY_SORT(markers, marker_compare);
	return markers;
}

/* `graphs` has one for each function of the image. */
static struct graph *graph_holding(const struct image *image, struct graph *graphs, uint64_t vaddr)
{
	const struct function *function = image_function_at(image, vaddr);
	return function ? &graphs[function - image->functions] : NULL;
}

static void hand_out_markers(struct program *program, struct graph *graphs,
			     const struct marker *markers)
{
	const struct image *image = program->image;
	FOR_EACH(marker, markers) {
		struct graph *graph = graph_holding(image, graphs, marker->vaddr);
		if (graph)
			arrput(graph->markers, *marker);
		else
			arrput(program->warnings,
			       xasprintf(
				       "%s: the marker %s is in no function, and was not measured",
				       image->path, marker->name));
	}
}

static void hand_out_regions(const struct image *image, struct graph *graphs)
{
	FOR_EACH(vaddr, image->region_starts) {
		struct graph *graph = graph_holding(image, graphs, *vaddr);
		if (graph)
			arrput(graph->region_starts, *vaddr);
	}
	FOR_EACH(vaddr, image->region_stops) {
		struct graph *graph = graph_holding(image, graphs, *vaddr);
		if (graph)
			arrput(graph->region_stops, *vaddr);
	}
}

/* What signal handlers return to. Unwinders may know it by its bytes alone, so those must stay. */
static bool is_restorer(const struct image *image, const struct function *function)
{
	const uint64_t restorer = RESTORER_CODE;
	const uint8_t *code = image_bytes(image, function->entry, sizeof(restorer));
	return code && !memcmp(code, &restorer, sizeof(restorer));
}

/* A leak checker runs it in a helper that nothing may trace, beside the thread whose state it has.
 */
static bool is_sanitizer_runtime(const struct image *image, const struct function *function)
{
	const char *name = function->name;
	if (!image->is_sanitized || function->has_lines)
		return false;
	/* In a stripped file, any function without a name may be the runtime's. */
	return strstr(name, "__sanitizer") || strstr(name, "__lsan") || strstr(name, "__asan") ||
	       (image->holds_leak_checker && !fnmatch("sub_*", name, 0));
}

static bool is_selected(const struct image *image, const struct selection *selection,
			const struct graph *graph)
{
	if (is_restorer(image, graph->function) || is_sanitizer_runtime(image, graph->function) ||
	    function_matches(image, selection->skipped, graph->function))
		return false;
	if (arrlenu(selection->functions))
		return function_matches(image, selection->functions, graph->function);
	return !image->has_lines || graph->function->has_lines || graph->markers ||
	       graph->region_starts || graph->region_stops;
}

/* One without a size runs on to the next symbol, over any Haskell that has none. */
static bool may_be_haskell(const struct image *image, const struct function *function)
{
	size_t first = image_first_symbol(image, function->entry);
	return first >= arrlenu(image->symbols) || image->symbols[first].vaddr != function->entry ||
	       !image->symbols[first].size || !fnmatch("*_info", function->name, 0) ||
	       text_starts_with(function->name + strspn(function->name, "_"), "stg_");
}

/* GHC puts a table before each entry and return address, where no patch or probe may come. */
static void spare_haskell(struct program *program)
{
	size_t count = 0;
	FOR_EACH(graph, program->graphs) {
		if (!may_be_haskell(program->image, graph->function))
			continue;
		graph->unreadable = "it is Haskell, which has data among its instructions";
		count++;
	}
	if (count)
		arrput(program->warnings,
		       xasprintf(
			       "%s: its Haskell code was not measured, as that has data among its "
			       "instructions; build it with ghc -fhpc instead",
			       program->image->path));
}

void program_select(struct program *program, const struct selection *selection)
{
	const struct image *image = program->image;
	AUTO(free) struct graph *graphs = xcalloc(arrlenu(image->functions), sizeof(*graphs));
	AUTO(arrfree) struct marker *markers = list_markers(image, selection->points);
	hand_out_markers(program, graphs, markers);
	hand_out_regions(image, graphs);
	for (size_t i = 0; i < arrlenu(image->functions); i++) {
		struct graph *graph = &graphs[i];
		graph->function = &image->functions[i];
		graph->is_transparent =
			function_matches(image, selection->transparent, graph->function);
		const uint64_t *entry = &graph->function->entry;
		bool is_chosen = !selection->only_hooks && is_selected(image, selection, graph);
		graph->is_hook = selection->hooks &&
				 bsearch(entry, selection->hooks, arrlenu(selection->hooks),
					 sizeof(*entry), compare_leading_address);
		graph->is_only_hook = graph->is_hook && !is_chosen;
		graph->is_transparent |= graph->is_only_hook;
		arrput(program->graph_of,
		       is_chosen || graph->is_hook ? arrlenu(program->graphs) : NO_INDEX);
		if (is_chosen || graph->is_hook)
			arrput(program->graphs, *graph);
		else
			graph_free(graph);
	}
	if (image->is_haskell)
		spare_haskell(program);
}
