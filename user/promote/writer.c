#include "promote/writer.h"

/* Below the arguments and the return address of a routine, which leaves this part alone. */
enum {
	FIRST_SPILL = -40
};

label original_label(const struct writer *writer, uint64_t vaddr)
{
	return label_at(writer->as, SECTION_ORIGINAL, vaddr);
}

void note_position(struct writer *writer)
{
	if (!writer->positions)
		return;
	enum section section = writer->as->section;
	writer->now.offset = arrlenu(writer->as->bytes[section]);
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
	struct detour detour = { as->section, writer->now, writer->is_cached, NO_INDEX };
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
	writer->is_cached = detour.is_cached;
	if (detour.over != NO_INDEX) {
		label_bind(writer->as, detour.over);
		note_position(writer);
	}
}

/* Never rbp or rsp, by which a signal handler would unwind. */
static enum reg choose_register(const struct writer *writer, regset live, regset avoid)
{
	static const enum reg order[] = { REG_11, REG_10, REG_9,  REG_8,  REG_CX, REG_SI, REG_DI,
					  REG_DX, REG_AX, REG_15, REG_14, REG_13, REG_12, REG_BX };
	if (!((live | avoid) & REG_BIT(writer->context_reg)))
		return writer->context_reg;
	for (size_t i = 0; i < COUNT_OF(order); i++)
		if (!((live | avoid) & REG_BIT(order[i])))
			return order[i];
	return choose_register(writer, 0, avoid);
}

struct scratch scratch_choose(const struct writer *writer, int count, regset live, regset avoid)
{
	struct scratch scratch = { choose_register(writer, live, avoid), REG_NONE, 0, 0 };
	if (count > 1)
		scratch.second = choose_register(writer, live, avoid | REG_BIT(scratch.first));
	scratch.saved = live & REGSET_GENERAL & (REG_BIT(scratch.first) | REG_BIT(scratch.second));
	return scratch;
}

static void note_stack(struct writer *writer, int change)
{
	writer->now.stack_depth += change;
	note_position(writer);
}

static void move_saved(struct writer *writer, const struct scratch *scratch, enum operation move)
{
	int32_t slot = FIRST_SPILL + writer->now.stack_depth - scratch->stack_depth;
	if (scratch->saved & REG_BIT(scratch->first))
		emit(writer->as, move, scratch->first, at_offset(REG_SP, slot));
	if (scratch->saved & REG_BIT(scratch->second) & REGSET_GENERAL)
		emit(writer->as, move, scratch->second, at_offset(REG_SP, slot - 8));
	if (!(scratch->saved & REGSET_FLAGS))
		return;
	if (move == OP_STORE)
		emit_push_flags(writer->as);
	else
		emit_push_from(writer->as, at_offset(REG_SP, slot - 16));
	note_stack(writer, 8);
	if (move == OP_STORE)
		emit_pop_to(writer->as, at_offset(REG_SP, slot - 16));
	else
		emit_pop_flags(writer->as);
	note_stack(writer, -8);
}

void scratch_take(struct writer *writer, struct scratch *scratch, bool spare_red_zone)
{
	if (scratch->saved && spare_red_zone && writer->graph->uses_red_zone)
		move_stack_to(writer, RED_ZONE);
	scratch->stack_depth = writer->now.stack_depth;
	move_saved(writer, scratch, OP_STORE);
}

void scratch_restore(struct writer *writer, const struct scratch *scratch)
{
	move_saved(writer, scratch, OP_LOAD);
	if (scratch->saved & REG_BIT(writer->context_reg))
		writer->is_cached = false;
}

void scratch_release(struct writer *writer, const struct scratch *scratch)
{
	scratch_restore(writer, scratch);
	move_stack_to(writer, 0);
}

void move_stack_to(struct writer *writer, uint16_t depth)
{
	int change = depth - writer->now.stack_depth;
	if (!change)
		return;
	emit(writer->as, OP_ADDRESS, REG_SP, at_offset(REG_SP, -change));
	note_stack(writer, change);
}

void push_constant(struct writer *writer, int32_t value)
{
	emit_push_constant(writer->as, value);
	note_stack(writer, 8);
}

void push_register(struct writer *writer, enum reg reg)
{
	emit_push(writer->as, reg);
	note_stack(writer, 8);
}

void push_distance(struct writer *writer, label target, int later_pushes)
{
	emit_push_distance(writer->as, target, later_pushes * PUSH_CONSTANT_SIZE + CALL_IN_GS_SIZE);
	note_stack(writer, 8);
}

void call_routine(struct writer *writer, enum routine routine)
{
	emit_call_to(writer->as, in_gs((int32_t)(AREA_ROUTINES + 8 * routine)));
	note_stack(writer, routine < ROUTINE_STRAY_JUMP	   ? -24
			   : routine == ROUTINE_STRAY_JUMP ? -8
							   : 0);
}

struct location operand_of(const struct writer *writer, const struct insn *insn)
{
	if (insn->operand.base == REG_IP)
		return at_label(original_label(writer, insn->target));
	struct location location = { .operand = insn->operand };
	if (insn->operand.base == REG_SP)
		location.operand.displacement += writer->now.stack_depth;
	return location;
}

void load_context(struct writer *writer, enum reg reg)
{
	if (reg == writer->context_reg && writer->is_cached)
		return;
	if (writer->is_cached)
		emit(writer->as, OP_LOAD, reg, in_register(writer->context_reg));
	else
		emit(writer->as, OP_LOAD, reg, in_gs(AREA_CONTEXT));
	writer->is_cached |= reg == writer->context_reg;
}

static void note_counted(struct writer *writer, uint32_t arc)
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
	struct assembler *as = writer->as;
	uint32_t counter = writer->counter_of[arc];
	if (counter == NO_INDEX)
		return;
	if (writer->only_marks) {
		emit_mark(as, label_at(as, SECTION_BEYOND, writer->function->first_mark + counter));
		note_counted(writer, arc);
		return;
	}
	struct scratch scratch = scratch_choose(writer, live & REGSET_FLAGS ? 2 : 1, live, 0);
	scratch_take(writer, &scratch, true);
	load_context(writer, scratch.first);
	struct location location =
		at_offset(scratch.first, (int32_t)(CONTEXT_HEADER_SIZE + 8 * counter));
	if (live & REGSET_FLAGS) {
		emit(as, OP_LOAD, scratch.second, location);
		emit(as, OP_ADDRESS, scratch.second, at_offset(scratch.second, 1));
		emit(as, OP_STORE, scratch.second, location);
	} else {
		emit_increment(as, location);
	}
	note_counted(writer, arc);
	scratch_release(writer, &scratch);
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
