/* Boils Zydis's description of an instruction down to a struct insn. */
#include "arch/x86_64/decoded.h"

#include <pthread.h>
#include <sys/param.h>

static ZydisDecoder decoder;
static pthread_once_t decoder_once = PTHREAD_ONCE_INIT;

static void init_decoder(void)
{
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static void read_memory_operand(const struct decoded *decoded, const ZydisDecodedOperand *operand,
				struct insn *insn)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	insn->operand = (struct operand){
		.base = reg_from_zydis(memory->base),
		.index = reg_from_zydis(memory->index),
		.scale = memory->scale,
		.in_memory = true,
		.displacement = (int32_t)memory->disp.value,
	};
	insn->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	if (insn->operand.base == REG_IP) {
		insn->target = insn->vaddr + insn->size + memory->disp.value;
		insn->rip_offset = decoded->info.raw.disp.offset;
		insn->immovable |= memory->base == ZYDIS_REGISTER_EIP;
	}
}

static void read_operands(const struct decoded *decoded, struct insn *insn)
{
	for (int i = 0; i < decoded->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		bool is_visible = i < decoded->info.operand_count_visible;
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			if (is_visible)
				read_memory_operand(decoded, operand, insn);
			if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
			    (is_visible || operand->mem.segment != ZYDIS_REGISTER_SS))
				insn->may_fault = true;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
			if (operand->imm.is_relative)
				insn->target = insn->vaddr + insn->size + operand->imm.value.u;
			else
				insn->immediate = operand->imm.value.s;
		} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
			insn->uses_gs |= operand->reg.value == ZYDIS_REGISTER_GS &&
					 operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		}
	}
}

static void read_transfer(const struct decoded *decoded, struct insn *insn, enum flow direct,
			  enum flow indirect)
{
	const ZydisDecodedOperand *target = &decoded->operands[0];
	insn->flow = target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? direct : indirect;
	if (target->type == ZYDIS_OPERAND_TYPE_REGISTER)
		insn->operand.base = reg_from_zydis(target->reg.value);
	if (target->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return;
	insn->in_fs = target->mem.segment == ZYDIS_REGISTER_FS;
	/* A struct operand cannot say that an address has only 32 bits. */
	insn->immovable |=
		target->mem.segment == ZYDIS_REGISTER_GS || decoded->info.address_width != 64;
}

static void read_branch(const ZydisDecodedInstruction *info, struct insn *insn)
{
	uint8_t family = info->opcode & 0xf0;
	insn->flow = FLOW_BRANCH;
	if (family == (info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80))
		insn->condition = info->opcode & 0x0f;
	else
		insn->immovable = info->mnemonic != ZYDIS_MNEMONIC_JRCXZ;
}

static void read_flow(const struct decoded *decoded, struct insn *insn)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	insn->immovable |= info->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
		read_transfer(decoded, insn, FLOW_JUMP, FLOW_INDIRECT_JUMP);
		break;
	case ZYDIS_MNEMONIC_CALL:
		read_transfer(decoded, insn, FLOW_CALL, FLOW_INDIRECT_CALL);
		break;
	case ZYDIS_MNEMONIC_RET:
		insn->flow = FLOW_RETURN;
		break;
	case ZYDIS_MNEMONIC_IRET:
	case ZYDIS_MNEMONIC_IRETD:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_UIRET:
		insn->flow = FLOW_RETURN;
		insn->immovable = true;
		break;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		insn->flow = FLOW_TRAP;
		break;
	default:
		if (info->raw.imm[0].is_relative)
			read_branch(info, insn);
	}
}

