#include "promote/frames.h"

#include "arch/x86_64/machine.h"
#include "arch/x86_64/open_entry.h"
#include "promote/calls.h"
#include "promote/closing.h"
#include "promote/refusals.h"
#include "promote/shared_jumps.h"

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

static void plan_frame(struct writer *writer)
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

/*
 * At a call, a loose function is taken to have the smallest frame that has room for its slots. One
 * that has popped its return address takes the next pair, as its caller may have that one.
 */
static int32_t loose_frame_size(const struct graph *graph, const struct frame_rule *rule)
{
	const int32_t pair = 2 * RETURN_ADDRESS_SIZE;
	if (rule->reg != REG_SP)
		return pair;
	if (rule->offset == RETURN_ADDRESS_SIZE)
		return RETURN_ADDRESS_SIZE;
	return rule->offset >= 2 * pair && rule->offset < graph->frames[0].offset ? 2 * pair : pair;
}

static struct frame_base frame_at(const struct writer *writer, uint32_t insn)
{
	const struct frame_rule *rule = &writer->graph->frames[insn];
	if (writer->graph->is_loose)
		return (struct frame_base){ REG_SP, loose_frame_size(writer->graph, rule), false };
	return (struct frame_base){ rule->reg, rule->offset, rule->indirect };
}

static struct frame_base entered_frame(const struct writer *writer, uint32_t insn)
{
	return writer->graph->is_loose ? (struct frame_base){ REG_SP, RETURN_ADDRESS_SIZE, false }
				       : frame_at(writer, insn);
}

static struct argument own_descriptor(const struct writer *writer)
{
	return DISTANCE_TO(own_label(writer, LABEL_DESCRIPTOR));
}

struct slow_path {
	label outside; /* The frame is not in the first window, or not this deep before. */
	label inside;  /* Where the fast path goes on with its slot. */
	label start;   /* The runtime is needed. */
	label end;
	struct frame_base frame;
	enum routine routine;
	enum slot_use use;
	enum reg depth;
	enum reg floor_owner; /* The context whose floor counts; REG_NONE for the window's. */
	enum reg context;     /* Gets the context; or REG_NONE. */
	struct argument argument;
	label after_routine;
};

/* Only where the depth can be worked out again. */
static bool tries_side_window(const struct slow_path *path)
{
	return path->depth != path->frame.reg;
}

static bool tries_side_window_first(const struct writer *writer, const struct slow_path *path)
{
	return writer->function->home != HOME_IN_WINDOW && tries_side_window(path);
}

/* On the thread's own stack it is open only for reading, so that the runtime sees each new depth.
 */
static void check_side_window(struct writer *writer, const struct slow_path *path)
{
	bool is_below = writer->function->home == HOME_BELOW_WINDOW;
	if (is_below && path->floor_owner != REG_NONE)
		emit_check_deepest(writer->as, path->depth, path->floor_owner, path->outside);
	emit_check_side_window(writer->as, path->depth, is_below ? SLOT_READ : path->use,
			       path->outside);
}

/* Checks the frame's depth, which is in the register, against the likelier window. */
static struct slow_path find_slot(struct writer *writer, struct frame_base frame, enum reg depth,
				  enum reg context, enum slot_use use)
{
	struct assembler *as = writer->as;
	struct slow_path path = { label_new(as),
				  label_new(as),
				  label_new(as),
				  label_new(as),
				  frame,
				  .depth = depth,
				  .use = use,
				  .floor_owner = context,
				  .context = REG_NONE,
				  .after_routine = label_new(as) };
	if (tries_side_window_first(writer, &path))
		check_side_window(writer, &path);
	else
		emit_check_depth(as, depth, context, path.outside);
	label_bind(as, path.inside);
	return path;
}

