#include "promote/growth.h"

#include "arch/x86_64/machine.h"

/* Whether the block's call is the one that a failed check of the stack leads to. */
static bool moves_stack(const struct graph *graph, uint32_t block)
{
	return graph->checks_stack && graph->edges[graph->blocks[0].first_edge + 1].to == block;
}

static void note_growth(struct writer *writer, uint32_t insn, bool has_grown)
{
	struct scratch scratch = scratch_choose(writer, 1, writer->live[insn], 0);
	writer->is_cached = false;
	note_position(writer);
	scratch_take_with_flags(writer, &scratch, insn);
	emit_load_target(writer->as, scratch.first, &writer->graph->insns[STACK_CHECK]);
	emit_routine(writer->as, ROUTINE_GROW_STACK, REGISTER(scratch.first), CONSTANT(has_grown),
		     CONSTANT(0));
	scratch_release(writer, &scratch);
}

void write_before_growth(struct writer *writer, uint32_t block)
{
	if (moves_stack(writer->graph, block) && !writer->function->is_leaf)
		note_growth(writer, block_last_index(&writer->graph->blocks[block]), false);
}

void write_after_growth(struct writer *writer, uint32_t block)
{
	if (writer->graph->blocks[block].follows_call && moves_stack(writer->graph, block - 1))
		note_growth(writer, writer->graph->blocks[block].first_insn, true);
}
