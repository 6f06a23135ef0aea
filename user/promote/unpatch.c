/*
 * A block can be unpatched once it has run to its end, provided that each of its edges that is yet
 * to be taken can be led to its mark in the copy: by changing the distance of a branch, or by a
 * landing in the block that it alone leads to. Where landings find no room, code goes back to the
 * copy, in ever wider circles.
 */
#include "promote/unpatch.h"

#include "plan/reach.h"
#include "promote/landings.h"

#include <string.h>

/* How far around a landing that finds no room the code goes back to the copy, in each attempt. */
static const uint64_t RADII[] = { 4, 16, 64, 256, 1024, 1 << 16 };

bool edge_can_be_redirected(const struct graph *graph, uint32_t index)
{
	const struct edge *edge = &graph->edges[index];
	if (edge->from == OUTSIDE)
		return false;
	const struct block *from = &graph->blocks[edge->from];
	enum flow flow = block_last_insn(graph, from)->flow;
	return flow == FLOW_JUMP || (flow == FLOW_BRANCH && index != from->first_edge);
}

/* It would run into bytes that are not its own, or could jump to a block that has no landing. */
static bool must_stay_in_copy(const struct graph *graph, const struct block *block,
			      bool has_orphans)
{
	const struct insn *last = block_last_insn(graph, block);
	enum flow flow = last->flow;
	if (last->is_thunk) /* A thread in its middle could not be moved. */
		return true;
	if (flow == FLOW_INDIRECT_JUMP)
		return has_orphans;
	/* By way of a retpoline, or past a lock prefix. */
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
		if (graph->edges[e].kind == EDGE_GOTO ||
		    (graph->edges[e].kind == EDGE_JUMP &&
		     graph->blocks[graph->edges[e].to].vaddr != last->target))
			return true;
	return (flow == FLOW_NEXT || flow == FLOW_BRANCH) &&
	       graph->edges[block->first_edge].to == OUTSIDE;
}

/* For each block, the ways in that would come to its original address. */
static uint32_t *count_fixed_in_edges(const struct graph *graph, const bool *is_unpatched,
				      bool *has_orphans)
{
	uint32_t *in_edges = xcalloc(arrlenu(graph->blocks), sizeof(*in_edges));
	AUTO(free) bool *has_in_edge = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	FOR_EACH(edge, graph->edges) {
		if (edge->to == OUTSIDE)
			continue;
		has_in_edge[edge->to] = true;
		in_edges[edge->to] += edge->from == OUTSIDE ||
				      (is_unpatched[edge->from] &&
				       !edge_can_be_redirected(graph, edge - graph->edges));
	}
	*has_orphans = memchr(has_in_edge, false, arrlenu(graph->blocks));
	return in_edges;
}

/* An edge that is yet to be taken needs a way to its mark that no other edge shares. */
static void choose_unpatched_blocks(const struct graph *graph, struct promoted_function *function)
{
	const bool *is_taken = function->reached_arcs;
	const bool *is_complete = is_taken + block_arc(graph, 0);
	bool has_orphans;
	AUTO(free) uint32_t *in_edges = count_fixed_in_edges(graph, is_complete, &has_orphans);
	FOR_EACH(block, graph->blocks) {
		bool is_unpatched = is_complete[block - graph->blocks] &&
				    !must_stay_in_copy(graph, block, has_orphans);
		for (uint32_t e = block->first_edge;
		     is_unpatched && e < block->first_edge + block->edge_count; e++) {
			uint32_t to = graph->edges[e].to;
			if (to != OUTSIDE && block->edge_count > 1 && !is_taken[e] &&
			    !edge_can_be_redirected(graph, e))
				is_unpatched = !is_complete[to] && in_edges[to] == 1;
		}
		function->is_unpatched[block - graph->blocks] = is_unpatched;
	}
}

static bool read_marks(struct promotion *promotion, uint32_t index, const uint8_t *marks)
{
	struct promoted_function *function = &promotion->functions[index];
	const struct counter *counters = promotion->request.counter_plans[index].counters;
	AUTO(free) uint64_t *readings = xcalloc(arrlenu(counters), sizeof(*readings));
	uint32_t seen = 0;
	for (size_t i = 0; i < arrlenu(counters); i++) {
		readings[i] = marks[function->first_mark + i] != 0;
		seen += readings[i];
	}
	if (seen <= function->marks_seen)
		return false;
	const struct graph *graph = program_graph(promotion->request.program, index, WITH_INSNS);
	struct reach reach = reach_solve(graph, counters, readings, NULL, true);
	free(function->reached_arcs);
	function->reached_arcs = TAKE(reach.arcs);
	function->marks_seen = seen;
	reach_free(&reach);
	if (!function->is_unpatched)
		function->is_unpatched = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	return true;
}

static void divert_around(struct promotion *promotion, uint64_t centre, uint64_t radius)
{
	const struct program *program = promotion->request.program;
	for (uint64_t vaddr = centre > radius ? centre - radius : 0; vaddr <= centre + radius;
	     vaddr++) {
		uint32_t function_index = program_graph_at(program, vaddr);
		bool *is_unpatched = function_index == NO_INDEX
					     ? NULL
					     : promotion->functions[function_index].is_unpatched;
		uint32_t block = is_unpatched
					 ? graph_block_at(program_graph(program, function_index,
									WITH_BLOCKS),
							  vaddr)
					 : NO_INDEX;
		if (block != NO_INDEX)
			is_unpatched[block] = false;
	}
}

/* With everything back in the copy there is room, as there was at first. */
static void make_room(struct promotion *promotion, size_t attempt)
{
	const struct graph *graphs = promotion->request.program->graphs;
	FOR_EACH(landing, promotion->landings)
		if (landing->is_stuck && attempt < COUNT_OF(RADII))
			divert_around(promotion, landing->vaddr, RADII[attempt]);
	for (size_t i = 0; attempt >= COUNT_OF(RADII) && i < arrlenu(graphs); i++)
		if (promotion->functions[i].is_unpatched)
			memset(promotion->functions[i].is_unpatched, false, graphs[i].block_count);
}

bool promotion_retire_marks(struct promotion *promotion, const uint8_t *marks)
{
	const struct graph *graphs = promotion->request.program->graphs;
	bool has_news = false;
	for (uint32_t i = 0; i < arrlenu(graphs); i++)
		has_news |= promotion->is_promoted[i] && read_marks(promotion, i, marks);
	if (!has_news)
		return false;
	for (uint32_t i = 0; i < arrlenu(graphs); i++)
		if (promotion->functions[i].is_unpatched)
			choose_unpatched_blocks(
				program_graph(promotion->request.program, i, WITH_INSNS),
				&promotion->functions[i]);
	for (size_t attempt = 0; !landings_place(promotion); attempt++)
		make_room(promotion, attempt);
	promotion->version++;
	return true;
}
