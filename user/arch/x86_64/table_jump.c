#include "arch/x86_64/table_jump.h"

#include "arch/x86_64/encoding.h"

/* The last instruction before `end` that changes one of the registers, or NULL. */
static const struct insn *last_write(const struct insn *first, const struct insn *end, regset regs)
{
	while (end-- > first)
		if (end->writes & regs)
			return end;
	return NULL;
}

static bool is_entry(const struct insn *insn, uint8_t size)
{
	return insn->operand.in_memory && insn->operand.index < REG_IP &&
	       insn->operand.scale == size && !insn->in_fs;
}

/* jmp *table(, index, 8), or the same by way of a register. */
static struct table_jump match_absolute(const struct insn *first, const struct insn *jump,
					uint64_t table)
{
	const struct insn *load = jump->operand.in_memory || jump == first ? jump : jump - 1;
	bool loads_target = load->action == ACTION_MOVE && load->source_width == 8 &&
			    load->destination == jump->operand.base;
	if ((load != jump && !loads_target) || !is_entry(load, 8) ||
	    load->operand.base != REG_NONE || (uint64_t)load->operand.displacement != table)
		return (struct table_jump){ 0 };
	return (struct table_jump){ jump - load + 1, load->operand.index, REG_NONE, load->writes,
				    false };
}

static bool loads_address(const struct insn *insn, uint64_t vaddr)
{
	return insn->action == ACTION_ADDRESS && insn->width == 8 && insn->operand.base == REG_IP &&
	       insn->target == vaddr;
}

/* movslq (base, index, 4), target; add base, target; jmp *target; with others in between. */
static struct table_jump match_relative(const struct insn *first, const struct insn *jump,
					uint64_t table)
{
	enum reg target = jump->operand.base;
	const struct insn *add =
		jump->operand.in_memory ? NULL : last_write(first, jump, REG_BIT(target));
	const struct insn *load = add ? last_write(first, add, REG_BIT(target)) : NULL;
	if (!load || add->action != ACTION_ADD || add->width != 8 ||
	    load->action != ACTION_MOVE_SIGNED || load->width != 8 || load->source_width != 4 ||
	    !is_entry(load, 4) || load->operand.displacement || load->operand.base >= REG_IP ||
	    add->source != load->operand.base || add->source == target)
		return (struct table_jump){ 0 };
	const struct insn *base = last_write(first, load, REG_BIT(load->operand.base));
	struct table_jump match = { 3, load->operand.index, load->operand.base,
				    load->writes | add->writes,
				    base && loads_address(base, table) };
	if (load + 2 == jump)
		return match;
	match.insn_count = !last_write(load, jump, REG_BIT(match.index) | REG_BIT(match.base));
	match.skipped_writes = 0;
	return match;
}

struct table_jump table_jump_match(const struct insn *insns, uint32_t count, uint64_t table,
				   bool is_absolute)
{
	const struct insn *jump = &insns[count - 1];
	if (jump->flow != FLOW_INDIRECT_JUMP)
		return (struct table_jump){ 0 };
	return is_absolute ? match_absolute(insns, jump, table)
			   : match_relative(insns, jump, table);
}

void emit_table_lookup(struct assembler *as, const struct table_jump *jump, enum reg target,
		       uint64_t table, uint32_t entry_count, label own_table, label otherwise)
{
	if (jump->base != REG_NONE && !jump->is_base_known) {
		emit(as, OP_ADDRESS, target, at_label(label_at(as, SECTION_ORIGINAL, table)));
		emit(as, OP_COMPARE, target, in_register(jump->base));
		emit_branch(as, IF_NOT_EQUAL, otherwise);
	}
	emit_compare_constant(as, jump->index, (int32_t)entry_count);
	emit_branch(as, IF_NOT_BELOW, otherwise);
	emit(as, OP_ADDRESS, target, at_label(own_table));
	emit(as, OP_ADD, target,
	     (struct location){ .operand = { target, jump->index, 8, true, 0 } });
}

/* A distance of 64 bits, which is negative. */
void emit_table_entry(struct assembler *as, uint32_t index, label code)
{
	const int32_t sign = -1;
	emit_distance(as, code, (int32_t)(index * sizeof(int64_t)));
	emit_data(as, &sign, sizeof(sign));
}

/* The target serves as the table's base: adding 8 times its distance from `last` leaves 7 times. */
void emit_label_lookup(struct assembler *as, enum reg target, enum reg spare, uint64_t first,
		       uint64_t last, label table, label otherwise)
{
	struct location entry = { .operand = { target, spare, LABEL_ENTRY_SIZE + 1, true, 0 } };
	emit(as, OP_ADDRESS, spare, at_label(label_at(as, SECTION_ORIGINAL, last)));
	emit(as, OP_SUB, spare, in_register(target));
	emit_compare_constant(as, spare, (int32_t)(last - first + 1));
	emit_branch(as, IF_NOT_BELOW, otherwise);
	emit_displaced(as, OP_LOAD_SIGNED_32, spare, entry, last, table);
	emit(as, OP_TEST, spare, in_register(spare));
	emit_branch(as, IF_EQUAL, otherwise);
	emit(as, OP_ADD, spare, in_register(target));
}
