#include "arch/x86_64/sequences.h"

#include "arch/x86_64/abi.h"
#include "arch/x86_64/encoding.h"

enum {
	HELD_TARGET = -16
};

void emit_move(struct assembler *as, enum reg to, enum reg from)
{
	if (to != from)
		emit(as, OP_LOAD, to, in_register(from));
}

void emit_address_of(struct assembler *as, enum reg to, label target)
{
	emit(as, OP_ADDRESS, to, at_label(target));
}

void emit_load_from(struct assembler *as, enum reg to, label place)
{
	emit(as, OP_LOAD, to, at_label(place));
}

void emit_jump_through(struct assembler *as, label place)
{
	emit_jump_to(as, at_label(place));
}

void emit_load_context(struct assembler *as, enum reg to)
{
	emit(as, OP_LOAD, to, in_gs(AREA_CONTEXT));
}

void emit_set_context(struct assembler *as, enum reg from)
{
	emit(as, OP_STORE, from, in_gs(AREA_CONTEXT));
}

void emit_swap_context(struct assembler *as, enum reg with)
{
	emit(as, OP_EXCHANGE, with, in_gs(AREA_CONTEXT));
}

void emit_undo_slide(struct assembler *as, label otherwise)
{
	const struct location aside = at_offset(REG_SP, -8), above = at_offset(REG_SP, 8);
	emit(as, OP_STORE, REG_AX, aside);
	emit(as, OP_ADDRESS, REG_AX, above);
	emit(as, OP_COMPARE, REG_AX, at_offset(REG_SP, 0));
	emit(as, OP_LOAD, REG_AX, aside);
	emit_branch(as, IF_NOT_EQUAL, otherwise);
	emit(as, OP_ADDRESS, REG_SP, above);
}

void emit_take_popped_address(struct assembler *as, enum reg spare, label address, label other)
{
	const struct location popped = at_offset(REG_SP, -8);
	emit_address_of(as, spare, address);
	emit(as, OP_COMPARE, spare, popped);
	emit_branch(as, IF_NOT_EQUAL, other);
	emit_store_constant(as, popped, 0);
}

void emit_unless_jumped_to(struct assembler *as, const struct scratch *scratch, label otherwise)
{
	enum reg thread = scratch->first, call = scratch->second;
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_COMPARE, REG_SP, at_offset(thread, THREAD_TAIL_SP));
	emit_branch(as, IF_NOT_EQUAL, otherwise);
	emit(as, OP_LOAD, call, at_offset(thread, THREAD_OPEN_CALL));
	emit(as, OP_COMPARE, call, at_offset(thread, THREAD_TAIL_CALL));
	emit_branch(as, IF_NOT_EQUAL, otherwise);
}

void emit_load_open_call(struct assembler *as, enum reg to)
{
	emit(as, OP_LOAD, to, in_gs(AREA_THREAD));
	emit(as, OP_LOAD, to, at_offset(to, THREAD_OPEN_CALL));
}

void emit_check_context(struct assembler *as, enum reg to, uint32_t function_id, label other)
{
	emit_load_context(as, to);
	emit_compare_32(as, at_offset(to, CONTEXT_FUNCTION), (int32_t)function_id);
	emit_branch(as, IF_NOT_EQUAL, other);
}

void emit_return_to_parent(struct assembler *as, enum reg to, uint32_t function_id, label other)
{
	emit(as, OP_COMPARE, REG_CALL_SCRATCH, in_gs(AREA_CONTEXT));
	emit_branch(as, IF_NOT_EQUAL, other);
	emit(as, OP_LOAD, to, at_offset(REG_CALL_SCRATCH, CONTEXT_PARENT));
	emit_compare_32(as, at_offset(to, CONTEXT_FUNCTION), (int32_t)function_id);
	emit_branch(as, IF_NOT_EQUAL, other);
	emit_set_context(as, to);
}

static struct location counter_at(enum reg context, uint32_t counter)
{
	return at_offset(context, (int32_t)(CONTEXT_HEADER_SIZE + 8 * counter));
}

void emit_count(struct assembler *as, enum reg context, uint32_t counter, enum reg spare)
{
	struct location location = counter_at(context, counter);
	if (spare == REG_NONE) {
		emit_increment(as, location);
		return;
	}
	emit(as, OP_LOAD, spare, location);
	emit(as, OP_ADDRESS, spare, at_offset(spare, 1));
	emit(as, OP_STORE, spare, location);
}

void emit_count_if(struct assembler *as, uint8_t condition, enum reg context, uint32_t counter,
		   enum reg spare, bool keeps_flags)
{
	if (!keeps_flags) {
		emit_load_condition(as, spare, condition);
		emit(as, OP_ADD_TO, spare, counter_at(context, counter));
		return;
	}
	label done = label_new(as);
	emit_branch(as, condition_opposite(condition), done);
	emit_count(as, context, counter, spare);
	label_bind(as, done);
}

