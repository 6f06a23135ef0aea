#include "arch/x86_64/decoded.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define VADDR 0x1000
#define DECODE(...)                                                                                \
	decode((const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))
#define assert_cost(cost, ...) assert_int_equal(DECODE(__VA_ARGS__).probe_cost, cost)

static struct insn decode(const uint8_t *code, size_t size)
{
	struct insn insn;
	assert_true(insn_decode(code, size, VADDR, &insn));
	assert_int_equal(insn.size, size);
	return insn;
}

static void bytes_that_are_cut_short_or_invalid_are_no_instruction(void **state)
{
	(void)state;
	struct insn insn;
	assert_false(insn_decode((const uint8_t[]){ 0xe8, 0 }, 2, VADDR, &insn));
	assert_false(insn_decode((const uint8_t[]){ 0x06 }, 1, VADDR, &insn));
}

static void a_branch_has_its_condition_and_target(void **state)
{
	(void)state;
	struct insn insn = DECODE(0x0f, 0x87, 0x10, 0, 0, 0); /* ja */
	assert_int_equal(insn.flow, FLOW_BRANCH);
	assert_int_equal(insn.condition, CONDITION_ABOVE);
	assert_int_equal(insn.target, VADDR + 6 + 0x10);
}

static void loop_and_xbegin_are_branches_that_cannot_move(void **state)
{
	(void)state;
	const struct insn insns[] = { DECODE(0xe2, 0), DECODE(0xc7, 0xf8, 0, 0, 0, 0) };
	for (size_t i = 0; i < 2; i++) {
		assert_int_equal(insns[i].flow, FLOW_BRANCH);
		assert_int_equal(insns[i].condition, CONDITION_OTHER);
		assert_true(insns[i].immovable);
	}
}

static void a_rip_relative_operand_counts_from_after_the_immediate(void **state)
{
	(void)state;
	struct insn insn = DECODE(0x80, 0x3d, 0x20, 0, 0, 0, 1); /* cmpb $1, 0x20(%rip) */
	assert_int_equal(insn.rip_offset, 2);
	assert_int_equal(insn.target, VADDR + 7 + 0x20);
}

static void an_indirect_call_names_its_operand(void **state)
{
	(void)state;
	struct insn insn = DECODE(0x42, 0xff, 0x54, 0xcb, 0x10); /* call *16(%rbx,%r9,8) */
	assert_int_equal(insn.flow, FLOW_INDIRECT_CALL);
	assert_true(insn.operand.in_memory);
	assert_int_equal(insn.operand.base, REG_BX);
	assert_int_equal(insn.operand.index, REG_9);
	assert_int_equal(insn.operand.scale, 8);
	assert_int_equal(insn.operand.displacement, 16);
	assert_int_equal(insn.reads, REG_BIT(REG_BX) | REG_BIT(REG_9) | REG_BIT(REG_SP));
}

static void the_kernel_emulates_a_few_plain_instructions(void **state)
{
	(void)state;
	assert_cost(PROBE_EMULATED, 0x90);	       /* nop */
	assert_cost(PROBE_EMULATED, 0x41, 0x57);       /* push %r15 */
	assert_cost(PROBE_EMULATED, 0x74, 0);	       /* je */
	assert_cost(PROBE_EMULATED, 0xeb, 0);	       /* jmp */
	assert_cost(PROBE_EMULATED, 0xe8, 0, 0, 0, 0); /* call */
}

static void ordinary_instructions_are_stepped(void **state)
{
	(void)state;
	assert_cost(PROBE_STEPPED, 0xc3);		    /* ret */
	assert_cost(PROBE_STEPPED, 0xf3, 0x0f, 0x1e, 0xfa); /* endbr64 */
	assert_cost(PROBE_STEPPED, 0x6a, 1);		    /* push $1 */
	assert_cost(PROBE_STEPPED, 0x66, 0x0f, 0xef, 0xc0); /* pxor */
	assert_cost(PROBE_STEPPED, 0xff, 0xe0);		    /* jmp *%rax */
}

