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

static enum frame_need need_of(const struct writer *writer)
{
	const struct graph *graph = writer->graph;
	enum frame_need need = NEEDS_NOTHING;
	for (uint32_t b = 0; b < arrlenu(graph->blocks) && need != NEEDS_OUTER_CALL; b++)
		if (graph->blocks[b].resume_edge != NO_INDEX)
			need = finds_call_open(writer, b) ? NEEDS_OUTER_CALL : NEEDS_CONTEXT;
	return makes_calls(graph) ? need : NEEDS_NOTHING;
}

/* Puts the frame's distance from the stack's top in `reg`, and checks it against a floor. */
static void find_slot(struct writer *writer, uint32_t insn, enum reg reg, struct location floor,
		      label outside)
{
	const struct frame_rule *rule = &writer->graph->frames[insn];
	if (rule->indirect)
		emit(writer->as, OP_LOAD, reg, at_offset(rule->reg, rule->offset));
	emit(writer->as, OP_ADDRESS, reg,
	     rule->indirect ? at_offset(reg, -8) : at_offset(rule->reg, rule->offset - 8));
	emit(writer->as, OP_SUB, reg, in_gs(AREA_STACK_TOP));
	emit(writer->as, OP_COMPARE, reg, floor);
	emit_branch(writer->as, IF_BELOW, outside);
}

struct slow_path {
	label start;
	label end;
	enum routine routine;
	enum reg depth;
	enum reg context; /* Gets the context; or REG_NONE. */
	int32_t argument;
};

static void write_slow_path(struct writer *writer, const struct slow_path *path)
{
	label_bind(writer->as, path->end);
	struct detour detour = detour_begin(writer, path->start);
	push_constant(writer, path->argument);
	push_register(writer, path->depth);
	push_distance(writer, function_label(writer->index, LABEL_DESCRIPTOR), 0);
	call_routine(writer, path->routine);
	if (path->context != REG_NONE)
		emit(writer->as, OP_LOAD, path->context, in_gs(AREA_CONTEXT));
	emit_jump(writer->as, path->end);
	detour_end(writer, detour);
}

static void save_frame(struct writer *writer)
{
	struct assembler *as = writer->as;
	enum frame_need need = need_of(writer);
	struct scratch scratch = scratch_choose(writer, 2, writer->live[0] & REGSET_GENERAL, 0);
	enum reg context = scratch.first, depth = scratch.second;
	bool keeps_context = need != NEEDS_OUTER_CALL;
	struct slow_path path = {
		label_new(as), label_new(as), ROUTINE_SAVE, depth, REG_NONE, need
	};
	scratch_take(writer, &scratch, false);
	load_context(writer, context);
	if (context == REG_11 && !scratch.saved)
		label_bind(as, function_label(writer->index, LABEL_QUICK_ENTRY));
	find_slot(writer, 0, depth, at_offset(context, CONTEXT_FLOOR), path.start);
	if (need >= NEEDS_CONTEXT) {
		emit(as, OP_STORE, context, in_gs_at_twice(depth, SLOT_CONTEXT));
		emit_store_constant(as, in_gs_at_twice(depth, SLOT_FUNCTION),
				    (int32_t)writer->function->shape.function_id);
	}
	if (!keeps_context) {
		emit(as, OP_LOAD, context, in_gs(AREA_THREAD));
		emit(as, OP_LOAD, context, at_offset(context, THREAD_OPEN_CALL));
		emit(as, OP_STORE, context, in_gs_at_twice(depth, SLOT_OUTER_CALL));
		writer->is_cached = false;
	}
	write_slow_path(writer, &path);
	scratch_release(writer, &scratch);
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	label inner = function_label(writer->index, LABEL_INNER_ENTRY);
	label entry = function_label(writer->index, LABEL_ENTRY);
	writer->now = (struct position){ .function_index = writer->index };
	writer->is_cached = false;
	note_outside(writer);
	if (writer->only_marks) {
		label_bind(as, entry);
		label_bind(as, inner);
		return;
	}
	bool is_rare = !writer->graph->address_escapes;
	struct detour detour = is_rare ? detour_begin(writer, entry) : (struct detour){ 0 };
	label_bind(as, entry);
	push_constant(writer, 0);
	push_constant(writer, (int32_t)writer->function->shape.function_id);
	push_distance(writer, function_label(writer->index, LABEL_DESCRIPTOR), 0);
	call_routine(writer, ROUTINE_ENTER);
	if (is_rare) {
		emit_jump(as, inner);
		detour_end(writer, detour);
	}
	label_bind(as, inner);
	label_bind(as, function_label(writer->index, LABEL_QUICK_ENTRY));
	save_frame(writer);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	struct assembler *as = writer->as;
	uint32_t insn = writer->graph->blocks[block].first_insn;
	writer->is_cached = false;
	if (!makes_calls(writer->graph))
		return;
	bool restores_call = finds_call_open(writer, block);
	struct scratch scratch =
		scratch_choose(writer, restores_call ? 2 : 1, writer->live[insn], 0);
	enum reg reg = scratch.first;
	struct slow_path path = {
		label_new(as), label_new(as), ROUTINE_RESTORE, reg, restores_call ? REG_NONE : reg,
		restores_call
	};
	scratch_take(writer, &scratch, false);
	find_slot(writer, insn, reg, in_gs(AREA_WINDOW_FLOOR), path.start);
	emit_compare_32(as, in_gs_at_twice(reg, SLOT_FUNCTION),
			(int32_t)writer->function->shape.function_id);
	emit_branch(as, IF_NOT_EQUAL, path.start);
	if (restores_call)
		emit(as, OP_LOAD, scratch.second, in_gs_at_twice(reg, SLOT_OUTER_CALL));
	emit(as, OP_LOAD, reg, in_gs_at_twice(reg, SLOT_CONTEXT));
	emit(as, OP_STORE, reg, in_gs(AREA_CONTEXT));
	if (restores_call) {
		emit(as, OP_LOAD, reg, in_gs(AREA_THREAD));
		emit(as, OP_STORE, scratch.second, at_offset(reg, THREAD_OPEN_CALL));
	}
	write_slow_path(writer, &path);
	writer->is_cached = !restores_call && reg == writer->context_reg;
	scratch_release(writer, &scratch);
}