/* It has no jump, which would be as hard to foresee as the one that the compiler has avoided. */
void emit_find_bin(struct assembler *as, const struct scratch *scratch, struct bin_lookup lookup)
{
	enum reg spare = scratch->first, bin = scratch->second, value = lookup.reg;
	if (lookup.added) {
		emit(as, OP_ADDRESS, bin, at_offset(value, -lookup.added));
		value = bin;
	}
	emit_extend(as, bin, in_register(value), lookup.width);
	if (lookup.width > 1) {
		emit_load_constant(as, spare, UINT8_MAX);
		emit(as, OP_COMPARE, bin, in_register(spare));
		emit_move_if(as, IF_NOT_BELOW, bin, spare);
	}
	emit_address_of(as, spare, lookup.table);
	emit_extend(as, bin, (struct location){ .operand = { spare, bin, 1, true, 0 } }, 1);
}

void emit_count_in_bin(struct assembler *as, const struct scratch *scratch, uint32_t first_counter)
{
	struct location counter = counter_at(scratch->first, first_counter);
	counter.operand.index = scratch->second;
	counter.operand.scale = sizeof(uint64_t);
	emit_increment(as, counter);
}

void emit_count_in_stripes(struct assembler *as, enum reg context, uint32_t first_counter,
			   struct stride stride, enum reg spare)
{
	if (stride.shift < 3) {
		emit(as, OP_ADDRESS, spare,
		     (struct location){
			     .operand = { REG_NONE, stride.reg, 8 >> stride.shift, true, 0 } });
	} else {
		emit_move(as, spare, stride.reg);
		emit_shift_right_32(as, spare, stride.shift - 3);
	}
	emit_mask_32(as, spare, 8 * (STRIPES - 1));
	emit(as, OP_ADD, spare, context == REG_NONE ? in_gs(AREA_CONTEXT) : in_register(context));
	emit_count(as, spare, first_counter, REG_NONE);
}

static void load_link(struct assembler *as, enum reg to, enum reg context, uint32_t link)
{
	emit(as, OP_LOAD, to, at_offset(context, -8 * ((int32_t)link + 1)));
	emit(as, OP_TEST, to, in_register(to));
}

void emit_follow_link(struct assembler *as, enum reg to, enum reg context, uint32_t link,
		      label missing)
{
	load_link(as, to, context, link);
	emit_branch(as, IF_EQUAL, missing);
}

void emit_try_link(struct assembler *as, enum reg to, enum reg context, uint32_t link, label found)
{
	load_link(as, to, context, link);
	emit_branch(as, IF_NOT_EQUAL, found);
}

void emit_check_binding(struct assembler *as, enum reg spare, label entry, label function,
			label other)
{
	emit_address_of(as, spare, function);
	emit(as, OP_COMPARE, spare, at_label(entry));
	emit_branch(as, IF_NOT_EQUAL, other);
}

void emit_open_call(struct assembler *as, const struct scratch *scratch, uint32_t site)
{
	enum reg word = scratch->first, thread = scratch->second;
	emit(as, OP_LOAD, word, at_offset(word, CONTEXT_CALL));
	if (site)
		emit_add_constant(as, word, (int32_t)CALL_WORD(0, site));
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_STORE, word, at_offset(thread, THREAD_OPEN_CALL));
}

void emit_load_held_target(struct assembler *as, enum reg to)
{
	emit(as, OP_LOAD, to, at_offset(REG_SP, HELD_TARGET));
}

void emit_load_import(struct assembler *as, const struct scratch *scratch, label entry,
		      label unbound)
{
	emit_load_from(as, scratch->first, entry);
	if (unbound == NO_INDEX)
		return;
	label is_bound = label_new(as);
	emit_address_of(as, scratch->second, unbound);
	emit(as, OP_COMPARE, scratch->first, in_register(scratch->second));
	emit_branch(as, IF_NOT_EQUAL, is_bound);
	emit_address_of(as, scratch->first, entry);
	emit_set_bit(as, scratch->first, TARGET_IN_GOT_BIT);
	label_bind(as, is_bound);
}

void emit_open_tail_call(struct assembler *as, const struct scratch *scratch, uint32_t site)
{
	enum reg word = scratch->first, thread = scratch->second;
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_STORE, word, at_offset(thread, THREAD_TAIL_TARGET));
	emit(as, OP_STORE, REG_SP, at_offset(thread, THREAD_TAIL_SP));
	emit(as, OP_LOAD, word, at_offset(REG_SP, 0));
	emit(as, OP_STORE, word, at_offset(thread, THREAD_TAIL_RETURN));
	emit(as, OP_LOAD, word, at_offset(thread, THREAD_OPEN_CALL));
	emit(as, OP_STORE, word, at_offset(thread, THREAD_TAIL_OUTER));
	emit_load_context(as, word);
	emit(as, OP_LOAD, word, at_offset(word, CONTEXT_CALL));
	emit_add_constant(as, word, (int32_t)CALL_WORD(0, site) | CALL_IS_TAIL);
	emit(as, OP_STORE, word, at_offset(thread, THREAD_TAIL_CALL));
	emit(as, OP_STORE, word, at_offset(thread, THREAD_OPEN_CALL));
}

