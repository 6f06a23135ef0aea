#include "promote/writer.h"

label original_label(const struct writer *writer, uint64_t vaddr)
{
	return label_at(writer->as, SECTION_ORIGINAL, vaddr);
}

uint32_t falling_edge(const struct writer *writer, uint32_t block, uint32_t next)
{
	const float *runs = writer->function->runs;
	uint32_t first = writer->graph->blocks[block].first_edge;
	const struct edge *edges = &writer->graph->edges[first];
	if (!runs || edges[0].to == OUTSIDE || edges[1].to == OUTSIDE || edges[0].to == next)
		return first;
	return first + (edges[1].to == next || runs[first + 1] < runs[first]);
}

void note_position(struct writer *writer)
{
	if (!writer->positions)
		return;
	enum section section = writer->as->section;
	writer->now.offset = arrlenu(writer->as->bytes[section]);
	writer->now.stack_depth = writer->as->stack_depth;
	writer->now.context_reg = writer->is_cached ? writer->context_reg : REG_NONE;
	arrput(writer->positions[section], writer->now);
	writer->now.is_start = false;
	writer->now.is_own = false;
	writer->now.is_target = false;
}

void note_inside(struct writer *writer, uint32_t insn, bool was_counted)
{
	writer->now.insn = insn;
	writer->now.is_inside = true;
	writer->now.was_counted = was_counted;
	writer->now.has_returned = false;
	note_position(writer);
}

void note_outside(struct writer *writer)
{
	writer->now.is_inside = false;
	note_position(writer);
}

struct detour detour_begin(struct writer *writer, label start)
{
	struct assembler *as = writer->as;
	struct detour detour = { as->section, writer->now, as->stack_depth, writer->is_cached,
				 NO_INDEX };
	if (as->section == SECTION_COLD) {
		detour.over = label_new(as);
		emit_jump(as, detour.over);
	}
	as->section = SECTION_COLD;
	label_bind(as, start);
	note_position(writer);
	return detour;
}

void detour_end(struct writer *writer, struct detour detour)
{
	writer->as->section = detour.section;
	writer->now = detour.now;
	writer->as->stack_depth = detour.stack_depth;
	writer->is_cached = detour.is_cached;
	if (detour.over != NO_INDEX) {
		label_bind(writer->as, detour.over);
		note_position(writer);
	}
}

struct scratch scratch_choose(const struct writer *writer, int count, regset live, regset avoid)
{
	return scratch_pick(writer->context_reg, count, live, avoid);
}

void scratch_take(struct writer *writer, struct scratch *scratch, bool spare_red_zone)
{
	if (scratch->saved && spare_red_zone && writer->graph->uses_red_zone)
		emit_stack_depth(writer->as, RED_ZONE);
	emit_save_scratch(writer->as, scratch);
}

void scratch_take_with_flags(struct writer *writer, struct scratch *scratch, uint32_t insn)
{
	scratch->saved |= writer->live[insn] & REGSET_FLAGS;
	scratch_take(writer, scratch, false);
}

void scratch_restore(struct writer *writer, const struct scratch *scratch)
{
	emit_restore_scratch(writer->as, scratch);
	if (scratch->saved & REG_BIT(writer->context_reg))
		writer->is_cached = false;
}

void scratch_release(struct writer *writer, const struct scratch *scratch)
{
	scratch_restore(writer, scratch);
	emit_stack_depth(writer->as, 0);
}

void load_context(struct writer *writer, enum reg reg)
{
	if (reg == writer->context_reg && writer->is_cached)
		return;
	if (writer->is_cached)
		emit_move(writer->as, reg, writer->context_reg);
	else
		emit_load_context(writer->as, reg);
	writer->is_cached |= reg == writer->context_reg;
}

void note_counted(struct writer *writer, uint32_t arc)
{
	const struct graph *graph = writer->graph;
	if (arc >= block_arc(graph, 0))
		note_inside(writer, writer->now.insn, true);
	else if (graph->edges[arc].to == OUTSIDE)
		note_outside(writer);
	else
		note_inside(writer, graph->blocks[graph->edges[arc].to].first_insn, false);
}

void write_counter(struct writer *writer, uint32_t arc, regset live)
{
	if (writer->counter_of[arc] != NO_INDEX)
		writer->strategy->write_counter(writer, arc, live);
}

void write_edge(struct writer *writer, uint32_t edge, uint32_t next_block)
{
	uint32_t to = writer->graph->edges[edge].to;
	write_counter(writer, edge, writer->liveness->blocks[to].at_start);
	if (writer->starts_cached[to])
		load_context(writer, writer->context_reg);
	if (to != next_block)
		emit_jump(writer->as, block_label(writer, to));
}