/* If that fails too, it goes on with the true depth. */
static void try_other_window(struct writer *writer, const struct slow_path *path)
{
	struct assembler *as = writer->as;
	if (tries_side_window_first(writer, path)) {
		if (writer->function->home == HOME_ON_OTHER_STACK && path->use == SLOT_READ)
			emit_try_shared_slot(as, path->depth, path->frame,
					     writer->function->shape.function_id, path->inside);
		emit_depth(as, path->depth, path->frame);
		emit_check_depth(as, path->depth, path->floor_owner, path->start);
		emit_jump(as, path->inside);
	} else if (tries_side_window(path)) {
		emit_try_side_window(as, path->depth, path->use, path->inside);
	}
	label_bind(as, path->start);
	if (tries_side_window(path))
		emit_depth(as, path->depth, path->frame);
}

static void write_slow_path(struct writer *writer, const struct slow_path *path)
{
	label_bind(writer->as, path->end);
	struct detour detour = detour_begin(writer, path->outside);
	try_other_window(writer, path);
	emit_routine(writer->as, path->routine, own_descriptor(writer), REGISTER(path->depth),
		     path->argument);
	label_bind(writer->as, path->after_routine);
	if (path->context != REG_NONE)
		emit_load_context(writer->as, path->context);
	emit_jump(writer->as, path->end);
	detour_end(writer, detour);
}

/* The first register is the one in which callers hand over the context, if that is dead. */
static struct scratch entry_scratch(const struct writer *writer, uint32_t insn)
{
	return scratch_pick(REG_CALL_SCRATCH, 2, writer->live[insn] & REGSET_GENERAL, 0);
}

static struct scratch take_two_with_flags(struct writer *writer, uint32_t insn)
{
	struct scratch scratch = entry_scratch(writer, insn);
	scratch.saved |= writer->live[insn] & REGSET_FLAGS;
	scratch_take(writer, &scratch, false);
	return scratch;
}

/* At the function's entry or a side entry, with the registers that emit_save_frame takes. */
static void save_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch,
		       bool has_open_call)
{
	struct assembler *as = writer->as;
	enum frame_need need = writer->graph->is_loose ? NEEDS_NOTHING : writer->need;
	struct slow_path path = find_slot(writer, entered_frame(writer, insn), scratch->second,
					  scratch->first, need ? SLOT_WRITTEN : SLOT_UNUSED);
	path.routine = ROUTINE_SAVE;
	if (insn == 0)
		path.after_routine = own_label(writer, LABEL_SAVED);
	path.argument = writer->function->is_leaf ? REGISTER(scratch->first) : CONSTANT(need);
	emit_save_frame(as, scratch, writer->function->shape.function_id, need, has_open_call);
	write_slow_path(writer, &path);
	if (!(writer->live[insn] & REG_BIT(writer->context_reg))) {
		emit_move(as, writer->context_reg, scratch->first);
		writer->is_cached = true;
	}
	scratch_release(writer, scratch);
}

static void load_and_save_frame(struct writer *writer, uint32_t insn)
{
	struct scratch scratch = take_two_with_flags(writer, insn);
	emit_load_context(writer->as, scratch.first);
	emit_depth(writer->as, scratch.second, entered_frame(writer, insn));
	save_frame(writer, insn, &scratch, false);
}

/* A loose function notes its context before each call, under the stack pointer. */
static void save_loose_frame(struct writer *writer, uint32_t insn)
{
	struct assembler *as = writer->as;
	writer->is_cached = false;
	note_position(writer);
	struct scratch scratch = take_two_with_flags(writer, insn);
	emit_load_context(as, scratch.first);
	emit_depth(as, scratch.second, frame_at(writer, insn));
	struct slow_path path =
		find_slot(writer, frame_at(writer, insn), scratch.second, REG_NONE, SLOT_WRITTEN);
	path.routine = ROUTINE_SAVE;
	path.argument = CONSTANT(writer->need);
	emit_save_frame(as, &scratch, writer->function->shape.function_id, writer->need, false);
	write_slow_path(writer, &path);
	scratch_release(writer, &scratch);
}

