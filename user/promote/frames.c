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

static struct frame_base frame_at(const struct writer *writer, uint32_t insn)
{
	const struct frame_rule *rule = &writer->graph->frames[insn];
	return (struct frame_base){ rule->reg, rule->offset, rule->indirect };
}

static struct argument own_descriptor(const struct writer *writer)
{
	return DISTANCE_TO(function_label(writer->index, LABEL_DESCRIPTOR));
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
	emit_routine(writer->as, path->routine, own_descriptor(writer), REGISTER(path->depth),
		     CONSTANT(path->argument));
	if (path->context != REG_NONE)
		emit_load_context(writer->as, path->context);
	emit_jump(writer->as, path->end);
	detour_end(writer, detour);
}

/* At the function's entry, or a side entry. */
static void save_frame(struct writer *writer, uint32_t insn)
{
	struct assembler *as = writer->as;
	enum frame_need need = need_of(writer);
	struct scratch scratch = scratch_choose(writer, 2, writer->live[insn] & REGSET_GENERAL, 0);
	enum reg context = scratch.first, depth = scratch.second;
	struct slow_path path = {
		label_new(as), label_new(as), ROUTINE_SAVE, depth, REG_NONE, need
	};
	scratch_take(writer, &scratch, false);
	load_context(writer, context);
	if (insn == 0 && context == REG_CALL_SCRATCH && !scratch.saved)
		label_bind(as, function_label(writer->index, LABEL_QUICK_ENTRY));
	emit_frame_depth(as, depth, frame_at(writer, insn), context, path.start);
	emit_save_frame(as, depth, context, writer->function->shape.function_id, need);
	writer->is_cached &= need != NEEDS_OUTER_CALL;
	write_slow_path(writer, &path);
	scratch_release(writer, &scratch);
}

static void find_caller(struct writer *writer)
{
	emit_routine(writer->as, ROUTINE_ENTER, own_descriptor(writer),
		     CONSTANT(writer->function->shape.function_id), CONSTANT(0));
}

void write_entry(struct writer *writer)
{
	struct assembler *as = writer->as;
	label inner = function_label(writer->index, LABEL_INNER_ENTRY);
	label entry = function_label(writer->index, LABEL_ENTRY);
	bool is_rare = !writer->graph->address_escapes;
	struct detour detour = is_rare ? detour_begin(writer, entry) : (struct detour){ 0 };
	label_bind(as, entry);
	find_caller(writer);
	if (is_rare) {
		emit_jump(as, inner);
		detour_end(writer, detour);
	}
	label_bind(as, inner);
	label_bind(as, function_label(writer->index, LABEL_QUICK_ENTRY));
	save_frame(writer, 0);
}

void write_resumption(struct writer *writer, uint32_t block)
{
	struct assembler *as = writer->as;
	uint32_t insn = writer->graph->blocks[block].first_insn;
	writer->is_cached = false;
	if (writer->graph->blocks[block].is_side_entry) {
		find_caller(writer);
		save_frame(writer, insn);
		return;
	}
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
	emit_frame_depth(as, reg, frame_at(writer, insn), REG_NONE, path.start);
	emit_restore_frame(as, &scratch, writer->function->shape.function_id, path.start);
	write_slow_path(writer, &path);
	writer->is_cached = !restores_call && reg == writer->context_reg;
	scratch_release(writer, &scratch);
}
