/* The jumps and calls that replace original code. Their addresses are known: no labels. */
#include "arch/x86_64/encoding.h"

#include <string.h>

static size_t encode_relative(uint8_t *out, uint8_t opcode, uint64_t from, uint64_t to)
{
	uint32_t distance = to - (from + JUMP_SIZE);
	out[0] = opcode;
	memcpy(out + 1, &distance, sizeof(distance));
	return JUMP_SIZE;
}

size_t encode_jump(uint8_t *out, uint64_t from, uint64_t to)
{
	return encode_relative(out, OPCODE_JUMP, from, to);
}

size_t encode_call(uint8_t *out, uint64_t from, uint64_t to)
{
	return encode_relative(out, OPCODE_CALL, from, to);
}

size_t encode_short_jump(uint8_t *out, uint64_t from, uint64_t to)
{
	out[0] = OPCODE_SHORT_JUMP;
	out[1] = to - (from + SHORT_JUMP_SIZE);
	return SHORT_JUMP_SIZE;
}

size_t encode_call_by_register(uint8_t *out, enum reg reg)
{
	const uint8_t call[CALL_BY_REGISTER_SIZE] = { REX | is_extended(reg), OPCODE_GROUP_5,
						      0xd0 | (reg & 7) };
	memcpy(out, call, sizeof(call));
	return sizeof(call);
}

size_t encode_absolute_jump(uint8_t *out, uint64_t to)
{
	static const uint8_t jump_through_next_word[] = { OPCODE_GROUP_5, 0x25, 0, 0, 0, 0 };
	memcpy(mempcpy(out, jump_through_next_word, sizeof(jump_through_next_word)), &to,
	       sizeof(to));
	return ABSOLUTE_JUMP_SIZE;
}

uint8_t jump_opcode(bool is_short)
{
	return is_short ? OPCODE_SHORT_JUMP : OPCODE_JUMP;
}

/* nop, two segment prefixes and the REX prefixes. */
const uint8_t idle_bytes[IDLE_BYTE_COUNT] = { 0x90, 0x2e, 0x3e, 0x40, 0x41, 0x42, 0x43,
					      0x44, 0x45, 0x46, 0x47, 0x48, 0x49, 0x4a,
					      0x4b, 0x4c, 0x4d, 0x4e, 0x4f };