static void what_the_kernel_refuses_or_gets_wrong_is_unsafe(void **state)
{
	(void)state;
	assert_cost(PROBE_UNSAFE, 0xf0, 0xff, 0x07);		       /* lock incl (%rdi) */
	assert_cost(PROBE_UNSAFE, 0x3e, 0xff, 0xe0);		       /* notrack jmp */
	assert_cost(PROBE_UNSAFE, 0xc5, 0xf9, 0xeb, 0xc1);	       /* vpor */
	assert_cost(PROBE_UNSAFE, 0xf3, 0xaa);			       /* rep stosb */
	assert_cost(PROBE_UNSAFE, 0x0f, 0x1f, 0x44, 0x00, 0x00);       /* nopl 0(%rax, %rax) */
	assert_cost(PROBE_UNSAFE, 0x49, 0x90);			       /* xchg %rax, %r8 */
	assert_cost(PROBE_UNSAFE, 0x8e, 0xd0);			       /* mov %eax, %ss */
	assert_cost(PROBE_UNSAFE, 0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0); /* The padded TLS call. */
	assert_cost(PROBE_UNSAFE, 0xcc);			       /* int3 */
	assert_cost(PROBE_UNSAFE, 0xf4);			       /* hlt */
	assert_cost(PROBE_UNSAFE, 0x0f, 0x0b);			       /* ud2 */
	assert_cost(PROBE_UNSAFE, 0x0f, 0x05);			       /* syscall */
	assert_cost(PROBE_UNSAFE, 0x9c);			       /* pushf */
	assert_cost(PROBE_UNSAFE, 0x9d);			       /* popf */
}

static void a_whole_write_is_no_read(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0xb8, 1, 0, 0, 0).reads, 0); /* mov $1, %eax */
	assert_int_equal(DECODE(0x31, 0xc0).reads, 0);	     /* xor %eax, %eax */
	assert_int_equal(DECODE(0x31, 0xc0).writes, REG_BIT(REG_AX) | REGSET_FLAGS);
}

static void a_partial_write_is_a_read(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0xb7, 1).reads, REG_BIT(REG_BX));	   /* mov $1, %bh */
	assert_int_equal(DECODE(0x40, 0xb7, 1).reads, REG_BIT(REG_DI));	   /* mov $1, %dil */
	assert_int_equal(DECODE(0x41, 0xb7, 1).reads, REG_BIT(REG_15));	   /* mov $1, %r15b */
	assert_int_equal(DECODE(0x66, 0x31, 0xc0).reads, REG_BIT(REG_AX)); /* xor %ax, %ax */
	assert_true(DECODE(0x9f).reads & REG_BIT(REG_AX));		   /* lahf */
}

static void a_conditional_write_is_a_read(void **state)
{
	(void)state;
	assert_true(DECODE(0x0f, 0x44, 0xc1).reads & REG_BIT(REG_AX)); /* cmove %ecx, %eax */
	assert_true(DECODE(0x0f, 0xbc, 0xc1).reads & REG_BIT(REG_AX)); /* bsf %ecx, %eax */
	assert_true(DECODE(0x0f, 0xb1, 0x0f).reads & REG_BIT(REG_AX)); /* cmpxchg %ecx, (%rdi) */
}

static void flags_that_may_be_left_alone_pass_through(void **state)
{
	(void)state;
	struct insn shift = DECODE(0xd3, 0xe0);	  /* shl %cl, %eax */
	struct insn compare = DECODE(0xf3, 0xa6); /* repe cmpsb */
	assert_int_equal((shift.reads | shift.writes) & REGSET_FLAGS, 0);
	assert_int_equal(compare.writes & REGSET_FLAGS, 0);
}

