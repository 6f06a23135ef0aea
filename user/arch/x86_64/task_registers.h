/* The registers of a stopped task, by their roles. Only this folder knows which is which. */
#pragma once

#include "arch/x86_64/insn.h"
#include "shared/runtime.h"

#include <sys/user.h>

#define SYSCALL_ARGS 6
#define DWARF_SP 7 /* The stack pointer's number in unwind tables. */

struct registers {
	struct user_regs_struct raw; /* As PTRACE_GETREGS gives them. */
};

uint64_t registers_pc(const struct registers *regs);
void registers_set_pc(struct registers *regs, uint64_t pc);
uint64_t registers_sp(const struct registers *regs);
void registers_set_sp(struct registers *regs, uint64_t sp);
uint64_t registers_flags(const struct registers *regs);
/* The register by which promoted code finds its struct thread_area. */
uint64_t registers_area(const struct registers *regs);
void registers_set_area(struct registers *regs, uint64_t area);
/* The register by which the C library finds the thread's own storage. */
uint64_t registers_thread_pointer(const struct registers *regs);
/* At the first instruction of a signal handler: the address of its ucontext. */
uint64_t registers_signal_context(const struct registers *regs);
/* At the first instruction of a function: its first or second argument, from 0. */
uint64_t registers_argument(const struct registers *regs, int index);
/* False in a program for another word size. */
bool registers_are_native(const struct registers *regs);
/* A task with these faults as it leaves the kernel, unless it enters a signal handler. */
void registers_set_tripwire(struct registers *regs);
bool registers_have_tripwire(const struct registers *regs);

/* The system call that the task is stopped in; negative if it is in none. */
long registers_syscall_number(const struct registers *regs);
/* Makes the kernel take the task to be in no system call, so that it restarts none. */
void registers_leave_syscall(struct registers *regs);
/* Chooses the call that the next system call instruction makes. */
void registers_set_next_syscall(struct registers *regs, long number);
/* Steps back to the system call instruction that the task has just run. */
void registers_rewind_syscall(struct registers *regs);
/* At a system call's stop: whether the call is being entered, and not left. */
bool registers_enter_syscall(const struct registers *regs);
uint64_t registers_syscall_arg(const struct registers *regs, int index); /* From 0. */
void registers_set_syscall_arg(struct registers *regs, int index, uint64_t value);
int64_t registers_syscall_result(const struct registers *regs);
void registers_set_syscall_result(struct registers *regs, int64_t result);

/* For a register that analysis has named, as in a frame's rule. */
uint64_t registers_get(const struct registers *regs, enum reg reg);
void registers_set(struct registers *regs, enum reg reg, uint64_t value);
/* In every general register that holds it. */
void registers_replace_value(struct registers *regs, uint64_t value, uint64_t replacement);

/* To and from the registers that a signal frame holds. The others stay as they are. */
void registers_from_saved(struct registers *regs, const struct saved_registers *saved);
void registers_to_saved(const struct registers *regs, struct saved_registers *saved);