static void find_caller(struct writer *writer, uint32_t insn)
{
	struct scratch flags = scratch_of_flags(writer->live[insn]);
	emit_save_scratch(writer->as, &flags);
	emit_routine(writer->as, ROUTINE_ENTER, own_descriptor(writer),
		     CONSTANT(writer->function->shape.function_id), CONSTANT(0));
	emit_restore_scratch(writer->as, &flags);
}

/* Whether the block's call is the one that a failed check of the stack leads to. */
static bool moves_stack(const struct graph *graph, uint32_t block)
{
	return graph->checks_stack && graph->edges[graph->blocks[0].first_edge + 1].to == block;
}

static void note_growth(struct writer *writer, uint32_t insn, bool has_grown)
{
	const struct insn *check = &writer->graph->insns[STACK_CHECK];
	struct scratch scratch = scratch_choose(writer, 1, writer->live[insn], 0);
	scratch.saved |= writer->live[insn] & REGSET_FLAGS;
	writer->is_cached = false;
	note_position(writer);
	scratch_take(writer, &scratch, false);
	emit_load_target(writer->as, scratch.first, check);
	emit_routine(writer->as, ROUTINE_GROW_STACK, REGISTER(scratch.first), CONSTANT(has_grown),
		     CONSTANT(0));
	scratch_release(writer, &scratch);
}

void write_suspension(struct writer *writer, const struct site *site)
{
	uint32_t insn = block_last_index(&writer->graph->blocks[site->block]);
	if (writer->graph->is_loose && writer->need)
		save_loose_frame(writer, insn);
	if (moves_stack(writer->graph, site->block) && !writer->function->is_leaf)
		note_growth(writer, insn, false);
}

/* Returns where it goes if the runtime has to find the caller. */
static label write_open_entry(struct writer *writer, struct scratch *scratch, enum reg call,
			      label after_tail_call)
{
	struct assembler *as = writer->as;
	struct open_entry entry = { .function_id = writer->function->shape.function_id,
				    .scratch = scratch,
				    .context = scratch->first,
				    .call = call,
				    .depth = scratch->second,
				    .start = own_label(writer, LABEL_ENTRY),
				    .home = writer->function->home,
				    .inside = label_new(as),
				    .outside = label_new(as),
				    .tail_call = label_new(as),
				    .missing = label_new(as) };
	emit_open_entry(as, &entry);
	struct detour detour = detour_begin(writer, entry.tail_call);
	emit_tail_entry(as, &entry, original_label(writer, writer->graph->function->entry),
			after_tail_call);
	label_bind(as, entry.outside);
	emit_other_stack(as, &entry);
	detour_end(writer, detour);
	return entry.missing;
}

/*
 * The context comes in the first register, which is the one that a direct caller passes it in. An
 * open entry leaves more than that in registers, which is used if no direct caller has to make way.
 */
static void write_quick_entry(struct writer *writer, struct scratch *scratch)
{
	struct assembler *as = writer->as;
	bool is_open = writer->graph->address_escapes && !scratch->saved;
	bool keeps_registers = is_open && !writer->function->has_linked_callers &&
			       scratch->spare != REG_NONE &&
			       entered_frame(writer, 0).reg == REG_SP &&
			       entered_frame(writer, 0).offset == RETURN_ADDRESS_SIZE;
	label missing =
		is_open ? write_open_entry(writer, scratch,
					   keeps_registers ? scratch->spare : scratch->second,
					   own_label(writer, LABEL_QUICK_ENTRY))
			: own_label(writer, LABEL_ENTRY);
	label ready = label_new(as);
	struct detour detour = detour_begin(writer, missing);
	find_caller(writer, 0);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_load_context(as, scratch->first);
	if (keeps_registers) {
		label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
		emit_depth(as, scratch->second, entered_frame(writer, 0));
		emit_load_open_call(as, scratch->spare);
	}
	emit_jump(as, ready);
	detour_end(writer, detour);

	label_bind(as, ready);
	if (!keeps_registers)
		label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	if (!writer->function->is_leaf)
		emit_set_context(as, scratch->first);
	scratch_take(writer, scratch, false);
	if (!keeps_registers)
		emit_depth(as, scratch->second, entered_frame(writer, 0));
	save_frame(writer, 0, scratch, keeps_registers);
}

