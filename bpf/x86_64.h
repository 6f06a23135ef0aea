/* The registers that a BPF program is given, by their roles. */
#pragma once

#include "shared/layout.h"

#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define REGS_PC(regs) ((regs)->rip)
#define REGS_SP(regs) ((regs)->rsp)
#define REGS_ARE_IN_SYSCALL(regs) ((__s64)(regs)->orig_rax >= 0)
#define REGS_ARE_STEPPING(regs) ((regs)->eflags & 0x100)
/* In a perf sample, the kernel sets this reserved flag if the address has no skid. */
#define REGS_HAVE_EXACT_PC(regs) ((regs)->eflags & 0x8)

/* The arguments of a function, as the runtime passes a request. */
#define REGS_ARG0(regs) ((regs)->rdi)
#define REGS_ARG1(regs) ((regs)->rsi)
#define REGS_ARG2(regs) ((regs)->rdx)
#define REGS_ARG3(regs) ((regs)->rcx)
#define REGS_ARG4(regs) ((regs)->r8)

/* Conditions come in pairs, in the order of jcc's opcodes; the odd one is the negation. */
static __always_inline __u32 condition_holds(const struct pt_regs *regs, __u8 condition)
{
	if (condition == ALWAYS)
		return 1;
	__u64 flags = regs->eflags;
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u32 pairs = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		      parity << 5 | less << 6 | (less | zero) << 7;
	return ((pairs >> (condition >> 1 & 7)) ^ condition) & 1;
}
