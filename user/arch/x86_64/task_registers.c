#include "arch/x86_64/task_registers.h"

#include "arch/x86_64/machine.h"
#include "arch/x86_64/syscall.h"
#include "base/array.h"

#include <errno.h>
#include <string.h>

enum {
	CODE_SEGMENT_64 = 0x33,
	NULL_SEGMENT = 3, /* With the privilege that ptrace insists on. */
};

static const enum reg syscall_args[SYSCALL_ARGS] = { REG_DI, REG_SI, REG_DX, REG_10, REG_8, REG_9 };
static const enum reg saved_order[] = { REG_8,	REG_9,	REG_10, REG_11, REG_12,
					REG_13, REG_14, REG_15, REG_DI, REG_SI,
					REG_BP, REG_BX, REG_DX, REG_AX, REG_CX };

uint64_t registers_pc(const struct registers *regs)
{
	return regs->raw.rip;
}

void registers_set_pc(struct registers *regs, uint64_t pc)
{
	regs->raw.rip = pc;
}

uint64_t registers_sp(const struct registers *regs)
{
	return regs->raw.rsp;
}

void registers_set_sp(struct registers *regs, uint64_t sp)
{
	regs->raw.rsp = sp;
}

uint64_t registers_flags(const struct registers *regs)
{
	return regs->raw.eflags;
}

uint64_t registers_area(const struct registers *regs)
{
	return regs->raw.gs_base;
}

void registers_set_area(struct registers *regs, uint64_t area)
{
	regs->raw.gs_base = area;
}

uint64_t registers_thread_pointer(const struct registers *regs)
{
	return regs->raw.fs_base;
}

uint64_t registers_signal_context(const struct registers *regs)
{
	return regs->raw.rdx;
}

uint64_t registers_argument(const struct registers *regs, int index)
{
	return index ? regs->raw.rsi : regs->raw.rdi;
}

bool registers_are_native(const struct registers *regs)
{
	return regs->raw.cs == CODE_SEGMENT_64;
}

void registers_set_tripwire(struct registers *regs)
{
	regs->raw.ss = NULL_SEGMENT;
}

bool registers_have_tripwire(const struct registers *regs)
{
	return regs->raw.ss == NULL_SEGMENT;
}

long registers_syscall_number(const struct registers *regs)
{
	return (long)regs->raw.orig_rax;
}

void registers_leave_syscall(struct registers *regs)
{
	regs->raw.orig_rax = -1;
}

void registers_set_next_syscall(struct registers *regs, long number)
{
	regs->raw.rax = number;
}

void registers_rewind_syscall(struct registers *regs)
{
	regs->raw.rip -= SYSCALL_SIZE;
}

/* The kernel presets this result on entry. */
bool registers_enter_syscall(const struct registers *regs)
{
	return registers_syscall_result(regs) == -ENOSYS;
}

uint64_t registers_syscall_arg(const struct registers *regs, int index)
{
	return registers_get(regs, syscall_args[index]);
}

void registers_set_syscall_arg(struct registers *regs, int index, uint64_t value)
{
	registers_set(regs, syscall_args[index], value);
}

int64_t registers_syscall_result(const struct registers *regs)
{
	return (int64_t)regs->raw.rax;
}

void registers_set_syscall_result(struct registers *regs, int64_t result)
{
	regs->raw.rax = result;
}

uint64_t registers_get(const struct registers *regs, enum reg reg)
{
	uint64_t value;
	memcpy(&value, (const char *)&regs->raw + register_offset(reg), sizeof(value));
	return value;
}

void registers_set(struct registers *regs, enum reg reg, uint64_t value)
{
	memcpy((char *)&regs->raw + register_offset(reg), &value, sizeof(value));
}

void registers_replace_value(struct registers *regs, uint64_t value, uint64_t replacement)
{
	for (enum reg reg = 0; reg <= REG_15; reg++)
		if (registers_get(regs, reg) == value)
			registers_set(regs, reg, replacement);
}

void registers_from_saved(struct registers *regs, const struct saved_registers *saved)
{
	for (size_t i = 0; i < COUNT_OF(saved_order); i++)
		registers_set(regs, saved_order[i], saved->general[i]);
	regs->raw.rsp = saved->sp;
	regs->raw.rip = saved->ip;
}

void registers_to_saved(const struct registers *regs, struct saved_registers *saved)
{
	for (size_t i = 0; i < COUNT_OF(saved_order); i++)
		saved->general[i] = registers_get(regs, saved_order[i]);
	saved->sp = regs->raw.rsp;
	saved->ip = regs->raw.rip;
}
