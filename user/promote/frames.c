#include "promote/frames.h"

#include "promote/bindings.h"
#include "promote/refusals.h"

static bool makes_calls(const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (!site->is_tail)
			return true;
	return false;
}

/* The call from which alone the block is resumed, or NULL. */
static const struct site *site_before(const struct graph *graph, uint32_t index)
{
	const struct block *block = &graph->blocks[index];
	if (!block->follows_call || block->is_landing_pad || block->is_label)
		return NULL;
	return &graph->sites[graph->edges[block[-1].first_edge].site];
}

bool follows_bound_leaf(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	return site && !writer->graph->blocks[index].is_side_entry &&
	       site_binding(writer->promotion, writer->index, site) == BOUND_TO_LEAF;
}

static bool needs_slot(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	return writer->graph->blocks[index].resume_edge != NO_INDEX &&
	       (writer->closes_call[index] || !site ||
		!site_calls_leaf(writer->promotion, writer->index, site));
}

static bool finds_call_open(const struct writer *writer, uint32_t index)
{
	const struct site *site = site_before(writer->graph, index);
	if (!site)
		return writer->graph->blocks[index].resume_edge != NO_INDEX;
	return !site_is_linked(writer->promotion, site) ||
	       writer->promotion->functions[site->callee].leaves_call_open;
}

static bool leaves_function(const struct graph *graph, const struct block *block)
{
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->kind == EDGE_CALL ? graph->sites[edge->site].is_tail
					    : edge->to == OUTSIDE)
			return true;
	}
	return false;
}

static bool leads_to_exit(const struct writer *writer, const bool *reaches_exit, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count; e++)
		if (graph->edges[e].to != OUTSIDE && reaches_exit[graph->edges[e].to])
			return true;
	return leaves_function(graph, block) ||
	       (index + 1 < arrlenu(graph->blocks) && block[1].follows_call &&
		(!finds_call_open(writer, index + 1) || follows_bound_leaf(writer, index + 1)) &&
		reaches_exit[index + 1]);
}

/* The outer call has to be back when the function is left, so only the last chance is taken. */
static void find_closing_blocks(struct writer *writer)
{
	uint32_t count = arrlenu(writer->graph->blocks);
	bool *reaches_exit = writer->closes_call;
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t b = count; b-- > 0;)
			if (!reaches_exit[b] && leads_to_exit(writer, reaches_exit, b))
				reaches_exit[b] = changed = true;
	}
	for (uint32_t b = 0; b < count; b++)
		writer->closes_call[b] =
			(reaches_exit[b] || writer->promotion->closes_every_call) &&
			finds_call_open(writer, b);
}

static void plan_frame(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	if (!makes_calls(graph))
		return;
	if (writer->function->must_close_calls)
		find_closing_blocks(writer);
	for (uint32_t b = 0; b < arrlenu(graph->blocks) && writer->need != NEEDS_OUTER_CALL; b++)
		if (needs_slot(writer, b))
			writer->need = writer->closes_call[b] ? NEEDS_OUTER_CALL : NEEDS_CONTEXT;
}

static struct frame_base frame_at(const struct writer *writer, uint32_t insn)
{
	const struct frame_rule *rule = &writer->graph->frames[insn];
	return (struct frame_base){ rule->reg, rule->offset, rule->indirect };
}

static struct argument own_descriptor(const struct writer *writer)
{
	return DISTANCE_TO(own_label(writer, LABEL_DESCRIPTOR));
}

struct slow_path {
	label outside; /* The frame is not in the window, or not this deep before. */
	label inside;  /* Where the fast path goes on with its slot. */
	label start;   /* The runtime is needed. */
	label end;
	struct frame_base frame;
	enum routine routine;
	enum reg depth;
	enum reg context; /* Gets the context; or REG_NONE. */
	struct argument argument;
};

/* Puts the frame's depth in the register, and checks it against the context's floor or window. */
static struct slow_path find_slot(struct writer *writer, uint32_t insn, enum reg depth,
				  enum reg context)
{
	struct assembler *as = writer->as;
	struct slow_path path = { label_new(as),      label_new(as),	      label_new(as),
				  label_new(as),      frame_at(writer, insn), .depth = depth,
				  .context = REG_NONE };
	emit_frame_depth(as, depth, path.frame, context, path.outside);
	label_bind(as, path.inside);
	return path;
}