/* No register is free, and most ways in are open ones. */
static void write_loose_entry(struct writer *writer, struct scratch *scratch)
{
	struct assembler *as = writer->as;
	label found = label_new(as), is_set = label_new(as), ready = label_new(as);
	struct detour detour =
		detour_begin(writer, write_open_entry(writer, scratch, scratch->second, found));
	find_caller(writer, 0);
	emit_jump(as, is_set);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	emit_set_context(as, REG_CALL_SCRATCH);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_save_scratch(as, scratch);
	label_bind(as, is_set);
	emit_load_context(as, scratch->first);
	emit_jump(as, ready);
	detour_end(writer, detour);
	label_bind(as, found);
	emit_set_context(as, scratch->first);
	label_bind(as, ready);
	emit_depth(as, scratch->second, entered_frame(writer, 0));
	save_frame(writer, 0, scratch, false);
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct scratch scratch = entry_scratch(writer, 0);
	plan_frame(writer);
	if (!(writer->live[0] & (REG_BIT(REG_CALL_SCRATCH) | REGSET_FLAGS))) {
		write_quick_entry(writer, &scratch);
		return;
	}
	if (writer->graph->is_loose && !(writer->live[0] & REGSET_FLAGS)) {
		write_loose_entry(writer, &scratch);
		return;
	}
	label inner = own_label(writer, LABEL_INNER_ENTRY);
	struct detour detour = detour_begin(writer, own_label(writer, LABEL_ENTRY));
	find_caller(writer, 0);
	emit_jump(as, inner);
	detour_end(writer, detour);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	emit_set_context(as, REG_CALL_SCRATCH);
	label_bind(as, inner);
	load_and_save_frame(writer, 0);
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

static void restore_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch)
{
	emit_depth(writer->as, scratch->first, frame_at(writer, insn));
	struct slow_path path =
		find_slot(writer, frame_at(writer, insn), scratch->first, REG_NONE, SLOT_READ);
	path.routine = ROUTINE_RESTORE;
	path.context = scratch->first;
	path.argument = CONSTANT(scratch->second != REG_NONE);
	bool shares_slot = path.frame.reg == REG_SP && path.frame.offset == RETURN_ADDRESS_SIZE;
	emit_restore_frame(writer->as, scratch, writer->function->shape.function_id, shares_slot,
			   path.start);
	write_slow_path(writer, &path);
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
	scratch.saved |= writer->live[insn] & REGSET_FLAGS;
	writer->is_cached = false;
	scratch_take(writer, &scratch, false);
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
	struct scratch scratch = take_two_with_flags(writer, insn);
	emit_unless_jumped_to(writer->as, &scratch, returned);
	struct detour detour = detour_begin(writer, returned);
	scratch_release(writer, &scratch);
	resume_frame(writer, block);
	emit_jump(writer->as, joined);
	detour_end(writer, detour);
	scratch_release(writer, &scratch);
	return joined;
}

static void write_side_entry(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	label joined = block->follows_call ? part_from_return(writer, index) : NO_INDEX;
	find_caller(writer, block->first_insn);
	load_and_save_frame(writer, block->first_insn);
	if (joined == NO_INDEX)
		return;
	label_bind(writer->as, joined);
	writer->is_cached = false;
	note_position(writer);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	if (writer->graph->blocks[block].follows_call && moves_stack(writer->graph, block - 1))
		note_growth(writer, writer->graph->blocks[block].first_insn, true);
	if (block_follows_growth(writer->graph, &writer->graph->blocks[block])) {
		move_frame(writer, writer->graph->blocks[block].first_insn);
	} else if (writer->graph->blocks[block].is_side_entry) {
		write_side_entry(writer, block);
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
