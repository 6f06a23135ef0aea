#include "promote/calls.h"

#include "promote/refusals.h"

static const struct insn *insn_of(const struct writer *writer, const struct site *site)
{
	return block_last_insn(writer->graph, &writer->graph->blocks[site->block]);
}

static int32_t site_index(const struct writer *writer, const struct site *site)
{
	return (int32_t)(site - writer->graph->sites);
}

static regset live_at(const struct writer *writer, const struct site *site)
{
	return (writer->liveness->blocks[site->block].at_end | insn_of(writer, site)->reads) &
	       REGSET_GENERAL;
}

static void follow_link(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	int32_t link = (int32_t)writer->link_count++;
	label missing = label_new(as), done = label_new(as);
	struct scratch scratch = scratch_choose(writer, 1, live_at(writer, site), 0);
	enum reg own = scratch.first;
	enum reg reg = site_passes_r11(writer->promotion, writer->index, site) ? REG_11 : own;
	scratch_take(writer, &scratch, false);
	load_context(writer, own);
	emit(as, OP_LOAD, reg, at_offset(own, -8 * (link + 1)));
	emit(as, OP_TEST, reg, in_register(reg));
	emit_branch(as, IF_EQUAL, missing);
	writer->is_cached = false;

	struct detour detour = detour_begin(writer, missing);
	writer->now.is_inside = false;
	push_constant(writer, link);
	push_constant(writer, site_index(writer, site));
	push_distance(writer, function_label(site->callee, LABEL_DESCRIPTOR), 0);
	call_routine(writer, ROUTINE_LINK);
	emit(as, OP_LOAD, reg, in_gs(AREA_CONTEXT));
	emit_jump(as, done);
	detour_end(writer, detour);

	emit(as, OP_STORE, reg, in_gs(AREA_CONTEXT));
	label_bind(as, done);
	note_outside(writer);
	scratch_release(writer, &scratch);
}

static void open_call(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	struct scratch scratch = scratch_choose(writer, 2, live_at(writer, site), 0);
	scratch_take(writer, &scratch, false);
	load_context(writer, scratch.first);
	emit(as, OP_LOAD, scratch.first, at_offset(scratch.first, CONTEXT_CALL));
	emit(as, OP_ADDRESS, scratch.first,
	     at_offset(scratch.first, (int32_t)CALL_WORD(0, site_index(writer, site))));
	emit(as, OP_LOAD, scratch.second, in_gs(AREA_THREAD));
	emit(as, OP_STORE, scratch.first, at_offset(scratch.second, THREAD_OPEN_CALL));
	writer->is_cached = false;
	scratch_release(writer, &scratch);
}

static void record_tail_call(struct writer *writer, const struct site *site)
{
	push_constant(writer, (int32_t)CALL_WORD(0, site_index(writer, site)) | CALL_IS_TAIL);
	call_routine(writer, ROUTINE_TAIL_CALL);
}

/* A direct call to a function on uprobes is recorded alike, so that its arrival closes it. */
static void open_tail_call(struct writer *writer, const struct site *site)
{
	bool is_import = site->kind == SITE_IMPORT;
	uint64_t target = is_import ? site->got_vaddr : site->target;
	move_stack_to(writer, site->is_tail ? 0 : 8);
	push_distance(writer, original_label(writer, target), 2);
	push_constant(writer, is_import);
	record_tail_call(writer, site);
	move_stack_to(writer, 0);
}

void write_indirect_tail_call(struct writer *writer, const struct site *site,
			      const struct scratch *scratch)
{
	/* Where the routine's second argument will be, and will stay after its return. */
	const int32_t target = -16;
	emit(writer->as, OP_STORE, scratch->first,
	     at_offset(REG_SP, writer->now.stack_depth + target));
	scratch_release(writer, scratch);
	if (!writer->only_marks) {
		push_constant(writer, 0);
		move_stack_to(writer, -target);
		record_tail_call(writer, site);
	}
	emit_jump_to(writer->as, at_offset(REG_SP, target));
}

/* For an instruction that is not indirect. */
static label destination_of(const struct writer *writer, const struct site *site)
{
	if (site_is_linked(writer->promotion, site))
		return function_label(site->callee,
				      site_passes_r11(writer->promotion, writer->index, site)
					      ? LABEL_QUICK_ENTRY
					      : LABEL_INNER_ENTRY);
	return original_label(writer, site->target);
}

static void jump_to_callee(struct writer *writer, const struct site *site)
{
	const struct insn *insn = insn_of(writer, site);
	if (insn_is_indirect(insn))
		emit_jump_to(writer->as, operand_of(writer, insn));
	else
		emit_far_jump(writer->as, destination_of(writer, site));
}

static void push_return_address(struct writer *writer, const struct site *site, uint64_t vaddr)
{
	struct scratch scratch = scratch_choose(writer, 1, live_at(writer, site), 0);
	scratch_take(writer, &scratch, false);
	emit(writer->as, OP_ADDRESS, scratch.first, at_label(original_label(writer, vaddr)));
	push_register(writer, scratch.first);
	scratch_restore(writer, &scratch);
}

static void bounce(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	const struct insn *insn = insn_of(writer, site);
	uint64_t end = insn->vaddr + insn->size;
	switch ((enum bounce)writer->function->bounces[site_index(writer, site)]) {
	case BOUNCE_IN_PLACE:
		emit_far_jump(as, original_label(writer, insn_is_indirect(insn) ? insn->vaddr
										: end - CALL_SIZE));
		break;
	case BOUNCE_BY_R11:
		if (insn_is_indirect(insn))
			emit(as, OP_LOAD, REG_11, operand_of(writer, insn));
		else
			emit(as, OP_ADDRESS, REG_11, at_label(destination_of(writer, site)));
		emit_far_jump(as, original_label(writer, end - CALL_R11_SIZE));
		break;
	case BOUNCE_NONE:
		push_return_address(writer, site, end);
		jump_to_callee(writer, site);
		writer->now.stack_depth = 0;
		break;
	case BOUNCE_NEEDLESS:
		emit_call(as, destination_of(writer, site));
		break;
	}
}

void write_call(struct writer *writer, const struct site *site)
{
	if (writer->only_marks)
		writer->is_cached = false;
	else if (site_is_linked(writer->promotion, site))
		follow_link(writer, site);
	else if (site->is_tail || site->kind == SITE_DIRECT)
		open_tail_call(writer, site);
	else
		open_call(writer, site);
	writer->now.is_own = true;
	note_outside(writer);
	if (site->is_tail)
		jump_to_callee(writer, site);
	else
		bounce(writer, site);
}
