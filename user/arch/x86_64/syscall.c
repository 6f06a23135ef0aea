#include "arch/x86_64/syscall.h"

#include <string.h>

const uint8_t syscall_code[SYSCALL_SIZE] = { 0x0f, 0x05 };

const uint8_t *find_only_third_argument(const uint8_t *code, size_t size, uint32_t constant)
{
	uint8_t load[1 + sizeof(constant)] = { 0xba }; /* mov $constant, %edx */
	memcpy(load + 1, &constant, sizeof(constant));
	const uint8_t *found = memmem(code, size, load, sizeof(load));
	if (!found || memmem(found + 1, code + size - (found + 1), load, sizeof(load)))
		return NULL;
	return found + 1;
}

bool may_hold_call(const uint8_t *code, size_t size, int64_t target)
{
	int32_t distance;
	for (size_t end = 1 + sizeof(distance); end <= size; end++) {
		const uint8_t *opcode = code + end - sizeof(distance) - 1;
		memcpy(&distance, opcode + 1, sizeof(distance));
		if ((int64_t)end + distance == target && (*opcode == 0xe8 || *opcode == 0xe9))
			return true;
	}
	return false;
}
