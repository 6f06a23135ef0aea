#include "arch/x86_64/syscall.h"

#include <string.h>
#include <sys/syscall.h>

const uint8_t syscall_code[SYSCALL_SIZE] = { 0x0f, 0x05 };

/* The constant that an instruction puts in eax, or -1. */
static int32_t number_loaded(const struct insn *insn, const uint8_t *bytes)
{
	int32_t number = -1;
	if (insn->size == 5 && bytes[0] == 0xb8)
		memcpy(&number, bytes + 1, sizeof(number));
	else if (insn->size == 7 && !memcmp(bytes, "\x48\xc7\xc0", 3))
		memcpy(&number, bytes + 3, sizeof(number));
	else if (insn->size == 2 && !memcmp(bytes, "\x31\xc0", 2))
		number = 0;
	return number;
}

bool may_start_thread(const struct insn *insns, size_t count, const uint8_t *bytes)
{
	int32_t number = -1;
	for (size_t i = 0; i < count; bytes += insns[i++].size) {
		if (insns[i].size == SYSCALL_SIZE && !memcmp(bytes, syscall_code, SYSCALL_SIZE) &&
		    (number < 0 || number == SYS_clone || number == SYS_clone3 ||
		     number == SYS_fork || number == SYS_vfork || number == SYS_rt_sigreturn))
			return true;
		if (insns[i].writes & REG_BIT(REG_AX))
			number = number_loaded(&insns[i], bytes);
	}
	return false;
}
