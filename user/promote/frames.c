#include "promote/frames.h"

#include "promote/refusals.h"

static bool makes_calls(const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (!site->is_tail)
			return true;
	return false;
}

static bool finds_call_open(const struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	if (!block->follows_call || block->is_landing_pad || block->is_label)
		return block->resume_edge != NO_INDEX;
	const struct site *site = &graph->sites[graph->edges[block[-1].first_edge].site];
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
		!finds_call_open(writer, index + 1) && reaches_exit[index + 1]);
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
		if (graph->blocks[b].resume_edge != NO_INDEX)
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
	int32_t argument;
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
		     CONSTANT(path->argument));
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
	path.argument = writer->need;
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
	if (insn == 0 && scratch.first == REG_CALL_SCRATCH && !scratch.saved)
		label_bind(writer->as, own_label(writer, LABEL_QUICK_ENTRY));
	save_frame(writer, insn, &scratch);
}

static void find_caller(struct writer *writer)
{
	emit_routine(writer->as, ROUTINE_ENTER, own_descriptor(writer),
		     CONSTANT(writer->function->shape.function_id), CONSTANT(0));
}

/* For a function that is called through pointers, or from other files. */
static void write_fast_entry(struct writer *writer, const struct scratch *scratch)
{
	struct assembler *as = writer->as;
	label quick = own_label(writer, LABEL_QUICK_ENTRY), missing = label_new(as);
	label_bind(as, own_label(writer, LABEL_ENTRY));
	emit_follow_recent_link(as, scratch, writer->function->shape.function_id, missing);
	label_bind(as, quick);

	struct detour detour = detour_begin(writer, missing);
	find_caller(writer);
	label_bind(as, own_label(writer, LABEL_INNER_ENTRY));
	emit_load_context(as, scratch->first);
	emit_jump(as, quick);
	detour_end(writer, detour);
	save_frame(writer, 0, scratch);
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	struct scratch scratch = entry_scratch(writer, 0);
	plan_frame(writer);
	if (writer->graph->address_escapes && scratch.first == REG_CALL_SCRATCH && !scratch.saved) {
		write_fast_entry(writer, &scratch);
		return;
	}
	label inner = own_label(writer, LABEL_INNER_ENTRY);
	struct detour detour = detour_begin(writer, own_label(writer, LABEL_ENTRY));
	find_caller(writer);
	emit_jump(as, inner);
	detour_end(writer, detour);
	label_bind(as, inner);
	label_bind(as, own_label(writer, LABEL_QUICK_ENTRY));
	load_and_save_frame(writer, 0);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	struct assembler *as = writer->as;
	uint32_t insn = writer->graph->blocks[block].first_insn;
	writer->is_cached = false;
	if (writer->graph->blocks[block].is_side_entry) {
		find_caller(writer);
		load_and_save_frame(writer, insn);
		return;
	}
	if (writer->need == NEEDS_NOTHING)
		return;
	bool restores_call = writer->closes_call[block];
	struct scratch scratch =
		scratch_choose(writer, restores_call ? 2 : 1, writer->live[insn], 0);
	enum reg reg = scratch.first;
	scratch_take(writer, &scratch, false);
	struct slow_path path = find_slot(writer, insn, reg, REG_NONE);
	path.routine = ROUTINE_RESTORE;
	path.context = reg;
	path.argument = restores_call;
	emit_restore_frame(as, &scratch, writer->function->shape.function_id, path.start);
	write_slow_path(writer, &path);
	writer->is_cached = reg == writer->context_reg;
	scratch_release(writer, &scratch);
}
