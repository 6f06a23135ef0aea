#include "arch/x86_64/machine.h"

#include "base/array.h"
#include "shared/layout.h"

#define AT(name) offsetof(struct user_regs_struct, name)

uint8_t register_offset(enum reg reg)
{
	static const uint8_t offsets[] = {
		AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp), AT(rsi), AT(rdi), AT(r8),
		AT(r9),	 AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(rip), NO_REGISTER,
	};
	return offsets[reg];
}

unsigned long long *register_in(struct user_regs_struct *regs, enum reg reg)
{
	return (unsigned long long *)((char *)regs + register_offset(reg));
}

uint64_t register_value(const struct user_regs_struct *regs, enum reg reg)
{
	return *(const unsigned long long *)((const char *)regs + register_offset(reg));
}

static const enum reg saved_order[] = { REG_8,	REG_9,	REG_10, REG_11, REG_12,
					REG_13, REG_14, REG_15, REG_DI, REG_SI,
					REG_BP, REG_BX, REG_DX, REG_AX, REG_CX };

void registers_from_saved(struct user_regs_struct *regs, const struct saved_registers *saved)
{
	for (size_t i = 0; i < COUNT_OF(saved_order); i++)
		*register_in(regs, saved_order[i]) = saved->general[i];
	regs->rsp = saved->sp;
	regs->rip = saved->ip;
}

void registers_to_saved(const struct user_regs_struct *regs, struct saved_registers *saved)
{
	for (size_t i = 0; i < COUNT_OF(saved_order); i++)
		saved->general[i] = register_value(regs, saved_order[i]);
	saved->sp = regs->rsp;
	saved->ip = regs->rip;
}
