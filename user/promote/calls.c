/*
 * A call has two steps. First the caller says who is calling: it follows a link to the callee's
 * context if the callee is known and promoted, and otherwise leaves an open call for the callee to
 * find. Then it transfers control, in the style that landings.c found room for. A bound import
 * (bindings.h) has both ways.
 */
#include "promote/calls.h"

#include "arch/x86_64/machine.h"
#include "promote/bindings.h"
#include "promote/counters.h"
#include "promote/frames.h"
#include "promote/refusals.h"
#include "promote/tail_links.h"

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

/* It makes the callee's context the thread's. */
static void ask_for_link(struct writer *writer, const struct site *site, uint32_t link)
{
	emit_routine(writer->as, ROUTINE_LINK,
		     DISTANCE_TO(callee_label(writer, site, LABEL_DESCRIPTOR)),
		     CONSTANT(site_index(writer, site)), CONSTANT(link));
}

/* The runtime finds the record, for a leaf that has to show its caller; see runtime_leave_leaf. */
static void follow_link_to_leaf(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	uint32_t link = writer->link_of[site_index(writer, site)];
	label missing = label_new(as), done = label_new(as);
	enum reg own = writer->is_cached ? writer->context_reg : REG_CALL_SCRATCH;
	load_context(writer, own);
	emit_follow_link(as, REG_CALL_SCRATCH, own, link, missing);
	writer->is_cached = false;

	struct detour detour = detour_begin(writer, label_new(as));
	emit_distance(as, original_label(writer, site->end), 0);
	label_bind(as, missing);
	writer->now.is_inside = false;
	emit_load_context(as, REG_CALL_SCRATCH);
	ask_for_link(writer, site, link);
	emit_swap_context(as, REG_CALL_SCRATCH);
	emit_jump(as, done);
	detour_end(writer, detour);
	label_bind(as, done);
}

/* It goes on to `then`, with the callee's context in the register. */
static void write_missing_link(struct writer *writer, const struct site *site, label missing,
			       enum reg reg, label then)
{
	struct detour detour = detour_begin(writer, missing);
	writer->now.is_inside = false;
	ask_for_link(writer, site, writer->link_of[site_index(writer, site)]);
	emit_load_context(writer->as, reg);
	emit_far_jump(writer->as, then);
	detour_end(writer, detour);
}

static void follow_link(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	uint32_t link = writer->link_of[site_index(writer, site)];
	label missing = label_new(as), done = label_new(as);
	struct scratch scratch = scratch_choose(writer, 1, live_at(writer, site), 0);
	enum reg own = scratch.first;
	bool is_passed = site->kind == SITE_IMPORT ||
			 site_passes_context(writer->promotion, writer->index, site);
	enum reg reg = is_passed ? REG_CALL_SCRATCH : own;
	scratch_take(writer, &scratch, false);
	load_context(writer, own);
	emit_follow_link(as, reg, own, link, missing);
	writer->is_cached = false;

	write_missing_link(writer, site, missing, reg, done);
	if (!is_passed)
		emit_set_context(as, reg);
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
	emit_open_call(as, &scratch, site_index(writer, site));
	writer->is_cached = false;
	scratch_release(writer, &scratch);
}

/* Its target is held, unless it branches to a retpoline. */
static bool is_through_pointer(const struct writer *writer, const struct site *site)
{
	return site->is_tail && site->kind == SITE_INDIRECT &&
	       insn_of(writer, site)->flow != FLOW_BRANCH;
}

/* A callee knows a call for its own by its entry, wherever it is entered. */
static label tail_call_target(const struct writer *writer, const struct site *site)
{
	const struct program *program = writer->promotion->request.program;
	uint32_t callee = site_enters_middle_of(program, writer->graph, site);
	if (callee != NO_INDEX)
		return original_label(writer, program->graphs[callee].function->entry);
	return original_label(writer, site->target);
}

/* Where an entry of the GOT leads until the dynamic linker has bound it; or NO_INDEX. */
static label unbound_target(const struct writer *writer, const struct site *site)
{
	const struct image *image = writer->promotion->request.program->image;
	const uint8_t *bytes = image_bytes(image, site->got_vaddr, sizeof(uint64_t));
	uint64_t vaddr = 0;
	if (bytes)
		memcpy(&vaddr, bytes, sizeof(vaddr));
	return vaddr ? original_label(writer, vaddr) : NO_INDEX;
}

static void load_held_target(struct writer *writer, const struct site *site,
			     const struct scratch *scratch)
{
	emit_load_held_target(writer->as, scratch->first);
	if (site_has_tail_links(writer, site))
		write_wish_for_link(writer, scratch);
}

