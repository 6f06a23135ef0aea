#include "promote/closing.h"

#include "plan/frequency.h"
#include "promote/bindings.h"
#include "promote/refusals.h"

/* How much more it costs to close a call where the frame's slot is not looked up anyway. */
static const float LOOKUP_PRICE = 3;

const struct site *site_before(const struct graph *graph, uint32_t index)
{
	const struct block *block = &graph->blocks[index];
	if (!block->follows_call || block->is_landing_pad || block->is_label)
		return NULL;
	return &graph->sites[graph->edges[block[-1].first_edge].site];
}

bool follows_bound_leaf(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	return site && !writer->graph->blocks[index].is_side_entry &&
	       site_binding(writer->promotion, writer->index, site) == BOUND_TO_LEAF;
}

static bool finds_call_open(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	if (!site)
		return writer->graph->blocks[index].resume_edge != NO_INDEX;
	return !site_is_linked(writer->promotion, site) ||
	       writer->promotion->functions[site->callee].leaves_call_open;
}

static bool leaves_function(const struct graph *graph, const struct block *block)
{
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->kind == EDGE_CALL ? graph->sites[edge->site].is_tail
					    : edge->to == OUTSIDE)
			return true;
	}
	return false;
}

static bool leads_to_exit(const struct writer *writer, const bool *reaches_exit, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
		if (graph->edges[e].to != OUTSIDE && reaches_exit[graph->edges[e].to])
			return true;
	return leaves_function(graph, block) ||
	       (index + 1 < arrlenu(graph->blocks) && block[1].follows_call &&
		(!finds_call_open(writer, index + 1) || follows_bound_leaf(writer, index + 1)) &&
		reaches_exit[index + 1]);
}

/* The blocks from which the function can be left with no further chance to close a call. */
static bool *find_last_stretches(const struct writer *writer)
{
	uint32_t count = arrlenu(writer->graph->blocks);
	bool *reaches_exit = xcalloc(count, sizeof(bool));
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t b = count; b-- > 0;)
			if (!reaches_exit[b] && leads_to_exit(writer, reaches_exit, b))
				reaches_exit[b] = changed = true;
	}
	return reaches_exit;
}

static bool closes_in_loop(const struct writer *writer, uint32_t block)
{
	return writer->closings[block] == ON_RESUMING && writer->graph->blocks[block].loop_depth;
}

/* The blocks that come after such a closing, up to the first ones that are in no loop. */
static bool *find_followers(const struct writer *writer, const bool *reaches_exit,
			    uint32_t *pending)
{
	const struct graph *graph = writer->graph;
	bool *follows = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	while (arrlenu(pending)) {
		uint32_t index = arrpop(pending);
		const struct block *block = &graph->blocks[index];
		if (follows[index] || !reaches_exit[index])
			continue;
		follows[index] = true;
		if (!block->loop_depth)
			continue;
		for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
			if (graph->edges[e].to != OUTSIDE)
				arrput(pending, graph->edges[e].to);
		if (block != &arrlast(graph->blocks) && block[1].follows_call)
			arrput(pending, index + 1);
	}
	arrfree(pending);
	return follows;
}

static bool is_cheaper_after_loops(const struct writer *writer, const bool *follows)
{
	const struct graph *graph = writer->graph;
	AUTO(free) float *frequency = frequency_estimate(graph);
	float gain = 0;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
		const struct block *block = &graph->blocks[b];
		if (!follows[b])
			continue;
		if (block->loop_depth ? leaves_function(graph, block)
				      : writer->liveness->blocks[b].at_start & REGSET_FLAGS)
			return false;
		if (closes_in_loop(writer, b))
			gain += frequency[block->resume_edge];
		else if (!block->loop_depth)
			gain -= LOOKUP_PRICE * frequency[block_arc(graph, b)];
	}
	return gain > 0;
}

static void close_after_loops(struct writer *writer, const bool *reaches_exit)
{
	const struct graph *graph = writer->graph;
	uint32_t *in_loops = NULL;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		if (closes_in_loop(writer, b))
			arrput(in_loops, b);
	if (!in_loops)
		return;
	AUTO(free) bool *follows = find_followers(writer, reaches_exit, in_loops);
	if (!is_cheaper_after_loops(writer, follows))
		return;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		if (follows[b])
			writer->closings[b] =
				graph->blocks[b].loop_depth ? CLOSES_NOTHING : AT_START;
}

/* The outer call has to be back when the function is left, so only the last chance is taken. */
void find_closings(struct writer *writer)
{
	bool at_once = writer->promotion->closes_every_call || writer->graph->is_loose;
	AUTO(free) bool *reaches_exit = find_last_stretches(writer);
	for (uint32_t b = 0; b < arrlenu(writer->graph->blocks); b++)
		if ((reaches_exit[b] || at_once) && finds_call_open(writer, b))
			writer->closings[b] = ON_RESUMING;
	/*
	 * A frame whose stack has moved may find another context, and so may a hook, which changes
	 * trees. Only a resumption can bear that.
	 */
	if (!at_once && !writer->graph->uses_red_zone && !writer->graph->is_hook &&
	    !writer->promotion->request.program->checks_stack)
		close_after_loops(writer, reaches_exit);
}