static void read_traits(const ZydisDecodedInstruction *info, struct insn *insn)
{
	insn->uses_gs |= (info->attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0;
	insn->may_fault |=
		insn->flow == FLOW_TRAP || (info->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED);
	insn->is_syscall = info->mnemonic == ZYDIS_MNEMONIC_SYSCALL;
	insn->starts_with_lock = info->raw.prefix_count && info->raw.prefixes[0].value == 0xf0;
	switch (info->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		insn->is_padding = true;
		break;
	case ZYDIS_MNEMONIC_INT3:
		insn->is_padding = true;
		insn->may_fault = true;
		break;
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_DIV:
	case ZYDIS_MNEMONIC_IDIV:
		insn->may_fault = true;
		break;
	case ZYDIS_MNEMONIC_SYSENTER:
		insn->immovable = true;
		break;
	case ZYDIS_MNEMONIC_RDGSBASE:
	case ZYDIS_MNEMONIC_WRGSBASE:
		insn->uses_gs = true;
		break;
	default:
		break;
	}
}

static enum action action_of(const struct decoded *decoded)
{
	switch (decoded->info.mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVZX:
		return ACTION_MOVE;
	case ZYDIS_MNEMONIC_MOVSX:
	case ZYDIS_MNEMONIC_MOVSXD:
	case ZYDIS_MNEMONIC_CDQE:
	case ZYDIS_MNEMONIC_CWDE:
		return ACTION_MOVE_SIGNED;
	case ZYDIS_MNEMONIC_LEA:
		return ACTION_ADDRESS;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_INC:
		return ACTION_ADD;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_DEC:
		return ACTION_SUBTRACT;
	case ZYDIS_MNEMONIC_AND:
		return ACTION_AND;
	case ZYDIS_MNEMONIC_OR:
		return decoded->operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? ACTION_SET_BITS
										 : ACTION_OTHER;
	case ZYDIS_MNEMONIC_SHL:
		return ACTION_SHIFT_LEFT;
	case ZYDIS_MNEMONIC_ROL:
	case ZYDIS_MNEMONIC_ROR:
	case ZYDIS_MNEMONIC_RORX:
	case ZYDIS_MNEMONIC_BSF:
	case ZYDIS_MNEMONIC_TZCNT:
		return ACTION_RENUMBER;
	case ZYDIS_MNEMONIC_CMP:
		return ACTION_COMPARE;
	case ZYDIS_MNEMONIC_TEST:
		return ACTION_TEST;
	case ZYDIS_MNEMONIC_PUSH:
		return ACTION_PUSH;
	case ZYDIS_MNEMONIC_LEAVE:
		return ACTION_LEAVE;
	default:
		return ACTION_OTHER;
	}
}

static uint8_t location_of(const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return IN_OPERAND;
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return IN_IMMEDIATE;
	bool is_high_byte =
		operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH;
	return is_high_byte ? REG_NONE : reg_from_zydis(operand->reg.value);
}

static void read_action(const struct decoded *decoded, struct insn *insn)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	insn->action = action_of(decoded);
	if (insn->action == ACTION_PUSH) {
		insn->source = location_of(&operands[0]);
	} else if (decoded->info.mnemonic == ZYDIS_MNEMONIC_INC ||
		   decoded->info.mnemonic == ZYDIS_MNEMONIC_DEC) {
		insn->destination = location_of(&operands[0]);
		insn->source = IN_IMMEDIATE;
		insn->immediate = 1;
		insn->width = insn->source_width = operands[0].size / 8;
	} else if (insn->action != ACTION_OTHER && insn->action != ACTION_LEAVE) {
		insn->destination = location_of(&operands[0]);
		insn->source = location_of(&operands[1]);
		insn->width = operands[0].size / 8;
		insn->source_width = operands[1].size / 8;
	} else if (decoded_clears_register(decoded)) {
		insn->action = ACTION_MOVE;
		insn->destination = location_of(&operands[0]);
		insn->source = IN_IMMEDIATE;
		insn->width = insn->source_width = operands[0].size / 8;
	}
}

static uint8_t bit_index_of(const struct decoded *decoded)
{
	switch (decoded->info.mnemonic) {
	case ZYDIS_MNEMONIC_BT:
	case ZYDIS_MNEMONIC_SHL:
	case ZYDIS_MNEMONIC_SHR:
		return MIN(location_of(&decoded->operands[1]), REG_NONE);
	case ZYDIS_MNEMONIC_SHLX:
	case ZYDIS_MNEMONIC_SHRX:
		return location_of(&decoded->operands[2]);
	default:
		return REG_NONE;
	}
}

/* What an instruction that writes rsp adds to it; false if that is not a constant. */
static bool find_sp_change(const struct decoded *decoded, const struct insn *insn, int64_t *out)
{
	const ZydisDecodedInstruction *info = &decoded->info;
	const ZydisDecodedOperand *first = &decoded->operands[0];
	if (info->meta.category == ZYDIS_CATEGORY_PUSH) {
		*out = -(info->operand_width / 8);
		return true;
	}
	if (info->meta.category == ZYDIS_CATEGORY_POP) {
		*out = info->operand_width / 8;
		return !info->operand_count_visible || location_of(first) != REG_SP;
	}
	/* Speculative load hardening puts in bits that are 0 on every path that is really taken. */
	if (info->mnemonic == ZYDIS_MNEMONIC_OR && location_of(&decoded->operands[1]) < REG_IP) {
		*out = 0;
		return true;
	}
	if (insn->width != 8)
		return false;
	if (insn->action == ACTION_ADDRESS) {
		*out = insn->operand.displacement;
		return insn->operand.base == REG_SP && insn->operand.index == REG_NONE;
	}
	if (insn->source != IN_IMMEDIATE ||
	    (insn->action != ACTION_ADD && insn->action != ACTION_SUBTRACT))
		return false;
	*out = insn->action == ACTION_ADD ? insn->immediate : -insn->immediate;
	return *out <= INT32_MAX;
}

