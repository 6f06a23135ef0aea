#include "promote/tail_links.h"

#include "arch/x86_64/tail_link.h"

#include <sys/param.h>

static const struct insn *jump_of(const struct writer *writer, const struct site *site)
{
	return block_last_insn(writer->graph, &writer->graph->blocks[site->block]);
}

static regset live_at(const struct writer *writer, const struct site *site)
{
	return writer->liveness->blocks[site->block].at_end | jump_of(writer, site)->reads;
}

bool site_has_tail_links(const struct writer *writer, const struct site *site)
{
	return site->is_tail && site->kind == SITE_INDIRECT &&
	       writer->graph->blocks[site->block].edge_count == 1 &&
	       insn_is_indirect(jump_of(writer, site)) && !writer->strategy->keeps_original_calls &&
	       !(live_at(writer, site) & (REG_BIT(REG_CALL_SCRATCH) | REGSET_FLAGS));
}

static void jump_to_callee(struct writer *writer, const struct tail_jump *jump)
{
	bool is_held = jump->scratch.saved & REG_BIT(jump->scratch.first);
	emit_load_tail_code(writer->as, jump);
	if (is_held)
		emit_hold_target(writer->as, jump->scratch.first);
	scratch_release(writer, &jump->scratch);
	writer->now.is_own = true;
	note_position(writer);
	if (is_held)
		emit_jump_to_held_target(writer->as);
	else
		emit_jump_to_register(writer->as, jump->scratch.first);
}

struct detour write_tail_link(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	const struct insn *insn = jump_of(writer, site);
	struct tail_jump jump = {
		insn,
		scratch_choose(writer, 2, live_at(writer, site),
			       REG_BIT(REG_CALL_SCRATCH) | (insn->reads & REGSET_GENERAL)),
		site - writer->graph->sites,
		original_label(writer, writer->promotion->own_code.start),
		label_imported(as, SYMBOL_CODE_START, 0),
		.again = label_new(as),
		.missing = label_new(as),
	};
	load_context(writer, REG_CALL_SCRATCH);
	writer->is_cached = false;
	note_position(writer);
	scratch_take(writer, &jump.scratch, true);
	uint16_t stack_depth = as->stack_depth;
	emit_follow_tail_link(as, &jump);
	note_outside(writer);
	jump_to_callee(writer, &jump);

	as->stack_depth = stack_depth;
	writer->now.is_inside = true;
	struct detour detour = detour_begin(writer, jump.missing);
	emit_try_other_place(as, &jump);
	scratch_release(writer, &jump.scratch);
	detour.stack_depth = 0;
	return detour;
}

void write_wish_for_link(struct writer *writer, const struct scratch *scratch)
{
	const struct image *image = writer->promotion->request.program->image;
	FOR_EACH(segment, image->segments)
		if (range_holds(segment->memory, writer->graph->function->entry)) {
			emit_wish_for_link(
				writer->as, scratch, segment->memory.start,
				MIN(segment->memory.end - segment->memory.start, INT32_MAX));
			return;
		}
}
