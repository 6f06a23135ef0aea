/* The registers that a BPF program is given, by their roles. */
#pragma once

#include "shared/layout.h"

#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define PROBE_REGISTERS struct pt_regs
#define REGS_FLAGS(regs) ((regs)->eflags)
#define REGS_PC(regs) ((regs)->rip)
#define REGS_SP(regs) ((regs)->rsp)
#define REGS_LEAF_CONTEXT(regs) ((regs)->r11)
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