static void write_slow_path(struct writer *writer, const struct slow_path *path)
{
	label_bind(writer->as, path->end);
	struct detour detour = detour_begin(writer, path->outside);
	emit_try_side_window(writer->as, path->depth, path->frame, writer->need != NEEDS_NOTHING,
			     path->inside, path->start);
	emit_routine(writer->as, path->routine, own_descriptor(writer), REGISTER(path->depth),
		     path->argument);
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

/* At the function's entry or a side entry, with the context in the first register. */
static void save_frame(struct writer *writer, uint32_t insn, const struct scratch *scratch)
{
	struct assembler *as = writer->as;
	struct slow_path path = find_slot(writer, insn, scratch->second, scratch->first);
	path.routine = ROUTINE_SAVE;
	path.argument =
		writer->function->is_leaf ? REGISTER(scratch->first) : CONSTANT(writer->need);
	emit_save_frame(as, scratch, writer->function->shape.function_id, writer->need);
	write_slow_path(writer, &path);
	if (!(writer->live[insn] & REG_BIT(writer->context_reg))) {
		emit_move(as, writer->context_reg, scratch->first);
		writer->is_cached = true;
	}
	scratch_release(writer, scratch);
}

static void load_and_save_frame(struct writer *writer, uint32_t insn)
{
	struct scratch scratch = entry_scratch(writer, insn);
	scratch_take(writer, &scratch, false);
	emit_load_context(writer->as, scratch.first);
	save_frame(writer, insn, &scratch);
}

static void find_caller(struct writer *writer)
{
	emit_routine(writer->as, ROUTINE_ENTER, own_descriptor(writer),
		     CONSTANT(writer->function->shape.function_id), CONSTANT(0));
}

/* With the context in the first register, which is the one that a direct caller passes it in. */
static void write_quick_entry(struct writer *writer, struct scratch *scratch)
{
	struct assembler *as = writer->as;
	label quick = own_label(writer, LABEL_QUICK_ENTRY),
	      missing = own_label(writer, LABEL_ENTRY);
	if (writer->graph->address_escapes && !scratch->saved) {
		missing = label_new(as);
		emit_follow_recent_link(as, scratch, writer->function->shape.function_id,
					own_label(writer, LABEL_ENTRY), missing);
	}
	struct detour detour = detour_begin(writer, missing);
	find_caller(writer);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_load_context(as, scratch->first);
	emit_jump(as, quick);
	detour_end(writer, detour);

	label_bind(as, quick);
	if (!writer->function->is_leaf)
		emit_set_context(as, scratch->first);
	scratch_take(writer, scratch, false);
	save_frame(writer, 0, scratch);
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct scratch scratch = entry_scratch(writer, 0);
	plan_frame(writer);
	if (!(writer->live[0] & REG_BIT(REG_CALL_SCRATCH))) {
		write_quick_entry(writer, &scratch);
		return;
	}
	label inner = own_label(writer, LABEL_INNER_ENTRY);
	struct detour detour = detour_begin(writer, own_label(writer, LABEL_ENTRY));
	find_caller(writer);
	emit_jump(as, inner);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	emit_set_context(as, REG_CALL_SCRATCH);
	emit_jump(as, inner);
	detour_end(writer, detour);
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
	struct slow_path path = find_slot(writer, insn, scratch->first, REG_NONE);
	path.routine = ROUTINE_RESTORE;
	path.context = scratch->first;
	path.argument = CONSTANT(scratch->second != REG_NONE);
	emit_restore_frame(writer->as, scratch, writer->function->shape.function_id, path.start);
	write_slow_path(writer, &path);
}

/*
 * A function has one context on a chain of calls. So if no stack was switched, and the thread's
 * context is one of this function, it is the frame's.
 */
static void check_context(struct writer *writer, uint32_t insn, const struct scratch *scratch)
{
	struct assembler *as = writer->as;
	label other = label_new(as), done = label_new(as);
	emit_check_context(as, scratch->first, writer->function->shape.function_id, other);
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
	check_context(writer, insn, &scratch);
	scratch_release(writer, &scratch);
	load_and_save_frame(writer, insn);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	uint32_t insn = writer->graph->blocks[block].first_insn;
	writer->is_cached = false;
	if (block_follows_growth(writer->graph, &writer->graph->blocks[block])) {
		move_frame(writer, insn);
		return;
	}
	if (writer->graph->blocks[block].is_side_entry) {
		find_caller(writer);
		load_and_save_frame(writer, insn);
		return;
	}
	if (writer->need == NEEDS_NOTHING || !needs_slot(writer, block))
		return;
	bool restores_call = writer->closes_call[block];
	const struct site *site = site_before(writer->graph, block);
	struct scratch scratch =
		scratch_choose(writer, restores_call ? 2 : 1, writer->live[insn], 0);
	scratch_take(writer, &scratch, false);
	if (site && site->is_plain_import && !restores_call && !writer->graph->is_transparent)
		check_context(writer, insn, &scratch);
	else
		restore_frame(writer, insn, &scratch);
	writer->is_cached = scratch.first == writer->context_reg;
	scratch_release(writer, &scratch);
}