static void read_stack_effect(const struct decoded *decoded, struct insn *insn)
{
	int64_t change;
	if (!(insn->writes & REG_BIT(REG_SP)) || insn->flow != FLOW_NEXT)
		return;
	if (find_sp_change(decoded, insn, &change))
		insn->sp_change = (int32_t)change;
	else
		insn->sets_sp = true;
}

static bool moves_by_condition(const ZydisDecodedInstruction *info)
{
	return info->meta.category == ZYDIS_CATEGORY_CMOV ||
	       info->meta.category == ZYDIS_CATEGORY_SETCC;
}

/* `sbb %eax, %eax` makes a mask of the carry, and leaves that flag as it was. */
static bool spreads_carry(const struct decoded *decoded)
{
	const ZydisDecodedOperand *operands = decoded->operands;
	return decoded->info.mnemonic == ZYDIS_MNEMONIC_SBB &&
	       operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	       operands[0].reg.value == operands[1].reg.value;
}

static void read_condition(const struct decoded *decoded, struct insn *insn)
{
	if (moves_by_condition(&decoded->info))
		insn->condition = decoded->info.opcode & 0x0f;
	else if (spreads_carry(decoded))
		insn->condition = CONDITION_BELOW;
	else
		return;
	insn->width = decoded->operands[0].size / 8;
}

static bool selects(const ZydisDecodedInstruction *info)
{
	static const ZydisMnemonic choosers[] = {
		ZYDIS_MNEMONIC_SBB,    ZYDIS_MNEMONIC_ADC,    ZYDIS_MNEMONIC_MINSS,
		ZYDIS_MNEMONIC_MINSD,  ZYDIS_MNEMONIC_MAXSS,  ZYDIS_MNEMONIC_MAXSD,
		ZYDIS_MNEMONIC_CMPSS,  ZYDIS_MNEMONIC_CMPSD,  ZYDIS_MNEMONIC_VMINSS,
		ZYDIS_MNEMONIC_VMINSD, ZYDIS_MNEMONIC_VMAXSS, ZYDIS_MNEMONIC_VMAXSD,
		ZYDIS_MNEMONIC_VCMPSS, ZYDIS_MNEMONIC_VCMPSD,
	};
	for (size_t i = 0; i < sizeof(choosers) / sizeof(*choosers); i++)
		if (info->mnemonic == choosers[i])
			return true;
	return moves_by_condition(info);
}

/* Compilers also move and clear plain data with vector instructions. */
static bool is_vector(const struct decoded *decoded)
{
	ZydisInstructionCategory category = decoded->info.meta.category;
	return (category == ZYDIS_CATEGORY_SSE || category == ZYDIS_CATEGORY_AVX ||
		category == ZYDIS_CATEGORY_AVX2 || category == ZYDIS_CATEGORY_AVX512) &&
	       decoded->info.operand_count && decoded->operands[0].element_count > 1;
}

bool decode_in_full(const uint8_t *code, size_t size, uint64_t vaddr, struct decoded *decoded,
		    struct insn *out)
{
	ZydisDecoderContext context;
	pthread_once(&decoder_once, init_decoder);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, &context, code, size,
						      &decoded->info)) ||
	    ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder, &context, &decoded->info,
						   decoded->operands, decoded->info.operand_count)))
		return false;
	*out = (struct insn){
		.vaddr = vaddr,
		.size = decoded->info.length,
		.selects = selects(&decoded->info),
		.is_vector = is_vector(decoded),
		.operand = { .base = REG_NONE, .index = REG_NONE },
		.condition = CONDITION_OTHER,

		.destination = REG_NONE,
		.source = REG_NONE,
		.bit_index = bit_index_of(decoded),
	};
	/* A long nop spells out a memory operand but has none. */
	if (decoded->info.mnemonic != ZYDIS_MNEMONIC_NOP)
		read_operands(decoded, out);
	read_flow(decoded, out);
	read_traits(&decoded->info, out);
	read_action(decoded, out);
	read_condition(decoded, out);
	decoded_find_accesses(decoded, out);
	read_stack_effect(decoded, out);
	out->probe_cost = decoded_probe_cost(decoded, out);
	return true;
}
