/* Registers: their names and numbers, and which of them an instruction reads and writes. */
#include "arch/x86_64/decoded.h"
#include "base/array.h"

#include <string.h>

enum reg reg_from_dwarf(uint64_t number)
{
	static const uint8_t first[] = { REG_AX, REG_DX, REG_CX, REG_BX,
					 REG_SI, REG_DI, REG_BP, REG_SP };
	if (number < COUNT_OF(first))
		return first[number];
	return number <= REG_15 ? (enum reg)number : REG_NONE;
}

enum reg reg_from_name(const char *name)
{
	for (int reg = REG_AX; reg <= REG_15; reg++)
		if (strcmp(name, ZydisRegisterGetString(ZYDIS_REGISTER_RAX + reg)) == 0)
			return reg;
	return REG_NONE;
}

static regset regset_of(ZydisRegister reg)
{
	return REG_BIT(reg_from_zydis(reg)) & REGSET_GENERAL;
}

static regset regset_of_flags(ZydisAccessedFlagsMask mask)
{
	static const ZydisAccessedFlagsMask flags[] = {
		ZYDIS_CPUFLAG_CF, ZYDIS_CPUFLAG_PF, ZYDIS_CPUFLAG_AF,
		ZYDIS_CPUFLAG_ZF, ZYDIS_CPUFLAG_SF, ZYDIS_CPUFLAG_OF,
	};
	regset set = 0;
	for (size_t i = 0; i < COUNT_OF(flags); i++)
		set |= (regset)((mask & flags[i]) != 0) << (16 + i);
	return set;
}

static void add_operand(const ZydisDecodedOperand *operand, struct insn *insn)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		insn->reads |= regset_of(operand->mem.base) | regset_of(operand->mem.index);
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return;
	regset reg = regset_of(operand->reg.value);
	bool is_partial = operand->reg.value < ZYDIS_REGISTER_EAX || operand->size < 32;
	if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		insn->writes |= reg;
	if (operand->actions != ZYDIS_OPERAND_ACTION_WRITE || is_partial)
		insn->reads |= reg;
}

bool decoded_clears_register(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	return (decoded->info.mnemonic == ZYDIS_MNEMONIC_XOR ||
		decoded->info.mnemonic == ZYDIS_MNEMONIC_SUB) &&
	       operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value && operands[0].size >= 32;
}

/* A shift by 0 leaves the flags alone. */
static bool may_shift_by_zero(const struct decoded *decoded)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	if (info->meta.category != ZYDIS_CATEGORY_SHIFT &&
	    info->meta.category != ZYDIS_CATEGORY_ROTATE)
		return false;
	const ZydisDecodedOperand *count = &decoded->operands[info->operand_count_visible - 1];
	return count->type != ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	       (count->imm.value.u & (info->operand_width == 64 ? 63 : 31)) == 0;
}

/* Whether what the instruction writes may also keep its old value. */
static bool writes_conditionally(const struct decoded *decoded)
{
	const ZydisInstructionAttributes repeats =
		ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
	return (decoded->info.attributes & repeats) || may_shift_by_zero(decoded);
}

/* What the kernel, a hypervisor or an older CPU does beyond Zydis's tables. */
static void add_unlisted(const struct decoded *decoded, struct insn *insn)
{
	switch (decoded->info.mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
		/* The flags come back as they were, and in r11 too. */
		insn->reads = REG_BIT(REG_AX) | REG_BIT(REG_DI) | REG_BIT(REG_SI) |
			      REG_BIT(REG_DX) | REG_BIT(REG_10) | REG_BIT(REG_8) | REG_BIT(REG_9);
		insn->writes = REG_BIT(REG_AX) | REG_BIT(REG_CX) | REG_BIT(REG_11);
		break;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_VMCALL:
	case ZYDIS_MNEMONIC_VMMCALL:
		insn->reads = REGSET_GENERAL | REGSET_FLAGS;
		insn->writes = REG_BIT(REG_AX);
		break;
	case ZYDIS_MNEMONIC_BSF:
	case ZYDIS_MNEMONIC_BSR:
	case ZYDIS_MNEMONIC_TZCNT: /* It is bsf on a CPU without BMI. */
	case ZYDIS_MNEMONIC_LZCNT:
	case ZYDIS_MNEMONIC_RDSSPD: /* A nop without a shadow stack. */
	case ZYDIS_MNEMONIC_RDSSPQ:
	case ZYDIS_MNEMONIC_LAR:
	case ZYDIS_MNEMONIC_LSL:
	case ZYDIS_MNEMONIC_XBEGIN:
		insn->reads |= insn->writes & REGSET_GENERAL;
		break;
	case ZYDIS_MNEMONIC_CPUID:
		insn->reads |= REG_BIT(REG_CX);
		break;
	case ZYDIS_MNEMONIC_XLAT:
		insn->reads |= REG_BIT(REG_AX);
		break;
	default:
		break;
	}
}

/* String instructions step the registers that they address memory with. */
static regset stepped_registers(const struct decoded *decoded)
{
	regset set = 0;
	if (decoded->info.meta.category == ZYDIS_CATEGORY_STRINGOP)
		for (int i = 0; i < decoded->info.operand_count; i++)
			if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
				set |= regset_of(decoded->operands[i].mem.base);
	return set;
}

void decoded_find_accesses(const struct decoded *decoded, struct insn *insn)
{
	if (decoded->info.mnemonic == ZYDIS_MNEMONIC_NOP)
		return;
	for (int i = 0; i < decoded->info.operand_count; i++)
		add_operand(&decoded->operands[i], insn);
	insn->writes |= stepped_registers(decoded);
	const ZydisAccessedFlags *flags = decoded->info.cpu_flags;
	if (flags && (decoded->info.attributes & ZYDIS_ATTRIB_CPUFLAG_ACCESS)) {
		insn->reads |= regset_of_flags(flags->tested);
		insn->writes |= regset_of_flags(flags->modified | flags->set_0 | flags->set_1 |
						flags->undefined);
	}
	if (decoded_clears_register(decoded))
		insn->reads = 0;
	if (writes_conditionally(decoded)) {
		insn->writes &= ~REGSET_FLAGS;
		insn->reads |= insn->writes;
	}
	add_unlisted(decoded, insn);
}
