#include "promote/shared_jumps.h"

#include "promote/closing.h"
#include "promote/refusals.h"

/* Unlike setjmp, it comes back only by way of its return address on the stack. */
static bool returns_plainly(const struct promotion *promotion, const struct site *site)
{
	if (!site || !site_is_linked(promotion, site))
		return false;
	const struct graph *callee = &promotion->request.program->graphs[site->callee];
	return !callee->reads_return_address && !callee->switches_stacks;
}

static bool is_only_a_call(const struct block *block)
{
	return block->is_label && block->size == CALL_SIZE && !block->follows_call &&
	       !block->is_landing_pad && !block->is_side_entry;
}

bool block_shares_jump(const struct promotion *promotion, const struct graph *graph, uint32_t index)
{
	if (promotion->functions[graph->index].thrift == THRIFT_NONE || index < 2 ||
	    index >= graph->block_count || promotion->strategy->keeps_original_calls)
		return false;
	const struct block *block = &graph->blocks[index];
	const struct block_liveness *live = &promotion->liveness[graph->index].blocks[index];
	return block->size < JUMP_SIZE && !block->is_side_entry && is_only_a_call(&block[-1]) &&
	       returns_plainly(promotion, site_before(graph, index)) &&
	       !((live->at_start | live[-1].at_start) & (REG_BIT(REG_CALL_SCRATCH) | REGSET_FLAGS));
}

label write_shared_way_in(struct writer *writer, uint32_t index, label to_label, label to_return)
{
	const struct graph *graph = writer->graph;
	label start = label_new(writer->as);
	if (writer->function->call_styles[site_before(graph, index) - graph->sites] == CALL_IN_COPY)
		emit_jump(writer->as, to_return);
	label_bind(writer->as, start);
	emit_take_popped_address(writer->as, REG_CALL_SCRATCH,
				 original_label(writer, graph->blocks[index].vaddr), to_label);
	return start;
}