static void open_tail_call(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	struct scratch scratch = scratch_choose(writer, 2, live_at(writer, site), 0);
	scratch_take(writer, &scratch, false);
	writer->is_cached = false;
	if (is_through_pointer(writer, site))
		load_held_target(writer, site, &scratch);
	else if (site->kind == SITE_IMPORT)
		emit_load_import(as, &scratch, original_label(writer, site->got_vaddr),
				 unbound_target(writer, site));
	else
		emit_address_of(as, scratch.first, tail_call_target(writer, site));
	emit_open_tail_call(as, &scratch, site_index(writer, site));
	scratch_release(writer, &scratch);
}

/* It is recorded as a tail call, so that its arrival closes it. */
static void open_call_of_probes(struct writer *writer, const struct site *site)
{
	writer->is_cached = false;
	emit_stack_depth(writer->as, RETURN_ADDRESS_SIZE);
	emit_routine(writer->as, ROUTINE_TAIL_CALL,
		     CONSTANT(CALL_WORD(0, site_index(writer, site)) | CALL_IS_TAIL), CONSTANT(0),
		     DISTANCE_TO(tail_call_target(writer, site)));
	emit_stack_depth(writer->as, 0);
}

void announce_call(struct writer *writer, const struct site *site)
{
	if (site->grows_stack)
		return;
	if (writer->function->is_leaf)
		write_leaving_leaf(writer, site);
	if (site_calls_leaf(writer->promotion, writer->index, site))
		follow_link_to_leaf(writer, site);
	else if (site_is_linked(writer->promotion, site))
		follow_link(writer, site);
	else if (site->is_tail)
		open_tail_call(writer, site);
	else if (site->kind == SITE_DIRECT)
		open_call_of_probes(writer, site);
	else
		open_call(writer, site);
}

void write_indirect_tail_call(struct writer *writer, const struct site *site,
			      const struct scratch *scratch)
{
	emit_hold_target(writer->as, scratch->first);
	scratch_release(writer, scratch);
	writer->strategy->announce_call(writer, site);
	emit_jump_to_held_target(writer->as);
}

/* For an instruction that is not indirect. */
static label destination_of(const struct writer *writer, const struct site *site)
{
	if (site_is_linked(writer->promotion, site))
		return callee_label(writer, site,
				    site_passes_context(writer->promotion, writer->index, site)
					    ? LABEL_QUICK_ENTRY
					    : LABEL_INNER_ENTRY);
	return original_label(writer, site->target);
}

static void jump_to_callee(struct writer *writer, const struct site *site)
{
	const struct insn *insn = insn_of(writer, site);
	if (insn_is_indirect(insn))
		emit_jump_to_target(writer->as, insn);
	else if (site->has_bare_stub)
		emit_jump_through(writer->as, original_label(writer, site->got_vaddr));
	else
		emit_far_jump(writer->as, destination_of(writer, site));
}

static void push_return_address(struct writer *writer, uint64_t vaddr, regset live,
				void (*push)(struct assembler *as, enum reg reg))
{
	struct scratch scratch = scratch_choose(writer, 1, live, 0);
	scratch_take(writer, &scratch, false);
	emit_address_of(writer->as, scratch.first, original_label(writer, vaddr));
	push(writer->as, scratch.first);
	scratch_restore(writer, &scratch);
}

void write_popped_address(struct writer *writer, const struct block *block)
{
	push_return_address(writer, block->vaddr, writer->live[block->first_insn], emit_stack_word);
	emit_stack_depth(writer->as, 0);
	writer->is_cached = false;
}

static void transfer_to_callee(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	const struct insn *insn = insn_of(writer, site);
	uint64_t end = insn->vaddr + insn->size;
	switch ((enum call_style)writer->function->call_styles[site_index(writer, site)]) {
	case CALL_IN_ORIGINAL:
		emit_far_jump(as, original_label(writer, insn_is_indirect(insn) ? insn->vaddr
										: end - CALL_SIZE));
		break;
	case CALL_BY_REGISTER:
		if (insn_is_indirect(insn))
			emit_load_target(as, REG_CALL_SCRATCH, insn);
		else if (site->has_bare_stub)
			emit_load_from(as, REG_CALL_SCRATCH,
				       original_label(writer, site->got_vaddr));
		else
			emit_address_of(as,
					site_call_register(writer->promotion, writer->index, site),
					destination_of(writer, site));
		emit_far_jump(as, original_label(writer, end - CALL_BY_REGISTER_SIZE));
		break;
	case CALL_EMULATED:
		push_return_address(writer, end, live_at(writer, site), emit_stack_as_call);
		jump_to_callee(writer, site);
		as->stack_depth = 0;
		break;
	case CALL_IN_COPY:
		emit_call(as, destination_of(writer, site));
		break;
	}
}