void emit_depth(struct assembler *as, enum reg depth, struct frame_base frame)
{
	if (frame.indirect)
		emit(as, OP_LOAD, depth, at_offset(frame.reg, frame.offset));
	if (frame.indirect || frame.offset != 8)
		emit(as, OP_ADDRESS, depth,
		     frame.indirect ? at_offset(depth, -8)
				    : at_offset(frame.reg, frame.offset - 8));
	else
		emit_move(as, depth, frame.reg);
	emit(as, OP_SUB, depth, in_gs(AREA_STACK_TOP));
}

void emit_check_depth(struct assembler *as, enum reg depth, enum reg context, label outside)
{
	emit(as, OP_COMPARE, depth,
	     context == REG_NONE ? in_gs(AREA_WINDOW_FLOOR) : at_offset(context, CONTEXT_FLOOR));
	emit_branch(as, IF_BELOW, outside);
}

/* The depth is negative, and inverting it keeps the flags. */
void emit_check_deepest(struct assembler *as, enum reg depth, enum reg context, label deeper)
{
	emit_invert(as, depth);
	emit_narrow(as, OP_COMPARE, depth, at_offset(context, CONTEXT_DEEPEST));
	emit_invert(as, depth);
	emit_branch(as, IF_NOT_BELOW, deeper);
}

void emit_try_shared_slot(struct assembler *as, enum reg depth, struct frame_base frame,
			  uint32_t function_id, label inside)
{
	label otherwise = label_new(as);
	emit(as, OP_COMPARE, depth, in_gs(AREA_SIDE_SIZE));
	emit_branch(as, IF_NOT_BELOW, otherwise);
	emit(as, OP_ADD, depth, in_gs(AREA_SIDE_BIAS));
	emit_compare_32(as, in_gs_at_twice(depth, SLOT_FUNCTION), (int32_t)function_id);
	emit_branch(as, IF_NOT_EQUAL, otherwise);
	emit(as, OP_LOAD, depth, in_gs_at_twice(depth, SLOT_CONTEXT));
	emit_narrow(as, OP_LOAD, depth, at_offset(depth, CONTEXT_ROOT));
	emit(as, OP_COMPARE, depth, in_gs(AREA_SIDE_ROOT));
	emit_branch(as, IF_NOT_EQUAL, otherwise);
	emit_depth(as, depth, frame);
	emit(as, OP_SUB, depth, in_gs(AREA_SIDE_START));
	emit(as, OP_ADD, depth, in_gs(AREA_SIDE_BIAS));
	emit_jump(as, inside);
	label_bind(as, otherwise);
}

static void compare_with_side_window(struct assembler *as, enum reg depth, enum slot_use use)
{
	emit(as, OP_SUB, depth, in_gs(AREA_SIDE_START));
	emit(as, OP_COMPARE, depth, in_gs(use == SLOT_READ ? AREA_SIDE_OWN_SIZE : AREA_SIDE_SIZE));
}

void emit_check_side_window(struct assembler *as, enum reg depth, enum slot_use use, label outside)
{
	compare_with_side_window(as, depth, use);
	emit_branch(as, IF_NOT_BELOW, outside);
	if (use != SLOT_UNUSED)
		emit(as, OP_ADD, depth, in_gs(AREA_SIDE_BIAS));
}

void emit_try_side_window(struct assembler *as, enum reg depth, enum slot_use use, label inside)
{
	label elsewhere = label_new(as);
	if (use != SLOT_UNUSED) {
		emit_check_side_window(as, depth, use, elsewhere);
		emit_jump(as, inside);
	} else {
		compare_with_side_window(as, depth, use);
		emit_branch(as, IF_BELOW, inside);
	}
	label_bind(as, elsewhere);
}

void emit_save_frame(struct assembler *as, const struct scratch *scratch, uint32_t function_id,
		     enum frame_need need, bool has_open_call)
{
	enum reg context = scratch->first, depth = scratch->second;
	enum reg call = scratch->spare == REG_NONE ? context : scratch->spare;
	if (need >= NEEDS_CONTEXT) {
		emit(as, OP_STORE, context, in_gs_at_twice(depth, SLOT_CONTEXT));
		emit_store_constant(as, in_gs_at_twice(depth, SLOT_FUNCTION), (int32_t)function_id);
	}
	if (need != NEEDS_OUTER_CALL)
		return;
	if (!has_open_call)
		emit_load_open_call(as, call);
	emit(as, OP_STORE, call, in_gs_at_twice(depth, SLOT_OUTER_CALL));
	emit_store_constant(as, in_gs_at_twice(depth, SLOT_OUTER_MARK), NO_FRAME);
	if (call == context)
		emit_load_context(as, context);
}

