#include "arch/x86_64/tail_link.h"

#include "arch/x86_64/abi.h"
#include "arch/x86_64/encoding.h"

/* The runtime's make_tail_link finds the same place. */
static void find_place(struct assembler *as, const struct tail_jump *jump, enum reg place)
{
	const struct operand *operand = &jump->insn->operand;
	if (operand->in_memory)
		emit_load_target(as, place, jump->insn);
	struct operand sum = { operand->in_memory ? place : operand->base, REG_CALL_SCRATCH, 1,
			       true, (int32_t)(jump->site * TAIL_LINK_SITE_FACTOR) };
	emit(as, OP_ADDRESS, place, (struct location){ .operand = sum });
	emit_narrow(as, OP_AND, place, in_gs(AREA_TAIL_MASK));
	emit(as, OP_ADD, place, in_gs(AREA_TABLES));
}

static void expect(struct assembler *as, enum reg reg, struct location location, label missing)
{
	emit(as, OP_COMPARE, reg, location);
	emit_branch(as, IF_NOT_EQUAL, missing);
}

/* A signal handler may give the place to another link between the two loads from it. */
void emit_follow_tail_link(struct assembler *as, const struct tail_jump *jump)
{
	enum reg place = jump->scratch.first, link = jump->scratch.second, reg = REG_CALL_SCRATCH;
	label missing = jump->missing;
	find_place(as, jump, place);
	label_bind(as, jump->again);
	emit(as, OP_LOAD, link, at_offset(place, RECENT_LINKS_OFFSET));
	emit(as, OP_TEST, link, in_register(link));
	emit_branch(as, IF_EQUAL, missing);

	emit(as, OP_LOAD, reg, at_offset(reg, CONTEXT_CALL));
	if (jump->site)
		emit_add_constant(as, reg, (int32_t)CALL_WORD(0, jump->site));
	expect(as, reg, at_offset(link, LINK_CALL), missing);
	emit_address_of(as, reg, jump->file_start);
	emit(as, OP_ADD, reg, at_offset(link, LINK_TARGET));
	expect(as, reg, target_of(as, jump->insn), missing);
	emit(as, OP_LOAD, reg,
	     at_offset(place, RECENT_LINKS_OFFSET + offsetof(struct recent_link, context)));
	expect(as, reg, at_offset(link, LINK_CONTEXT), missing);
	emit_increment(as, at_offset(link, LINK_COUNT));
}

void emit_try_other_place(struct assembler *as, const struct tail_jump *jump)
{
	label none = label_new(as);
	emit_test_bits(as, jump->scratch.first, RECENT_LINK_SIZE);
	emit_branch(as, IF_NOT_EQUAL, none);
	emit_add_constant(as, jump->scratch.first, RECENT_LINK_SIZE);
	emit_load_context(as, REG_CALL_SCRATCH);
	emit_jump(as, jump->again);
	label_bind(as, none);
}

void emit_load_tail_code(struct assembler *as, const struct tail_jump *jump)
{
	emit_address_of(as, jump->scratch.first, jump->code_start);
	emit(as, OP_ADD, jump->scratch.first, at_offset(jump->scratch.second, LINK_CODE));
}

void emit_wish_for_link(struct assembler *as, const struct scratch *scratch, uint64_t start,
			uint32_t size)
{
	label elsewhere = label_new(as);
	emit_address_of(as, scratch->second, label_at(as, SECTION_ORIGINAL, start + size - 1));
	emit(as, OP_SUB, scratch->second, in_register(scratch->first));
	emit_compare_constant(as, scratch->second, (int32_t)size);
	emit_branch(as, IF_NOT_BELOW, elsewhere);
	emit_set_bit(as, scratch->first, TARGET_WANTS_LINK_BIT);
	label_bind(as, elsewhere);
}
