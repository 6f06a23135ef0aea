/*
 * The calling convention: registers by their roles, and the idioms of compilers that analysis has
 * to know. Code outside this folder names no register but these, REG_SP and REG_IP.
 */
#pragma once

#include "arch/x86_64/insn.h"

#define REG_FP REG_BP
#define REG_FIRST_ARGUMENT REG_DI
#define REG_SECOND_ARGUMENT REG_SI
#define REG_RESULT REG_AX
#define REG_SYSCALL_NUMBER REG_AX
#define REG_STATIC_CHAIN REG_10
/* No argument is passed in it, so a call sequence may take it. */
#define REG_CALL_SCRATCH REG_11
/* So may it take this one, if no static chain is passed. */
#define REG_CALL_TARGET REG_10

/* With rax, which tells a variadic function how many vector registers are in use. */
#define REGSET_ARGUMENTS                                                                           \
	(REG_BIT(REG_DI) | REG_BIT(REG_SI) | REG_BIT(REG_DX) | REG_BIT(REG_CX) | REG_BIT(REG_8) |  \
	 REG_BIT(REG_9) | REG_BIT(REG_AX))
#define REGSET_TEMPORARIES (REG_BIT(REG_10) | REG_BIT(REG_11))
/* The arguments of __morestack. */
#define REGSET_STACK_GROWTH REGSET_TEMPORARIES
#define REGSET_CALLER_SAVED (REGSET_ARGUMENTS | REGSET_TEMPORARIES)
#define REGSET_CALLEE_SAVED (REGSET_GENERAL & ~REGSET_CALLER_SAVED)
/* clang's preserve_most and preserve_all keep these too, which no other function pops in a row. */
#define REGSET_PRESERVED_MOST (REG_BIT(REG_8) | REG_BIT(REG_9) | REG_BIT(REG_10))
/* Its preserve_none takes the first arguments in these, and a late one in REG_CALL_SCRATCH. */
#define REGSET_PRESERVED_NONE                                                                      \
	(REG_BIT(REG_12) | REG_BIT(REG_13) | REG_BIT(REG_14) | REG_BIT(REG_15))
/* Microsoft's convention, which a function may ask for, preserves rsi and rdi too. */
#define REGSET_RESULTS (REG_BIT(REG_AX) | REG_BIT(REG_DX) | REG_BIT(REG_SI) | REG_BIT(REG_DI))

/* The caller-saved registers that compilers take last, in that order. */
#define SPARE_REGISTERS                                                                            \
	{                                                                                          \
		REG_11, REG_10, REG_9, REG_8, REG_CX                                               \
	}

/* What stands before the abort handler of a restartable sequence: a ud1 that holds RSEQ_SIG. */
#define RSEQ_SIGNATURE_CODE "\x0f\xb9\x3d\x53\x30\x05\x53"

/* A call through a TLS descriptor looks like this, and keeps every register but the result's. */
static inline bool insn_may_call_tls_descriptor(const struct insn *call)
{
	const struct operand *operand = &call->operand;
	return operand->in_memory && operand->base == REG_AX && operand->index == REG_NONE &&
	       operand->displacement == 0 && call->size <= 3;
}

/* Whether it is a movabs, with which the large code model loads the address of every callee. */
static inline bool insn_loads_far_address(const struct insn *insn, enum reg reg)
{
	return insn->source == IN_IMMEDIATE && insn->size == 10 && insn->destination == reg;
}

#define STACK_CHECK 1 /* The instruction of the three below that names the limit. */

/*
 * Whether a function begins by comparing where its frame will end with a limit, as OCaml's do. C
 * may do that too, but does not find the limit by a register that its caller has set and that
 * lasts.
 */
static inline bool insns_check_stack(const struct insn *insns, size_t count)
{
	return count > 2 && insns[0].action == ACTION_ADDRESS && insns[0].operand.base == REG_SP &&
	       insns[0].operand.displacement < 0 && insns[1].action == ACTION_COMPARE &&
	       insns[1].destination == insns[0].destination && insns[1].operand.in_memory &&
	       REG_BIT(insns[0].destination) & REGSET_TEMPORARIES &&
	       REG_BIT(insns[1].operand.base) & REGSET_CALLEE_SAVED & ~REG_BIT(REG_SP) &&
	       insns[1].operand.index == REG_NONE && insns[2].flow == FLOW_BRANCH;
}