void emit_restore_frame(struct assembler *as, const struct scratch *scratch, uint32_t function_id,
			bool shares_slot, label foreign)
{
	enum reg reg = scratch->first, call = scratch->second;
	enum reg thread = scratch->spare == REG_NONE ? reg : scratch->spare;
	emit_compare_32(as, in_gs_at_twice(reg, SLOT_FUNCTION), (int32_t)function_id);
	emit_branch(as, IF_NOT_EQUAL, foreign);
	if (call != REG_NONE)
		emit(as, OP_LOAD, call, in_gs_at_twice(reg, SLOT_OUTER_CALL));
	if (call != REG_NONE && shares_slot) {
		label is_intact = label_new(as);
		emit_compare_32(as, in_gs_at_twice(reg, SLOT_OUTER_MARK), NO_FRAME);
		emit_branch(as, IF_EQUAL, is_intact);
		emit_load_constant(as, call, UNKNOWN_CALL);
		label_bind(as, is_intact);
	}
	emit(as, OP_LOAD, reg, in_gs_at_twice(reg, SLOT_CONTEXT));
	emit_set_context(as, reg);
	if (call == REG_NONE)
		return;
	emit(as, OP_LOAD, thread, in_gs(AREA_THREAD));
	emit(as, OP_STORE, call, at_offset(thread, THREAD_OPEN_CALL));
	if (thread == reg)
		emit_load_context(as, reg);
}

static struct location in_original(struct assembler *as, uint64_t vaddr)
{
	return at_label(label_at(as, SECTION_ORIGINAL, vaddr));
}

struct location target_of(struct assembler *as, const struct insn *insn)
{
	if (insn->operand.base == REG_IP)
		return in_original(as, insn->target);
	struct location location = { .operand = insn->operand, .in_fs = insn->in_fs };
	if (insn->operand.base == REG_SP)
		location.operand.displacement += as->stack_depth;
	return location;
}

void emit_load_target(struct assembler *as, enum reg to, const struct insn *insn)
{
	if (insn->operand.in_memory || insn->operand.base != to)
		emit(as, OP_LOAD, to, target_of(as, insn));
}

void emit_jump_to_target(struct assembler *as, const struct insn *insn)
{
	emit_jump_to(as, target_of(as, insn));
}

void emit_jump_to_register(struct assembler *as, enum reg reg)
{
	emit_jump_to(as, in_register(reg));
}

void emit_hold_target(struct assembler *as, enum reg target)
{
	emit(as, OP_STORE, target, at_offset(REG_SP, as->stack_depth + HELD_TARGET));
}

void emit_jump_to_held_target(struct assembler *as)
{
	emit_jump_to(as, at_offset(REG_SP, HELD_TARGET));
}

void emit_branch_if_target_is(struct assembler *as, const struct scratch *scratch, uint64_t vaddr,
			      label then)
{
	emit(as, OP_ADDRESS, scratch->second, in_original(as, vaddr));
	emit(as, OP_COMPARE, scratch->first, in_register(scratch->second));
	emit_branch(as, IF_EQUAL, then);
}

void emit_measure_target(struct assembler *as, const struct scratch *scratch, uint64_t start,
			 uint32_t size, bool if_inside, label then)
{
	emit(as, OP_ADDRESS, scratch->second, in_original(as, start));
	emit(as, OP_SUB, scratch->first, in_register(scratch->second));
	emit_compare_constant(as, scratch->first, (int32_t)size);
	emit_branch(as, if_inside ? IF_BELOW : IF_NOT_BELOW, then);
}

void emit_recover_target(struct assembler *as, const struct scratch *scratch, uint64_t start)
{
	emit(as, OP_ADDRESS, scratch->second, in_original(as, start));
	emit(as, OP_ADD, scratch->first, in_register(scratch->second));
}

void emit_translate_target(struct assembler *as, const struct scratch *scratch, label table,
			   label missing)
{
	enum reg target = scratch->first, base = scratch->second;
	emit_address_of(as, base, table);
	emit(as, OP_LOAD_SIGNED_32, target,
	     (struct location){ .operand = { base, target, 4, true, 0 } });
	emit(as, OP_TEST, target, in_register(target));
	emit_branch(as, IF_NOT_NEGATIVE, missing);
	emit(as, OP_ADD, target, in_register(base));
}
