#include "arch/x86_64/scratch.h"

#include "arch/x86_64/encoding.h"
#include "arch/x86_64/machine.h"

/* Never rbp or rsp, by which a signal handler would unwind. REG_NONE if all are busy. */
static enum reg find_register(enum reg preferred, regset busy)
{
	static const enum reg order[] = { REG_11, REG_10, REG_9,  REG_8,  REG_CX, REG_SI, REG_DI,
					  REG_DX, REG_AX, REG_15, REG_14, REG_13, REG_12, REG_BX };
	if (!(busy & REG_BIT(preferred)))
		return preferred;
	for (size_t i = 0; i < COUNT_OF(order); i++)
		if (!(busy & REG_BIT(order[i])))
			return order[i];
	return REG_NONE;
}

static enum reg pick_register(enum reg preferred, regset live, regset *avoid)
{
	enum reg reg = find_register(preferred, live | *avoid);
	if (reg == REG_NONE)
		reg = find_register(preferred, *avoid);
	*avoid |= REG_BIT(reg);
	return reg;
}

struct scratch scratch_pick(enum reg preferred, int count, regset live, regset avoid)
{
	struct scratch scratch = { .first = pick_register(preferred, live, &avoid),
				   .second = REG_NONE };
	if (count > 1)
		scratch.second = pick_register(preferred, live, &avoid);
	scratch.spare = find_register(preferred, live | avoid);
	scratch.saved = live & REGSET_GENERAL & (REG_BIT(scratch.first) | REG_BIT(scratch.second));
	return scratch;
}

static void note_stack(struct assembler *as, int change)
{
	as->stack_depth += change;
	as->on_stack_move(as->owner);
}

static void move_saved(struct assembler *as, const struct scratch *scratch, enum operation move)
{
	int32_t spill = FIRST_SPILL + as->stack_depth - scratch->stack_depth;
	if (scratch->saved & REG_BIT(scratch->first))
		emit(as, move, scratch->first, at_offset(REG_SP, spill));
	if (scratch->saved & REG_BIT(scratch->second) & REGSET_GENERAL)
		emit(as, move, scratch->second, at_offset(REG_SP, spill - 8));
	if (!(scratch->saved & REGSET_FLAGS))
		return;
	if (move == OP_STORE)
		emit_push_flags(as);
	else
		emit_push_from(as, at_offset(REG_SP, spill - 16));
	note_stack(as, 8);
	if (move == OP_STORE)
		emit_pop_to(as, at_offset(REG_SP, spill - 16));
	else
		emit_pop_flags(as);
	note_stack(as, -8);
}

void emit_save_scratch(struct assembler *as, struct scratch *scratch)
{
	scratch->stack_depth = as->stack_depth;
	move_saved(as, scratch, OP_STORE);
}

void emit_restore_scratch(struct assembler *as, const struct scratch *scratch)
{
	move_saved(as, scratch, OP_LOAD);
}

void emit_stack_depth(struct assembler *as, uint16_t depth)
{
	int change = depth - as->stack_depth;
	if (!change)
		return;
	emit(as, OP_ADDRESS, REG_SP, at_offset(REG_SP, -change));
	note_stack(as, change);
}

void emit_stack_word(struct assembler *as, enum reg reg)
{
	emit_push(as, reg);
	note_stack(as, 8);
}

/* A call of the very next instruction is not taken for one. */
void emit_stack_as_call(struct assembler *as, enum reg reg)
{
	label callee = label_new(as);
	emit_call(as, callee);
	emit_data(as, &(uint8_t){ BREAKPOINT }, BREAKPOINT_SIZE);
	label_bind(as, callee);
	note_stack(as, RETURN_ADDRESS_SIZE);
	emit(as, OP_STORE, reg, at_offset(REG_SP, 0));
}

/* Only for what may come before a distance. */
static size_t push_size(struct argument argument)
{
	return argument.kind == ARGUMENT_CONSTANT ? push_constant_size(argument.value)
						  : PUSH_DISTANCE_SIZE;
}

static void push_argument(struct assembler *as, struct argument argument, size_t later_bytes)
{
	if (argument.kind == ARGUMENT_CONSTANT)
		emit_push_constant(as, argument.value);
	else if (argument.kind == ARGUMENT_REGISTER)
		emit_push(as, argument.value);
	else if (argument.kind == ARGUMENT_DISTANCE)
		emit_push_distance(as, argument.value, (int32_t)later_bytes + CALL_IN_GS_SIZE);
	else
		emit(as, OP_ADDRESS, REG_SP, at_offset(REG_SP, -8));
	note_stack(as, 8);
}

static void call_routine(struct assembler *as, enum routine routine, int argument_count)
{
	emit_call_to(as, in_gs((int32_t)(AREA_ROUTINES + 8 * routine)));
	note_stack(as, -8 * argument_count);
}

void emit_routine(struct assembler *as, enum routine routine, struct argument first,
		  struct argument second, struct argument third)
{
	push_argument(as, third, push_size(second) + push_size(first));
	push_argument(as, second, push_size(first));
	push_argument(as, first, 0);
	call_routine(as, routine, 3);
}

void emit_plain_routine(struct assembler *as, enum routine routine)
{
	emit_stack_depth(as, RED_ZONE);
	call_routine(as, routine, 0);
	emit_stack_depth(as, 0);
}

void emit_stray_jump(struct assembler *as, const struct scratch *scratch)
{
	emit_stack_depth(as, RED_ZONE);
	emit_stack_word(as, scratch->first);
	emit_restore_scratch(as, scratch);
	call_routine(as, ROUTINE_STRAY_JUMP, 1);
}