static void call_through_register(struct writer *writer, const struct site *site)
{
	if (writer->function->call_styles[site_index(writer, site)] != CALL_EMULATED) {
		emit_far_jump(writer->as,
			      original_label(writer, site->end - CALL_BY_REGISTER_SIZE));
		return;
	}
	push_return_address(writer, site->end, REGSET_GENERAL, emit_stack_as_call);
	emit_jump_to_register(writer->as, REG_CALL_TARGET);
	writer->as->stack_depth = 0;
}

static void note_calling(struct writer *writer)
{
	writer->now.is_own = true;
	note_outside(writer);
}

static void write_plain_call(struct writer *writer, const struct site *site)
{
	struct scratch flags = scratch_of_flags(writer->liveness->blocks[site->block].at_end);
	emit_save_scratch(writer->as, &flags);
	writer->strategy->announce_call(writer, site);
	emit_restore_scratch(writer->as, &flags);
	note_calling(writer);
	if (site->is_tail)
		jump_to_callee(writer, site);
	else
		transfer_to_callee(writer, site);
}

/* Where a linked call needs no more than a jump, the test of its link can be that jump. */
static bool is_one_jump(const struct writer *writer, const struct site *site)
{
	return site_is_linked(writer->promotion, site) && !writer->function->is_leaf &&
	       !site->grows_stack && !writer->strategy->keeps_original_calls &&
	       writer->function->call_styles[site_index(writer, site)] == CALL_IN_ORIGINAL &&
	       site_passes_context(writer->promotion, writer->index, site) &&
	       !(writer->liveness->blocks[site->block].at_end & REGSET_FLAGS);
}

static void write_one_jump(struct writer *writer, const struct site *site)
{
	struct assembler *as = writer->as;
	uint32_t link = writer->link_of[site_index(writer, site)];
	label call = site->is_tail ? destination_of(writer, site)
				   : original_label(writer, site->end - CALL_SIZE);
	label missing = label_new(as);
	enum reg own = writer->is_cached ? writer->context_reg : REG_CALL_SCRATCH;
	load_context(writer, own);
	writer->is_cached = false;
	note_position(writer);
	emit_try_link(as, REG_CALL_SCRATCH, own, link, call);
	note_outside(writer);
	emit_jump(as, missing);
	write_missing_link(writer, site, missing, REG_CALL_SCRATCH, call);
}

static void write_missed_call(struct writer *writer, const struct site *site, enum binding binding)
{
	load_context(writer, REG_CALL_SCRATCH);
	emit_count(writer->as, REG_CALL_SCRATCH, miss_counter_of(writer, site_index(writer, site)),
		   REG_NONE);
	note_outside(writer);
	if (site->is_tail || binding == BOUND_TO_LEAF) {
		write_plain_call(writer, site);
		return;
	}
	open_call(writer, site);
	note_calling(writer);
	if (insn_is_indirect(insn_of(writer, site)))
		emit_load_target(writer->as, REG_CALL_TARGET, insn_of(writer, site));
	else
		emit_address_of(writer->as, REG_CALL_TARGET, original_label(writer, site->target));
	call_through_register(writer, site);
}

static void write_bound_call(struct writer *writer, const struct site *site, enum binding binding)
{
	struct assembler *as = writer->as;
	const struct graph *callee = &writer->promotion->request.program->graphs[site->callee];
	label missed = label_new(as), entry = callee_label(writer, site, LABEL_QUICK_ENTRY);
	emit_check_binding(
		as, writer->context_reg == REG_CALL_TARGET ? REG_CALL_SCRATCH : REG_CALL_TARGET,
		original_label(writer, site->got_vaddr),
		original_label(writer, callee->function->entry), missed);
	struct detour detour = detour_begin(writer, missed);
	write_missed_call(writer, site, binding);
	detour_end(writer, detour);

	(binding == BOUND_TO_LEAF ? follow_link_to_leaf : follow_link)(writer, site);
	note_calling(writer);
	if (binding == BOUND_TO_LEAF) {
		emit_call(as, entry);
	} else if (site->is_tail) {
		emit_far_jump(as, entry);
	} else {
		emit_address_of(as, REG_CALL_TARGET, entry);
		call_through_register(writer, site);
	}
}

void write_call(struct writer *writer, const struct site *site)
{
	enum binding binding = site_binding(writer->promotion, writer->index, site);
	if (!site->is_tail && !writer->strategy->keeps_original_calls)
		write_suspension(writer, site);
	if (is_one_jump(writer, site))
		write_one_jump(writer, site);
	else if (binding == UNBOUND)
		write_plain_call(writer, site);
	else
		write_bound_call(writer, site, binding);
}
