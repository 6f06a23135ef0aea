/* Notes what the analyses of a whole program need to know about a graph's instructions. */
#include "cfg/listing.h"

/* `block->writes` has what the instructions so far have written. */
static void note_saving(struct graph *graph, const struct block *block, enum reg reg)
{
	graph->saves |= REG_BIT(reg);
	graph->saves_everything |= block == graph->blocks && reg == REG_CALL_SCRATCH &&
				   !(block->writes & REG_BIT(reg));
}

static void survey_block(struct graph *graph, struct block *block)
{
	regset popped = 0; /* In a row. */
	for (uint32_t i = 0; i < block->insn_count; i++) {
		const struct insn *insn = &graph->insns[block->first_insn + i];
		block->reads |= insn->reads & ~block->writes;
		block->writes |= insn->writes;
		popped = insn->sp_change == 8 ? popped | insn->writes : 0;
		graph->pops |= popped;
		graph->preserves_most |= (popped & REGSET_PRESERVED_MOST) == REGSET_PRESERVED_MOST;
		if (insn->source < REG_IP &&
		    (insn->action == ACTION_PUSH || insn->destination == IN_OPERAND))
			note_saving(graph, block, insn->source);
		graph->uses_gs |= insn->uses_gs;
		graph->is_immovable |= insn->immovable;
	}
	graph->writes |= block->writes;
	graph->jumps_indirectly |= block_jumps_indirectly(graph, block);
	graph->is_resumed_from_afar |= block->is_landing_pad || block->is_label;
}

/* GNAT loads the chain in a block of its own, if a pointer turns out to lead to a descriptor. */
static void follow_static_chain(struct graph *graph)
{
	AUTO(free) bool *is_reached = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	AUTO(arrfree) uint32_t *pending = NULL;
	FOR_EACH(block, graph->blocks)
		if (block->writes & REG_BIT(REG_STATIC_CHAIN))
			arrput(pending, block - graph->blocks);
	while (arrlenu(pending)) {
		uint32_t index = arrpop(pending);
		const struct block *block = &graph->blocks[index];
		if (is_reached[index])
			continue;
		is_reached[index] = true;
		for (uint32_t i = 0; i < block->edge_count; i++)
			if (graph->edges[block->first_edge + i].to != OUTSIDE)
				arrput(pending, graph->edges[block->first_edge + i].to);
	}
	FOR_EACH(site, graph->sites)
		site->may_pass_chain |= site->kind == SITE_INDIRECT && is_reached[site->block];
}

static void survey_site(struct graph *graph, struct site *site)
{
	const struct block *block = &graph->blocks[site->block];
	site->may_pass_chain = block->writes & REG_BIT(REG_STATIC_CHAIN);
	const struct insn *call = block_last_insn(graph, block);
	site->end = call->vaddr + call->size;
	site->size = call->size;
	graph->calls_off_sp |= graph->frames[block_last_index(block)].reg != REG_SP;
	if (site->kind != SITE_INDIRECT)
		return;
	site->may_be_tls_call = insn_may_call_tls_descriptor(call);
	for (uint32_t i = 1; !call->operand.in_memory && i < block->insn_count; i++)
		graph->has_far_call |= insn_loads_far_address(call - i, call->operand.base);
}

void graph_survey(struct graph *graph)
{
	FOR_EACH(block, graph->blocks)
		survey_block(graph, block);
	FOR_EACH(site, graph->sites)
		survey_site(graph, site);
	if (graph->writes & REG_BIT(REG_STATIC_CHAIN))
		follow_static_chain(graph);
}
