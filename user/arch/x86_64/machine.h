/* Registers as ptrace and BPF present them. The two layouts begin alike. */
#pragma once

#include "arch/x86_64/insn.h"
#include "shared/runtime.h"

#include <sys/user.h>

/* The byte that a uprobe puts in place. */
#define BREAKPOINT 0xcc

/* The offset of a register, or NO_REGISTER for REG_NONE. */
uint8_t register_offset(enum reg reg);

unsigned long long *register_in(struct user_regs_struct *regs, enum reg reg);
uint64_t register_value(const struct user_regs_struct *regs, enum reg reg);

void registers_from_saved(struct user_regs_struct *regs, const struct saved_registers *saved);
void registers_to_saved(const struct user_regs_struct *regs, struct saved_registers *saved);
