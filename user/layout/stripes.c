#include "layout/stripes.h"

enum {
	MOST_STEPS = 64, /* Of the search. */
};

struct round {
	const struct block *blocks[MOST_TIGHT_INSNS];
	uint32_t block_count;
	uint32_t steps;
};

/* Extends the round through the block, until it is back at its first. No call is on the way. */
static bool close_round(const struct graph *graph, struct round *round, const struct block *block,
			uint32_t insn_count)
{
	insn_count += block->insn_count;
	if (insn_count > MOST_TIGHT_INSNS || block->edge_count > 2 || ++round->steps > MOST_STEPS)
		return false;
	round->blocks[round->block_count++] = block;
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
		if (graph->edges[e].to == OUTSIDE)
			continue;
		const struct block *next = &graph->blocks[graph->edges[e].to];
		if (next == round->blocks[0] ||
		    (next != block && next->loop_depth == block->loop_depth &&
		     close_round(graph, round, next, insn_count)))
			return true;
	}
	round->block_count--;
	return false;
}

/* What the instruction adds to its destination, if that is a constant; otherwise 0. */
static int64_t step_of(const struct insn *insn)
{
	if (insn->destination >= REG_IP || insn->destination == REG_SP)
		return 0;
	if (insn->action == ACTION_ADDRESS)
		return insn->operand.base == insn->destination && insn->operand.index == REG_NONE
			       ? insn->operand.displacement
			       : 0;
	bool is_sum = insn->action == ACTION_ADD || insn->action == ACTION_SUBTRACT;
	return is_sum && insn->source == IN_IMMEDIATE ? insn->immediate : 0;
}

struct stride stride_around(const struct graph *graph, uint32_t block)
{
	struct round round = { 0 };
	if (!graph->blocks[block].loop_depth ||
	    !close_round(graph, &round, &graph->blocks[block], 0))
		return (struct stride){ REG_NONE, 0 };
	int64_t steps[REG_IP] = { 0 };
	regset written = 0, rewritten = 0;
	for (uint32_t b = 0; b < round.block_count; b++) {
		for (uint32_t i = 0; i < round.blocks[b]->insn_count; i++) {
			const struct insn *insn = &graph->insns[round.blocks[b]->first_insn + i];
			if (step_of(insn))
				steps[insn->destination] = step_of(insn);
			rewritten |= written & insn->writes;
			written |= insn->writes;
		}
	}
	struct stride best = { REG_NONE, MOST_STRIDE_SHIFT + 1 };
	for (enum reg reg = 0; reg < REG_IP; reg++)
		if (steps[reg] && !(rewritten & REG_BIT(reg)) &&
		    __builtin_ctzll(steps[reg]) < best.shift)
			best = (struct stride){ reg, __builtin_ctzll(steps[reg]) };
	return best;
}