static void a_shift_by_a_constant_reads_no_flags(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0xc1, 0xe0, 3).reads, REG_BIT(REG_AX)); /* shl $3, %eax */
}

static void an_increment_leaves_one_flag_alone(void **state)
{
	(void)state;
	regset flags = DECODE(0xff, 0xc0).writes & REGSET_FLAGS;       /* inc %eax */
	assert_int_equal(flags | DECODE(0x72, 0).reads, REGSET_FLAGS); /* jc */
	assert_int_not_equal(flags, REGSET_FLAGS);
}

static void a_decrement_subtracts_one(void **state)
{
	(void)state;
	struct insn insn = DECODE(0xff, 0xc9); /* dec %ecx */
	assert_int_equal(insn.action, ACTION_SUBTRACT);
	assert_int_equal(insn.destination, REG_CX);
	assert_int_equal(insn.source, IN_IMMEDIATE);
	assert_int_equal(insn.immediate, 1);
}

static void a_bit_test_and_a_shift_name_their_index(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0x48, 0x0f, 0xa3, 0xf8).bit_index, REG_DI); /* bt %rdi, %rax */
	assert_int_equal(DECODE(0x48, 0xd3, 0xe8).bit_index, REG_CX);	    /* shr %cl, %rax */
	assert_int_equal(DECODE(0xc1, 0xe8, 3).bit_index, REG_NONE);	    /* shr $3, %eax */
}

static void a_string_instruction_steps_its_registers(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0xf3, 0xa4).writes,
			 REG_BIT(REG_CX) | REG_BIT(REG_SI) | REG_BIT(REG_DI));
}

static void a_system_call_follows_the_kernels_convention(void **state)
{
	(void)state;
	struct insn insn = DECODE(0x0f, 0x05);
	assert_int_equal(insn.flow, FLOW_NEXT);
	assert_int_equal(insn.writes, REG_BIT(REG_AX) | REG_BIT(REG_CX) | REG_BIT(REG_11));
	assert_int_equal(insn.reads, REG_BIT(REG_AX) | REG_BIT(REG_DI) | REG_BIT(REG_SI) |
					     REG_BIT(REG_DX) | REG_BIT(REG_10) | REG_BIT(REG_8) |
					     REG_BIT(REG_9));
}

static void constant_changes_of_rsp_are_known(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0x55).sp_change, -8);			 /* push %rbp */
	assert_int_equal(DECODE(0x9d).sp_change, 8);			 /* popf */
	assert_int_equal(DECODE(0x48, 0x83, 0xec, 0x80).sp_change, 128); /* sub $-128, %rsp */
	assert_int_equal(DECODE(0x48, 0x8d, 0x64, 0x24, 0xf0).sp_change,
			 -16);			     /* lea -16(%rsp), %rsp */
	assert_int_equal(DECODE(0xc3).sp_change, 0); /* ret */
}

static void other_changes_of_rsp_set_it(void **state)
{
	(void)state;
	assert_true(DECODE(0xc9).sets_sp);		     /* leave */
	assert_true(DECODE(0x5c).sets_sp);		     /* pop %rsp */
	assert_true(DECODE(0x48, 0x29, 0xc4).sets_sp);	     /* sub %rax, %rsp */
	assert_true(DECODE(0x48, 0x83, 0xe4, 0xf0).sets_sp); /* and $-16, %rsp */
}

static void only_real_accesses_may_fault(void **state)
{
	(void)state;
	assert_true(DECODE(0x8b, 0x07).may_fault);	  /* mov (%rdi), %eax */
	assert_true(DECODE(0xf7, 0xf9).may_fault);	  /* idiv %ecx */
	assert_true(DECODE(0xaa).may_fault);		  /* stosb */
	assert_false(DECODE(0x8d, 0x07).may_fault);	  /* lea (%rdi), %eax */
	assert_false(DECODE(0x0f, 0x1f, 0x00).may_fault); /* nopl (%rax) */
	assert_false(DECODE(0x55).may_fault);		  /* push %rbp */
}

