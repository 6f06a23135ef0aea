#include "promote/slots.h"

#include "arch/x86_64/machine.h"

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

struct frame_base frame_at(const struct writer *writer, uint32_t insn)
{
	const struct frame_rule *rule = &writer->graph->frames[insn];
	if (writer->graph->is_loose)
		return (struct frame_base){ REG_SP, loose_frame_size(writer->graph, rule), false };
	return (struct frame_base){ rule->reg, rule->offset, rule->indirect };
}

struct frame_base entered_frame(const struct writer *writer, uint32_t insn)
{
	return writer->graph->is_loose ? (struct frame_base){ REG_SP, RETURN_ADDRESS_SIZE, false }
				       : frame_at(writer, insn);
}

struct argument own_descriptor(const struct writer *writer)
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

/*
 * On the thread's own stack it is open only for reading, so that the runtime sees each new depth.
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

struct scratch entry_scratch(const struct writer *writer, uint32_t insn)
{
	return scratch_pick(REG_CALL_SCRATCH, 2, writer->live[insn] & REGSET_GENERAL, 0);
}

void save_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch,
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

void load_and_save_frame(struct writer *writer, uint32_t insn)
{
	struct scratch scratch = entry_scratch(writer, insn);
	scratch_take_with_flags(writer, &scratch, insn);
	emit_load_context(writer->as, scratch.first);
	emit_depth(writer->as, scratch.second, entered_frame(writer, insn));
	save_frame(writer, insn, &scratch, false);
}

void save_loose_frame(struct writer *writer, uint32_t insn)
{
	struct assembler *as = writer->as;
	writer->is_cached = false;
	note_position(writer);
	struct scratch scratch = entry_scratch(writer, insn);
	scratch_take_with_flags(writer, &scratch, insn);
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

void restore_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch)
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
