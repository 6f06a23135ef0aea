#include "arch/x86_64/machine.h"

#include "shared/layout.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/user.h>

#define AT(name) offsetof(struct user_regs_struct, name)

uint8_t register_offset(enum reg reg)
{
	static const uint8_t offsets[] = {
		AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp), AT(rsi), AT(rdi), AT(r8),
		AT(r9),	 AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(rip), NO_REGISTER,
	};
	return offsets[reg];
}

bool machine_has_area_register(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}
