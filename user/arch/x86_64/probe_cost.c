/*
 * What a uprobe does to an instruction. The kernel may refuse a probe without a word, and has
 * accepted some that changed the program's result, so whatever is not listed here is unsafe.
 */
#include "arch/x86_64/decoded.h"

enum {
	OPCODE_PUSH_FIRST = 0x50,
	OPCODE_PUSH_LAST = 0x57,
	OPCODE_NOP = 0x90,
	PREFIX_REX_B = 0x41,
	PREFIX_OPERAND_SIZE = 0x66,
};

static bool has_unsafe_prefix(const struct decoded *decoded, const struct insn *insn)
{
	for (int i = 0; i < decoded->info.raw.prefix_count; i++) {
		switch (decoded->info.raw.prefixes[i].value) {
		case 0x26: /* es */
		case 0x2e: /* cs */
		case 0x36: /* ss */
		case 0x3e: /* ds, or notrack */
		case 0xf0: /* lock */
			return true;
		case PREFIX_OPERAND_SIZE:
			if (insn->flow != FLOW_NEXT)
				return true;
			break;
		default:
			break;
		}
	}
	return false;
}

static bool names_system_register(const struct decoded *decoded)
{
	for (int i = 0; i < decoded->info.operand_count_visible; i++) {
		if (decoded->operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;
		ZydisRegister reg = decoded->operands[i].reg.value;
		if (reg >= ZYDIS_REGISTER_ES && reg <= ZYDIS_REGISTER_DR15)
			return true;
	}
	return false;
}

static bool is_safe_kind(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_BINARY:
	case ZYDIS_CATEGORY_BITBYTE:
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_CMOV:
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_CONVERT:
	case ZYDIS_CATEGORY_DATAXFER:
	case ZYDIS_CATEGORY_LOGICAL:
	case ZYDIS_CATEGORY_LOGICAL_FP:
	case ZYDIS_CATEGORY_RET:
	case ZYDIS_CATEGORY_ROTATE:
	case ZYDIS_CATEGORY_SETCC:
	case ZYDIS_CATEGORY_SHIFT:
	case ZYDIS_CATEGORY_SSE:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_X87_ALU:
		return true;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_PUSH ||
		       info->mnemonic == ZYDIS_MNEMONIC_POP ||
		       info->mnemonic == ZYDIS_MNEMONIC_LEA ||
		       info->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
		       info->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	}
}

static bool is_emulated(const ZydisDecodedInstruction *info, const struct insn *insn)
{
	if (insn->flow == FLOW_JUMP || insn->flow == FLOW_BRANCH || insn->flow == FLOW_CALL)
		return info->raw.prefix_count == 0;
	return info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && info->opcode >= OPCODE_PUSH_FIRST &&
	       info->opcode <= OPCODE_PUSH_LAST &&
	       (info->length == 1 ||
		(info->length == 2 && info->raw.prefixes[0].value == PREFIX_REX_B));
}

/* Newer kernels rewrite a probed nop of 5 or 10 bytes into a call, and map a page for it. */
static bool is_plain_long_nop(const struct decoded *decoded, const struct insn *insn)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	return info->mnemonic == ZYDIS_MNEMONIC_NOP && info->length > 1 && info->length != 5 &&
	       info->length < 10 && !has_unsafe_prefix(decoded, insn);
}

enum probe_cost decoded_probe_cost(const struct decoded *decoded, const struct insn *insn)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	if (info->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		return PROBE_UNSAFE;
	if (is_plain_long_nop(decoded, insn))
		return PROBE_STEPPED;
	/* The kernel skips whatever has this opcode, even an exchange with r8. */
	if (info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && info->opcode == OPCODE_NOP)
		return info->length == 1 ? PROBE_EMULATED : PROBE_UNSAFE;
	if (!is_safe_kind(info) || insn->immovable || insn->in_fs ||
	    has_unsafe_prefix(decoded, insn) || names_system_register(decoded) ||
	    (info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED) ||
	    (insn->flow == FLOW_BRANCH && insn->condition == CONDITION_OTHER))
		return PROBE_UNSAFE;
	return is_emulated(info, insn) ? PROBE_EMULATED : PROBE_STEPPED;
}
