#include "promote/refusals.h"

#include "base/parallel.h"
#include "binary/allocators.h"
#include "promote/jumps.h"

#include <sys/param.h>

enum {
	MAX_GAPS = 256 << 20,
	/* For the lookups of indirect jumps. */
	SPARE_LOOKUP_BYTES = 64 << 20,
	LOOKUP_BYTES_PER_BYTE = 64,
};

/* Such a way in is made like a call, which does not keep the red zone. */
static bool can_be_called_at(const struct graph *graph, uint32_t index)
{
	if (index == NO_INDEX || graph->irregular ||
	    (graph->is_loose ? graph->touches_red_zone : graph->uses_red_zone))
		return false;
	const struct block *block = &graph->blocks[index];
	return block->is_side_entry && (graph->is_loose || !block->follows_call) &&
	       !block->is_landing_pad;
}

static bool can_call_middle(const struct promotion *promotion, uint32_t callee,
			    const struct site *site)
{
	AUTO(graph_release)
	struct graph graph = graph_unpack(promotion->request.program, callee, WITH_BLOCKS);
	uint32_t block = graph_block_at(&graph, site->target);
	return can_be_called_at(&graph, block) &&
	       (site->tests_flags ||
		!(promotion->liveness[callee].blocks[block].at_start & REGSET_FLAGS));
}

static const char *check_site(const struct promotion *promotion, const struct graph *graph,
			      const struct site *site)
{
	uint32_t callee = site_enters_middle_of(promotion->request.program, graph, site);
	if (callee != NO_INDEX && !can_call_middle(promotion, callee, site))
		return "it calls or jumps into the middle of a function";
	if (site->grows_stack && site->kind != SITE_UNTRACED)
		return "its __morestack is traced, or called through a pointer";
	return NULL;
}

static const char *check_code(const struct promotion *promotion, const struct graph *graph)
{
	if (graph->is_immovable)
		return "it has an instruction that cannot be moved";
	if (graph->is_loose &&
	    (graph->touches_red_zone || promotion->request.program->shares_red_zone))
		return "it may pass data to other code below the stack pointer";
	if (graph->may_start_thread)
		return "it may start a thread or return from a signal by a system call of its own";
	FOR_EACH(block, graph->blocks)
		if (block->is_side_entry && !block_follows_growth(graph, block) &&
		    !can_be_called_at(graph, block - graph->blocks))
			return "other code jumps into it";
	const char *refusal = NULL;
	FOR_EACH(site, graph->sites)
		refusal = refusal ?: check_site(promotion, graph, site);
	return refusal;
}

static const char *check_function(const struct promotion *promotion, const struct graph *graph)
{
	if (graph->unreadable)
		return graph->unreadable;
	if (promotion->request.promotes_only_allocators &&
	    !image_allocator_at(promotion->request.program->image, graph->function->entry))
		return "--engine moves no code";
	if (graph->irregular)
		return graph->irregular;
	if (promotion->request.program->uses_gs)
		return "the program uses the gs register";
	if (promotion->request.program->image->has_text_relocations)
		return "the dynamic linker changes its code";
	return check_code(promotion, graph);
}

struct range promotable_span(const struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	struct range span = { UINT64_MAX, 0 };
	FOR_EACH(graph, graphs) {
		if (promotion->functions[graph - graphs].refusal)
			continue;
		FOR_EACH(part, graph->function->parts)
			span = (struct range){ MIN(span.start, part->start),
					       MAX(span.end, part->end + MAX_PADDING) };
	}
	return span.end ? span : (struct range){ 0 };
}

struct checker {
	struct promotion *promotion;
	uint64_t *lookup_sizes; /* For each function. */
};

static void check_graph(void *state, size_t index)
{
	const struct checker *checker = state;
	struct promotion *promotion = checker->promotion;
	const struct graph *packed = &promotion->request.program->graphs[index];
	/* Only the blocks of labels and of indirect jumps are looked at, and few functions have
	 * any. */
	AUTO(graph_release)
	struct graph graph = packed->is_resumed_from_afar || packed->jumps_indirectly
				     ? graph_unpack(promotion->request.program, index, WITH_BLOCKS)
				     : *packed;
	promotion->functions[index].refusal = check_function(promotion, &graph);
	checker->lookup_sizes[index] = lookups_size(&graph);
}

/* Each switch has a table as long as its targets are apart, and one function may have many. */
static void refuse_large_lookups(struct promotion *promotion, const uint64_t *sizes)
{
	const struct graph *graphs = promotion->request.program->graphs;
	uint64_t room = SPARE_LOOKUP_BYTES +
			LOOKUP_BYTES_PER_BYTE * image_code_size(promotion->request.program->image);
	FOR_EACH(graph, graphs) {
		struct promoted_function *function = &promotion->functions[graph - graphs];
		uint64_t size = function->refusal ? 0 : sizes[graph->index];
		if (size > room)
			function->refusal = "the tables for its jumps are over the limit of 64 MiB";
		else
			room -= size;
	}
}

/* Placing the patches takes memory for every address in between, which a header alone decides. */
static void refuse_if_scattered(struct promotion *promotion)
{
	struct range span = promotable_span(promotion);
	uint64_t room = MAX_GAPS + image_code_size(promotion->request.program->image);
	FOR_EACH(function, promotion->functions)
		if (span.end - span.start > room && !function->refusal)
			function->refusal =
				"the gaps in its file's code are over the limit of 256 MiB";
}

void refuse_functions(struct promotion *promotion)
{
	size_t count = arrlenu(promotion->functions);
	AUTO(free) uint64_t *lookup_sizes = xcalloc(count, sizeof(*lookup_sizes));
	parallel_for(count, check_graph, &(struct checker){ promotion, lookup_sizes });
	refuse_large_lookups(promotion, lookup_sizes);
	refuse_if_scattered(promotion);
}
