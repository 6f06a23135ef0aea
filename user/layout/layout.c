/*
 * Pettis and Hansen's method: each block begins as a chain of its own, and the edges join the
 * chains end to end, the busiest first. So the usual way through a function takes few jumps. The
 * chains that hardly ran go last.
 */
#include "layout/layout.h"

#include "arch/x86_64/assembler.h"
#include "layout/unroll.h"
#include "plan/flow.h"

#include <sys/param.h>

/* The compiler's order stands unless another is clearly better. */
static const float FALLING_BONUS = 1.2F;
static const float RARE_SHARE = 1e-5F; /* Of the function's busiest block. */

struct chains {
	const struct graph *graph;
	const float *runs;
	float rare_below;
	uint32_t *next;
	uint32_t *other_end; /* For the first and the last block of each. */
	bool *has_previous;
};

struct weighed_edge {
	float weight;
	uint32_t edge;
};

static void join(const struct chains *chains, uint32_t from, uint32_t to)
{
	if (chains->next[from] != NO_INDEX || chains->has_previous[to] || to == 0 ||
	    chains->other_end[from] == to)
		return;
	uint32_t first = chains->other_end[from], last = chains->other_end[to];
	chains->next[from] = to;
	chains->has_previous[to] = true;
	chains->other_end[first] = last;
	chains->other_end[last] = first;
}

static bool is_rare(const struct chains *chains, uint32_t block)
{
	return chains->runs[block_arc(chains->graph, block)] <= chains->rare_below;
}

static int compare_weights(const void *left, const void *right)
{
	const struct weighed_edge *a = left, *b = right;
	return COMPARE(b->weight, a->weight) ?: COMPARE(a->edge, b->edge);
}

static void join_by_edges(const struct chains *chains)
{
	const struct edge *edges = chains->graph->edges;
	AUTO(arrfree) struct weighed_edge *weighed = NULL;
	FOR_EACH(edge, edges) {
		if ((edge->kind != EDGE_NEXT && edge->kind != EDGE_JUMP) || edge->to == OUTSIDE ||
		    is_rare(chains, edge->from) != is_rare(chains, edge->to))
			continue;
		float runs = chains->runs[edge - edges] + 1;
		arrput(weighed, ((struct weighed_edge){
					edge->kind == EDGE_NEXT ? runs * FALLING_BONUS : runs,
					edge - edges }));
	}
	ARRAY_SORT(weighed, compare_weights);
	FOR_EACH(item, weighed)
		join(chains, edges[item->edge].from, edges[item->edge].to);
}

/* The first chain has the entry. */
static bool is_rare_chain(const struct chains *chains, uint32_t first)
{
	for (uint32_t block = first; block != NO_INDEX; block = chains->next[block])
		if (block == 0 || !is_rare(chains, block))
			return false;
	return true;
}

/* Padding pays in a busy loop, where no block falls through it. */
static bool is_worth_aligning(const struct chains *chains, uint32_t block)
{
	return !chains->has_previous[block] && block != 0 &&
	       chains->graph->blocks[block].loop_depth &&
	       chains->runs[block_arc(chains->graph, block)] > chains->runs[0];
}

static void append_chains(const struct chains *chains, bool rare_ones, struct laid_block **order)
{
	for (uint32_t first = 0; first < chains->graph->block_count; first++) {
		if (chains->has_previous[first] || is_rare_chain(chains, first) != rare_ones)
			continue;
		for (uint32_t block = first; block != NO_INDEX; block = chains->next[block])
			arrput(*order, ((struct laid_block){
					       block, chains->next[block], .is_rare = rare_ones,
					       .is_aligned = is_worth_aligning(chains, block) }));
	}
}

/* Without measurements, it does as the compiler did. */
static void keep_order(const struct graph *graph, struct layout *layout)
{
	arrsetlen(layout->order, graph->block_count);
	for (uint32_t b = 0; b < graph->block_count; b++) {
		const struct block *block = &graph->blocks[b];
		layout->next[b] = b + 1;
		layout->order[b] =
			(struct laid_block){ b, b + 1,
					     .is_aligned = block->vaddr % CODE_ALIGNMENT == 0 &&
							   block->loop_depth &&
							   !block->follows_call };
	}
}

static void follow_runs(const struct graph *graph, const float *runs, struct layout *layout)
{
	uint32_t count = graph->block_count;
	AUTO(free) uint32_t *other_end = xcalloc(count, sizeof(*other_end));
	AUTO(free) bool *has_previous = xcalloc(count, sizeof(bool));
	struct chains chains = { graph, runs, 0, layout->next, other_end, has_previous };
	for (uint32_t b = 0; b < count; b++) {
		layout->next[b] = NO_INDEX;
		other_end[b] = b;
		chains.rare_below = MAX(chains.rare_below, runs[block_arc(graph, b)] * RARE_SHARE);
	}
	for (uint32_t b = 1; b < count; b++)
		if (graph->blocks[b].follows_call)
			join(&chains, b - 1, b);
	join_by_edges(&chains);
	append_chains(&chains, false, &layout->order);
	append_chains(&chains, true, &layout->order);
	layout->order = unroll_loops(graph, runs, layout->order);
	FOR_EACH(laid, layout->order)
		layout->is_unrolled[laid->block] |= laid->round > 0;
}

struct layout layout_blocks(const struct graph *graph, const float *runs)
{
	struct layout layout = { .is_unrolled = xcalloc(graph->block_count, sizeof(bool)),
				 .next = xcalloc(graph->block_count, sizeof(*layout.next)) };
	if (runs)
		follow_runs(graph, runs, &layout);
	else
		keep_order(graph, &layout);
	return layout;
}

void layout_free(struct layout *layout)
{
	arrfree(layout->order);
	xfree(TAKE(layout->next));
	xfree(TAKE(layout->is_unrolled));
}
