/* An instruction as Zydis describes it; shared by the files that fill in a struct insn. */
#pragma once

#include "arch/x86_64/insn.h"

#include <Zydis/Zydis.h>

struct decoded {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT]; /* The visible ones come first. */
};

/* reg_from_zydis counts on these runs of 16; Zydis promises no order. */
_Static_assert(ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_AX == 3 * 16 - 1 &&
		       ZYDIS_REGISTER_R15B - ZYDIS_REGISTER_AH == 16 - 1,
	       "Zydis numbers its registers differently");

/* The general register that this is, or is a part of; REG_IP; or else REG_NONE. */
static inline enum reg reg_from_zydis(ZydisRegister reg)
{
	if (reg >= ZYDIS_REGISTER_AX && reg <= ZYDIS_REGISTER_R15)
		return (reg - ZYDIS_REGISTER_AX) % 16;
	if (reg >= ZYDIS_REGISTER_AL && reg <= ZYDIS_REGISTER_BL)
		return reg - ZYDIS_REGISTER_AL;
	if (reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_R15B)
		return reg - ZYDIS_REGISTER_AH;
	return reg == ZYDIS_REGISTER_RIP || reg == ZYDIS_REGISTER_EIP ? REG_IP : REG_NONE;
}

/* As insn_decode, which calls this for the forms that it has not seen. */
bool decode_in_full(const uint8_t *code, size_t size, uint64_t vaddr, struct decoded *decoded,
		    struct insn *out);
/* Whether it is an idiom for 0, such as a register xor itself. */
bool decoded_clears_register(const struct decoded *decoded);
/* Sets `reads` and `writes`. */
void decoded_find_accesses(const struct decoded *decoded, struct insn *insn);
enum probe_cost decoded_probe_cost(const struct decoded *decoded, const struct insn *insn);
