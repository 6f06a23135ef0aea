#include "promote/frames.h"

#include "arch/x86_64/machine.h"
#include "promote/calls.h"
#include "promote/closing.h"
#include "promote/entries.h"
#include "promote/growth.h"
#include "promote/refusals.h"
#include "promote/shared_jumps.h"
#include "promote/slots.h"

static bool makes_calls(const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (!site->is_tail)
			return true;
	return false;
}

static bool needs_slot(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	return writer->graph->blocks[index].resume_edge != NO_INDEX &&
	       (writer->closings[index] == ON_RESUMING || !site ||
		!site_calls_leaf(writer->promotion, writer->index, site));
}

void plan_frame(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	if (!makes_calls(graph))
		return;
	if (writer->function->must_close_calls)
		find_closings(writer);
	for (uint32_t b = 0; b < arrlenu(graph->blocks) && writer->need != NEEDS_OUTER_CALL; b++)
		if (writer->closings[b] || needs_slot(writer, b))
			writer->need = writer->closings[b] ? NEEDS_OUTER_CALL : NEEDS_CONTEXT;
}

void write_suspension(struct writer *writer, const struct site *site)
{
	uint32_t insn = block_last_index(&writer->graph->blocks[site->block]);
	if (writer->graph->is_loose && writer->need)
		save_loose_frame(writer, insn);
	write_before_growth(writer, site->block);
}

void write_leaving_leaf(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	emit_set_context(as, writer->context_reg);
	writer->is_cached = false;
	note_position(writer);
	emit_depth(as, writer->context_reg,
		   frame_at(writer, block_last_index(&writer->graph->blocks[site->block])));
	emit_routine(as, ROUTINE_LEAVE_LEAF, DISTANCE_TO(label_imported(as, SYMBOL_CODE_START, 0)),
		     DISTANCE_TO(label_imported(as, SYMBOL_CODE_END, 0)),
		     REGISTER(writer->context_reg));
}

/*
 * A function has one context on a chain of calls. So if no stack was switched, and the thread's
 * context or its parent is one of this function, that is the frame's. A callee that was itself
 * resumed after a switch has seen to the thread's context. The way in by a shared jump takes the
 * register that would tell.
 */
static bool can_guess_context(const struct writer *writer, const struct site *site)
{
	if (!site || writer->graph->is_transparent ||
	    block_shares_jump(writer->promotion, writer->graph, site->block + 1))
		return false;
	return site->is_plain_import ||
	       (site_is_linked(writer->promotion, site) && site->callee != writer->index &&
		writer->promotion->functions[site->callee].hands_context_back);
}

static void guess_context(struct writer *writer, uint32_t insn, const struct scratch *scratch,
			  bool is_parent)
{
	struct assembler *as = writer->as;
	uint32_t function_id = writer->function->shape.function_id;
	label other = label_new(as), done = label_new(as);
	if (is_parent)
		emit_return_to_parent(as, scratch->first, function_id, other);
	else
		emit_check_context(as, scratch->first, function_id, other);
	label_bind(as, done);
	struct detour detour = detour_begin(writer, other);
	restore_frame(writer, insn, scratch);
	emit_jump(as, done);
	detour_end(writer, detour);
}

/* The frame goes on at another address, and its context is still the thread's. */
static void move_frame(struct writer *writer, uint32_t insn)
{
	struct scratch scratch = scratch_choose(writer, 1, writer->live[insn], 0);
	scratch_take(writer, &scratch, false);
	guess_context(writer, insn, &scratch, false);
	scratch_release(writer, &scratch);
	load_and_save_frame(writer, insn);
}

static void find_context(struct writer *writer, uint32_t block, bool closes_call)
{
	uint32_t insn = writer->graph->blocks[block].first_insn;
	const struct site *site = site_before(writer->graph, block);
	struct scratch scratch = scratch_choose(writer, closes_call ? 2 : 1, writer->live[insn], 0);
	writer->is_cached = false;
	scratch_take_with_flags(writer, &scratch, insn);
	if (!closes_call && can_guess_context(writer, site))
		guess_context(writer, insn, &scratch, !site->is_plain_import);
	else
		restore_frame(writer, insn, &scratch);
	writer->is_cached = scratch.first == writer->context_reg;
	scratch_release(writer, &scratch);
}

static void resume_frame(struct writer *writer, uint32_t block)
{
	if (writer->need != NEEDS_NOTHING && needs_slot(writer, block))
		find_context(writer, block, writer->closings[block] == ON_RESUMING);
}

/* Where a call returns as well, the jump shows by its record. Returns where the ways join. */
static label part_from_return(struct writer *writer, uint32_t block)
{
	uint32_t insn = writer->graph->blocks[block].first_insn;
	label returned = label_new(writer->as), joined = label_new(writer->as);
	struct scratch scratch = entry_scratch(writer, insn);
	scratch_take_with_flags(writer, &scratch, insn);
	emit_unless_jumped_to(writer->as, &scratch, returned);
	struct detour detour = detour_begin(writer, returned);
	scratch_release(writer, &scratch);
	resume_frame(writer, block);
	emit_jump(writer->as, joined);
	detour_end(writer, detour);
	scratch_release(writer, &scratch);
	return joined;
}

static void resume_at_side_entry(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	label joined = block->follows_call ? part_from_return(writer, index) : NO_INDEX;
	write_side_entry(writer, block->first_insn);
	if (joined == NO_INDEX)
		return;
	label_bind(writer->as, joined);
	writer->is_cached = false;
	note_position(writer);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	write_after_growth(writer, block);
	if (block_follows_growth(writer->graph, &writer->graph->blocks[block])) {
		move_frame(writer, writer->graph->blocks[block].first_insn);
	} else if (writer->graph->blocks[block].is_side_entry) {
		resume_at_side_entry(writer, block);
	} else {
		resume_frame(writer, block);
	}
	if (block_checks_return(writer->graph, &writer->graph->blocks[block]))
		write_popped_address(writer, &writer->graph->blocks[block]);
}

void write_closing(struct writer *writer, uint32_t block)
{
	writer->is_cached = false;
	note_inside(writer, writer->graph->blocks[block].first_insn, false);
	find_context(writer, block, true);
}
