#include "arch/x86_64/syscall.h"

#include "arch/x86_64/assembler.h"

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

static size_t replace_number(uint8_t *code, size_t size, uint64_t address, uint32_t number,
			     uint64_t routine, size_t (*encode)(uint8_t *, uint64_t, uint64_t))
{
	uint8_t wrapper[CALL_SIZE + SYSCALL_SIZE] = { 0xb8 }; /* mov $number, %eax */
	memcpy(wrapper + 1, &number, sizeof(number));
	memcpy(wrapper + CALL_SIZE, syscall_code, SYSCALL_SIZE);
	uint8_t *load = memmem(code, size, wrapper, sizeof(wrapper));
	uint64_t from = load ? address + (load - code) : 0;
	int64_t distance = (int64_t)(routine - from - CALL_SIZE);
	if (!load || distance != (int32_t)distance)
		return 0;
	return load - code + encode(load, from, routine);
}

size_t call_before_syscall(uint8_t *code, size_t size, uint64_t address, uint32_t number,
			   uint64_t routine)
{
	return replace_number(code, size, address, number, routine, encode_call);
}

size_t jump_before_syscall(uint8_t *code, size_t size, uint64_t address, uint32_t number,
			   uint64_t routine)
{
	return replace_number(code, size, address, number, routine, encode_jump);
}
