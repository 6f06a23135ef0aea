#include "layout/unroll.h"

#include "layout/stripes.h"
#include "plan/flow.h"

#include <sys/param.h>

static const float LEAST_CHANCE = 0.6F; /* Of going round once more. */
static const float LEAST_SHARE = 0.02F; /* Of the runs of the function's busiest block. */

struct loop {
	uint32_t block_count;
	uint32_t insn_count;
};

/* Given that the first block runs. */
static float chance_of_step(const struct graph *graph, const float *runs, uint32_t from,
			    uint32_t to)
{
	const struct block *block = &graph->blocks[from];
	float steps = 0;
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
		steps +=
			graph->edges[e].to == to && graph->edges[e].kind != EDGE_CASE ? runs[e] : 0;
	return steps / MAX(runs[block_arc(graph, from)], 1);
}

/* The one whose blocks follow each other in the order, from the first; or none. */
static struct loop loop_from(const struct graph *graph, const float *runs,
			     const struct laid_block *first)
{
	struct loop loop = { 0 };
	float chance = 1;
	for (const struct laid_block *last = first; chance >= LEAST_CHANCE; last++) {
		const struct block *block = &graph->blocks[last->block];
		loop = (struct loop){ loop.block_count + 1, loop.insn_count + block->insn_count };
		if (block->resume_edge != NO_INDEX || loop.insn_count > MOST_TIGHT_INSNS)
			break;
		if (chance * chance_of_step(graph, runs, last->block, first->block) >= LEAST_CHANCE)
			return loop;
		chance *= last->next == NO_INDEX
				  ? 0
				  : chance_of_step(graph, runs, last->block, last->next);
	}
	return (struct loop){ 0 };
}

static void append_rounds(struct laid_block **order, const struct laid_block *first,
			  struct loop loop)
{
	for (uint8_t round = 0; round < STRIPES; round++) {
		for (uint32_t i = 0; i < loop.block_count; i++) {
			struct laid_block laid = first[i];
			laid.round = round;
			laid.is_aligned &= !round;
			arrput(*order, laid);
		}
		if (round + 1 < STRIPES)
			arrlast(*order).next = first->block;
	}
}

struct laid_block *unroll_loops(const struct graph *graph, const float *runs,
				struct laid_block *order)
{
	struct laid_block *unrolled = NULL;
	uint32_t room = MOST_UNROLLED_INSNS;
	float least_runs = 0;
	FOR_EACH(laid, order)
		least_runs = MAX(least_runs, runs[block_arc(graph, laid->block)] * LEAST_SHARE);
	for (size_t i = 0; i < arrlenu(order);) {
		struct loop loop = loop_from(graph, runs, &order[i]);
		if (!loop.block_count || loop.insn_count > room ||
		    runs[block_arc(graph, order[i].block)] < least_runs) {
			arrput(unrolled, order[i++]);
			continue;
		}
		append_rounds(&unrolled, &order[i], loop);
		room -= loop.insn_count;
		i += loop.block_count;
	}
	arrfree(order);
	return unrolled;
}
