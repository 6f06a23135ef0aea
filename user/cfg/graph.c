/* Builds a program's graphs stage by stage, and looks addresses up in them. */
#include "base/parallel.h"
#include "binary/linkage.h"
#include "cfg/references.h"

#include <string.h>
#include <sys/param.h>

enum {
	INFOS_CHUNK = 512 << 10
};

_Static_assert(sizeof(struct insn_info) % _Alignof(stbds_array_header) == 0, "");

static bool mark_insn(struct listing *listing, uint64_t vaddr, bool bounds_region)
{
	uint32_t insn = listing_insn_at(listing, vaddr);
	if (insn == NO_INDEX)
		return false;
	listing->infos[insn].is_marked = true;
	listing->infos[insn].bounds_region |= bounds_region;
	return true;
}

static void place_region_bounds(struct listing *listing, uint64_t *addresses)
{
	size_t kept = 0;
	FOR_EACH(vaddr, addresses)
		if (mark_insn(listing, *vaddr, true))
			addresses[kept++] = *vaddr;
	arrtruncate(addresses, kept);
}

static void place_markers(struct program *program, struct listing *listing)
{
	struct graph *graph = listing->graph;
	size_t kept = 0;
	if (!graph->markers && !graph->region_starts && !graph->region_stops)
		return;
	listing_load(listing);
	FOR_EACH(marker, graph->markers) {
		if (mark_insn(listing, marker->vaddr, false))
			graph->markers[kept++] = *marker;
		else
			arrput(program->warnings, xasprintf("%s: the marker %s is at no known "
							    "instruction, and was not measured",
							    program->image->path, marker->name));
	}
	arrtruncate(graph->markers, kept);
	place_region_bounds(listing, graph->region_starts);
	place_region_bounds(listing, graph->region_stops);
	listing_unload(listing);
}

struct builder {
	struct listing *listings;
	struct references references;
	pthread_mutex_t lock; /* Of the rest. */
	char **chunks;	      /* They hold the listings' infos. */
	size_t room;	      /* At the start of the last. */
};

static void *take_room(struct builder *builder, size_t size)
{
	pthread_mutex_lock(&builder->lock);
	if (builder->room < size) {
		builder->room = MAX(size, INFOS_CHUNK);
		arrput(builder->chunks, xmalloc(builder->room));
	}
	void *room = arrlast(builder->chunks) + (builder->room -= size);
	pthread_mutex_unlock(&builder->lock);
	return room;
}

/* Left among the arrays that last, they would each leave a hole too small for later use. */
static void set_infos_apart(struct builder *builder, struct listing *listing)
{
	AUTO(arrfree) struct insn_info *own = listing->infos;
	if (!own)
		return;
	size_t size = sizeof(stbds_array_header) + arrlenu(own) * sizeof(*own);
	stbds_array_header *copy = memcpy(take_room(builder, size), stbds_header(own), size);
	listing->infos = (struct insn_info *)(copy + 1);
}

static void start_graph(void *state, size_t index)
{
	struct builder *builder = state;
	struct listing *listing = &builder->listings[index];
	listing_decode(listing);
	set_infos_apart(builder, listing);
	listing_find_sites(listing);
	references_add_listing(&builder->references, listing);
	listing_unload(listing);
	arrtrim(listing->sites);
}

static void find_ways_in(void *state, size_t index)
{
	const struct builder *builder = state;
	struct listing *listing = &builder->listings[index];
	if (listing->dispatches ||
	    references_enter_middle(&builder->references, listing->graph->function))
		listing_load(listing);
	listing_find_switches(listing, &builder->references);
	listing_find_labels(listing, &builder->references);
	listing_find_starts(listing);
	listing_unload(listing);
}

static void finish_graph(void *item)
{
	struct listing *listing = item;
	if (!listing->graph->unreadable) {
		listing_load(listing);
		listing_find_frames(listing);
		listing_drop_return_labels(listing);
		listing_keep_code(listing);
		listing_cut_blocks(listing);
		graph_find_loops(listing->graph);
		graph_find_exceptional(listing->graph);
		graph_survey(listing->graph);
	}
	listing->infos = NULL;
	listing_free(listing);
	graph_pack(listing->graph);
}

/* The call stays open while the fragments jump to each other, and so is the caller of each. */
static void open_calls_of_fragments(struct program *program)
{
	FOR_EACH(graph, program->graphs)
		FOR_EACH(site, graph->sites)
			if (site->kind == SITE_DIRECT && !site->is_tail &&
			    program->graphs[site->callee].is_fragment) {
				site->kind = SITE_UNTRACED;
				site->callee = NO_INDEX;
			}
}

/* A function that no other calls must be entered in some way that was not seen. */
static void mark_uncalled(struct program *program)
{
	AUTO(free) bool *is_called = xcalloc(arrlenu(program->graphs), sizeof(*is_called));
	FOR_EACH(graph, program->graphs)
		FOR_EACH(site, graph->sites)
			if (site->kind == SITE_DIRECT && &program->graphs[site->callee] != graph)
				is_called[site->callee] = true;
	for (size_t i = 0; i < arrlenu(program->graphs); i++)
		program->graphs[i].address_escapes |= !is_called[i];
}

