/*
 * Gives each edge a weight by rules of thumb, and lets flow from the entry settle along them.
 * Compilers put the likely arm of a branch next, and the unlikely code out of the way.
 */
#include "plan/frequency.h"

#include "plan/flow.h"

enum {
	ROUNDS = 8
};

static const float UNLIKELY = 0.002F;

static bool is_cold(const struct graph *graph, const struct block *block)
{
	const struct range *body = &graph->function->parts[0];
	if (block->exceptional || block->vaddr < body->start || block->vaddr >= body->end)
		return true;
	const struct edge *first = block->edge_count ? &graph->edges[block->first_edge] : NULL;
	return first && first->kind == EDGE_CALL && graph->sites[first->site].never_returns;
}

static float edge_weight(const struct graph *graph, const struct edge *edge)
{
	if (edge->to == OUTSIDE)
		return 0.5F;
	const struct block *from = &graph->blocks[edge->from];
	const struct block *to = &graph->blocks[edge->to];
	if (is_cold(graph, to))
		return UNLIKELY;
	if (to->loop_depth < from->loop_depth)
		return 0.1F;
	if (edge->kind != EDGE_JUMP || to->loop_depth > from->loop_depth)
		return 1;
	return to->vaddr <= from->vaddr && to->loop_depth ? 1 : 0.45F;
}

static float *edge_shares(const struct graph *graph)
{
	float *shares = xcalloc(arrlenu(graph->edges), sizeof(*shares));
	FOR_EACH(block, graph->blocks) {
		float *own = &shares[block->first_edge];
		float total = 0;
		for (uint32_t i = 0; i < block->edge_count; i++) {
			own[i] = edge_weight(graph, &graph->edges[block->first_edge + i]);
			total += own[i];
		}
		for (uint32_t i = 0; i < block->edge_count; i++)
			own[i] /= total;
	}
	return shares;
}

static float resume_frequency(const struct graph *graph, const float *arcs, uint32_t index)
{
	const struct block *block = &graph->blocks[index];
	if (block->follows_call && index > 0)
		return arcs[block_arc(graph, index - 1)];
	return block->is_label ? 1 : UNLIKELY;
}

static void set_edge(const struct graph *graph, float *arcs, uint32_t index, float frequency)
{
	uint32_t to = graph->edges[index].to;
	if (to != OUTSIDE)
		arcs[block_arc(graph, to)] += frequency - arcs[index];
	arcs[index] = frequency;
}

float *frequency_estimate(const struct graph *graph)
{
	float *arcs = xcalloc(arc_count(graph), sizeof(*arcs));
	AUTO(free) float *shares = edge_shares(graph);
	bool flows_back = true; /* More than in the round before. */
	set_edge(graph, arcs, 0, 1);
	for (int round = 0; round < ROUNDS && flows_back; round++) {
		flows_back = false;
		for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
			const struct block *block = &graph->blocks[b];
			if (block->resume_edge != NO_INDEX)
				set_edge(graph, arcs, block->resume_edge,
					 resume_frequency(graph, arcs, b));
			float frequency = arcs[block_arc(graph, b)];
			for (uint32_t i = 0; i < block->edge_count; i++) {
				uint32_t e = block->first_edge + i;
				float share = frequency * shares[e];
				flows_back |= graph->edges[e].to <= b && share != arcs[e];
				set_edge(graph, arcs, e, share);
			}
		}
	}
	return arcs;
}
