#include "arch/x86_64/idioms.h"

#include "arch/x86_64/assembler.h"
#include "arch/x86_64/machine.h"

#include <string.h>

enum {
	SIGNATURE_SIZE = 8,
	TRAP_SIZE = 7,
	LONGEST_THUNK = 32,
};

static struct insn blank_insn(uint64_t vaddr, size_t size, enum flow flow)
{
	return (struct insn){ .vaddr = vaddr,
			      .operand = { .base = REG_NONE, .index = REG_NONE },
			      .size = size,
			      .flow = flow,
			      .probe_cost = PROBE_EMULATED,
			      .condition = CONDITION_OTHER,
			      .destination = REG_NONE,
			      .source = REG_NONE,
			      .bit_index = REG_NONE };
}

/* With -fsanitize=function, clang up to 15 begins a function with a jump over "v2" and its type. */
static bool decode_signature(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	if (size < SIGNATURE_SIZE || memcmp(code, "\xeb\x06v2", 4) != 0)
		return false;
	*out = blank_insn(vaddr, SIGNATURE_SIZE, FLOW_NEXT);
	out->probe_cost = PROBE_UNSAFE;
	out->is_signature = true;
	return true;
}

static bool is_top_of_stack(const struct operand *operand)
{
	return operand->base == REG_SP && operand->index == REG_NONE && !operand->displacement;
}

/*
 * A thunk calls over a loop that traps speculation. Then it drops the new return address, which
 * makes it a return, or replaces that by a register, which makes it a jump.
 */
static bool decode_thunk(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	struct insn change;
	if (size < CALL_SIZE + TRAP_SIZE || code[0] != 0xe8 ||
	    memcmp(code + 2, "\0\0\0\xf3\x90\x0f\xae\xe8\xeb", 9) != 0)
		return false;
	size_t at = CALL_SIZE + code[1];
	if (code[1] < TRAP_SIZE || at > LONGEST_THUNK || at >= size ||
	    !insn_decode(code + at, size - at, vaddr + at, &change))
		return false;
	at += change.size;
	bool returns = change.action == ACTION_ADDRESS && change.sp_change == RETURN_ADDRESS_SIZE;
	bool jumps = change.action == ACTION_MOVE && change.destination == IN_OPERAND &&
		     change.width == RETURN_ADDRESS_SIZE && change.source < REG_IP &&
		     is_top_of_stack(&change.operand);
	if (at >= size || code[at] != 0xc3 || !(returns || jumps))
		return false;
	*out = blank_insn(vaddr, at + 1, returns ? FLOW_RETURN : FLOW_INDIRECT_JUMP);
	out->is_thunk = true;
	out->reads = out->writes = REG_BIT(REG_SP);
	if (jumps) {
		out->operand.base = change.source;
		out->reads |= REG_BIT(change.source);
	}
	return true;
}

/* gcc makes an indirect call of a thunk that jumps: it jumps over it, to a call of it. */
static bool decode_thunk_call(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	if (size < SHORT_JUMP_SIZE || code[0] != 0xeb || code[1] > LONGEST_THUNK)
		return false;
	size_t call = SHORT_JUMP_SIZE + code[1];
	int32_t distance = -(code[1] + CALL_SIZE);
	if (call + CALL_SIZE > size || code[call] != 0xe8 ||
	    memcmp(code + call + 1, &distance, sizeof(distance)) != 0 ||
	    !decode_thunk(code + SHORT_JUMP_SIZE, code[1], vaddr, out) ||
	    out->flow != FLOW_INDIRECT_JUMP)
		return false;
	out->size = call + CALL_SIZE;
	out->flow = FLOW_INDIRECT_CALL;
	return true;
}

bool idiom_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out)
{
	return decode_signature(code, size, vaddr, out) || decode_thunk(code, size, vaddr, out) ||
	       decode_thunk_call(code, size, vaddr, out);
}