static void uses_of_gs_are_seen(void **state)
{
	(void)state;
	assert_true(DECODE(0x65, 0x8b, 0x07).uses_gs);		   /* mov %gs:(%rdi), %eax */
	assert_true(DECODE(0xf3, 0x48, 0x0f, 0xae, 0xd8).uses_gs); /* wrgsbase %rax */
	assert_false(DECODE(0x64, 0x8b, 0x07).uses_gs);		   /* mov %fs:(%rdi), %eax */
}

/* Few different bytes begin the instructions, so that each form comes with many numbers. */
static void a_known_form_decodes_as_it_would_in_full(void **state)
{
	(void)state;
	size_t valid = 0;
	for (unsigned int round = 0; round < 400000; round++) {
		static const uint8_t starts[] = { 0x48, 0x66, 0x0f, 0xc5, 0x41, 0x67 };
		static const uint8_t middles[] = { 0x05, 0x44, 0x84, 0xc4, 0xec, 0xe0, 0x24, 0x25 };
		uint8_t code[2 * ZYDIS_MAX_INSTRUCTION_LENGTH];
		for (size_t i = 0; i < sizeof(code); i++)
			code[i] = random() % 4 ? random() : 0;
		size_t start = random() % 2;
		if (start)
			code[0] = starts[random() % sizeof(starts)];
		code[start + 1] = middles[random() % sizeof(middles)];
		code[start + 2] = middles[random() % sizeof(middles)];
		struct decoded decoded;
		struct insn quick, full;
		bool is_valid = decode_in_full(code, sizeof(code), round, &decoded, &full);
		form_number form;
		size_t size = round % 2 ? sizeof(code) : ZYDIS_MAX_INSTRUCTION_LENGTH;
		assert_int_equal(insn_decode_form(code, size, round, &quick, &form), is_valid);
		if (!is_valid)
			continue;
		assert_memory_equal(&quick, &full, sizeof(full));
		insns_decode_again(code, size, round, &form, 1, &quick);
		assert_memory_equal(&quick, &full, sizeof(full));
		valid++;
	}
	assert_true(valid > 200000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(bytes_that_are_cut_short_or_invalid_are_no_instruction),
		cmocka_unit_test(a_branch_has_its_condition_and_target),
		cmocka_unit_test(loop_and_xbegin_are_branches_that_cannot_move),
		cmocka_unit_test(a_rip_relative_operand_counts_from_after_the_immediate),
		cmocka_unit_test(an_indirect_call_names_its_operand),
		cmocka_unit_test(the_kernel_emulates_a_few_plain_instructions),
		cmocka_unit_test(ordinary_instructions_are_stepped),
		cmocka_unit_test(what_the_kernel_refuses_or_gets_wrong_is_unsafe),
		cmocka_unit_test(a_whole_write_is_no_read),
		cmocka_unit_test(a_partial_write_is_a_read),
		cmocka_unit_test(a_conditional_write_is_a_read),
		cmocka_unit_test(flags_that_may_be_left_alone_pass_through),
		cmocka_unit_test(a_shift_by_a_constant_reads_no_flags),
		cmocka_unit_test(an_increment_leaves_one_flag_alone),
		cmocka_unit_test(a_decrement_subtracts_one),
		cmocka_unit_test(a_bit_test_and_a_shift_name_their_index),
		cmocka_unit_test(a_string_instruction_steps_its_registers),
		cmocka_unit_test(a_system_call_follows_the_kernels_convention),
		cmocka_unit_test(constant_changes_of_rsp_are_known),
		cmocka_unit_test(other_changes_of_rsp_set_it),
		cmocka_unit_test(only_real_accesses_may_fault),
		cmocka_unit_test(uses_of_gs_are_seen),
		cmocka_unit_test(a_known_form_decodes_as_it_would_in_full),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