struct program *program_build(const struct image *image, const struct selection *selection)
{
	struct program *program = xcalloc(1, sizeof(*program));
	program->image = image;
	program_select(program, selection);
	AUTO(arrfree) struct code_pointer *pointers = image_code_pointers(image);
	program_spare_rseq(program, pointers);
	size_t count = arrlenu(program->graphs);
	struct builder builder = { .references = references_new(program),
				   .lock = PTHREAD_MUTEX_INITIALIZER };
	arrsetlen(builder.listings, count);
	for (uint32_t i = 0; i < count; i++) {
		program->graphs[i].index = i;
		builder.listings[i] =
			(struct listing){ .program = program, .graph = &program->graphs[i] };
	}
	parallel_for(count, start_graph, &builder);
	references_finish(&builder.references, builder.listings, pointers);
	parallel_for(count, find_ways_in, &builder);
	references_free(&builder.references);
	FOR_EACH(listing, builder.listings)
		place_markers(program, listing);
	listings_find_returns(builder.listings);
	PARALLEL_EACH(builder.listings, finish_graph);
	arrfree(builder.listings);
	strings_free(builder.chunks);
	open_calls_of_fragments(program);
	mark_uncalled(program);
	FOR_EACH(graph, program->graphs) {
		program->uses_gs |= graph->uses_gs;
		program->checks_stack |= graph->checks_stack;
		program->has_tight_stacks |= graph->checks_stack || graph->stays_on_other_stack;
		program->shares_red_zone |= graph->is_fragment && graph->touches_red_zone;
	}
	for (size_t i = 0; i < count; i++)
		arrput(program->unpacked, NULL);
	return program;
}

void graph_free(struct graph *graph)
{
	free((void *)graph->packed);
	arrfree(graph->forms);
	arrfree(graph->sites);
	arrfree(graph->switch_tables);
	arrfree(graph->kept_code);
	arrfree(graph->markers);
	arrfree(graph->region_starts);
	arrfree(graph->region_stops);
}

/* The graph takes over its lists, and gets a function of its own. Its markers lose their names. */
static void detach_graph(struct graph *graph)
{
	struct function *function = xmalloc(sizeof(*function));
	*function = *graph->function;
	function->name = xstrdup(function->name);
	function->parts = NULL;
	FOR_EACH(part, graph->function->parts)
		arrput(function->parts, *part);
	graph->function = function;
	graph->packed = NULL;
	arrfree(graph->forms);
	FOR_EACH(marker, graph->markers)
		marker->name = NULL;
}

void program_drop_packed(struct program *program)
{
	FOR_EACH(graph, program->graphs) {
		free((void *)TAKE(graph->packed));
		if (program->unpacked[graph->index])
			detach_graph(program->unpacked[graph->index]);
		else
			graph_free(graph);
	}
	arrfree(program->graphs);
	arrfree(program->graph_of);
	program->is_dropped = true;
}

static void free_detached(struct graph *graph)
{
	struct function *function = (struct function *)graph->function;
	free((void *)function->name);
	arrfree(function->parts);
	free(function);
	graph_release(graph);
	graph_free(graph);
	free(graph);
}

void program_free(struct program *program)
{
	if (!program)
		return;
	program_drop_packed(program);
	FOR_EACH(graph, program->unpacked)
		if (*graph)
			free_detached(*graph);
	arrfree(program->unpacked);
	strings_free(program->warnings);
	free(program);
}

uint32_t program_graph_at(const struct program *program, uint64_t vaddr)
{
	const struct function *function = image_function_at(program->image, vaddr);
	return function && program->graph_of
		       ? program->graph_of[function - program->image->functions]
		       : NO_INDEX;
}

/* An address, with what it takes to order it as a function's instructions are. */
struct layout_key {
	uint64_t vaddr;
	struct range body;
};

/* The body comes before the cold parts, wherever they are. An item begins with its address. */
static int compare_in_layout(const void *item, const void *wanted)
{
	const struct layout_key *key = wanted;
	uint64_t vaddr = *(const uint64_t *)item;
	int by_part = range_holds(key->body, key->vaddr) - range_holds(key->body, vaddr);
	return by_part ? by_part : COMPARE(vaddr, key->vaddr);
}

uint32_t graph_block_at(const struct graph *graph, uint64_t vaddr)
{
	struct layout_key key = { vaddr, graph->function->parts[0] };
	uint32_t i = COUNT_UP_TO(graph->blocks, &key, compare_in_layout) - 1;
	return i != NO_INDEX && vaddr - graph->blocks[i].vaddr < graph->blocks[i].size ? i
										       : NO_INDEX;
}

uint32_t graph_insn_at(const struct graph *graph, uint64_t vaddr)
{
	struct layout_key key = { vaddr, graph->function->parts[0] };
	uint32_t i = COUNT_UP_TO(graph->insns, &key, compare_in_layout) - 1;
	return i != NO_INDEX && vaddr - graph->insns[i].vaddr < graph->insns[i].size ? i : NO_INDEX;
}
