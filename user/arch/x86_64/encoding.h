/* Single instructions, of which the sequences of this folder are made. */
#pragma once

#include "arch/x86_64/assembler.h"

enum {
	LONGEST_FORM = 10, /* Without its constant. */
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	REX = 0x40,
	REX_WIDE = 0x48,
	OPCODE_ESCAPE = 0x0f,
	OPCODE_CALL = 0xe8,
	OPCODE_JUMP = 0xe9,
	OPCODE_SHORT_JUMP = 0xeb,
	OPCODE_GROUP_5 = 0xff, /* call, jmp and push, by the register field. */
};

static inline bool is_extended(uint8_t reg)
{
	return reg >= REG_8 && reg <= REG_15;
}

/* The operand that is not a plain register or a constant. */
struct location {
	struct operand operand;
	bool in_gs;
	bool in_fs;
	label target; /* If the base is REG_IP. */
};

static inline struct location in_register(enum reg reg)
{
	return (struct location){ .operand = { .base = reg, .index = REG_NONE } };
}

static inline struct location at_offset(enum reg base, int32_t displacement)
{
	return (struct location){ .operand = { base, REG_NONE, 1, true, displacement } };
}

static inline struct location at_label(label target)
{
	return (struct location){ .operand = at_offset(REG_IP, 0).operand, .target = target };
}

static inline struct location in_gs(int32_t displacement)
{
	return (struct location){ .operand = at_offset(REG_NONE, displacement).operand,
				  .in_gs = true };
}

static inline struct location in_gs_at_twice(enum reg reg, int32_t displacement)
{
	return (struct location){ .operand = { reg, reg, 1, true, displacement }, .in_gs = true };
}

/* The operand of an indirect jump or call of the program, wherever the stack pointer is now. */
struct location target_of(struct assembler *as, const struct insn *insn);

/* On 64 bits, with the register as destination unless the name says otherwise. */
enum operation {
	OP_ADD_TO = 0x01,
	OP_ADD = 0x03,
	OP_AND = 0x23,
	OP_SUB = 0x2b,
	OP_COMPARE = 0x3b,
	OP_LOAD_SIGNED_32 = 0x63,
	OP_TEST = 0x85,
	OP_EXCHANGE = 0x87,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_ADDRESS = 0x8d,
};

enum condition_code {
	IF_BELOW = 2,
	IF_NOT_BELOW = 3,
	IF_EQUAL = 4,
	IF_NOT_EQUAL = 5,
	IF_NOT_NEGATIVE = 9,
};

/* Most of an instruction is known where it is emitted, so the compiler can do the encoding. */
#define FOLDED static inline __attribute__((always_inline))

/* Returns where the next `size` bytes go. */
static inline uint8_t *emit_space(struct assembler *as, size_t size)
{
	uint8_t *bytes = as->bytes[as->section];
	if (!bytes || arrlenu(bytes) + size > arrcap(bytes))
		return arraddnptr(as->bytes[as->section], size);
	stbds_header(bytes)->length += size;
	return bytes + arrlenu(bytes) - size;
}

/* Relative to the end of an instruction that has `further` bytes after this field. */
static inline void emit_relative(struct assembler *as, label target, int32_t further)
{
	emit_distance(as, target, -4 - further);
}

/* Returns the end. */
FOLDED uint8_t *encode_address(uint8_t *at, uint8_t field, const struct operand *operand)
{
	int32_t displacement = operand->displacement;
	bool has_base = operand->base != REG_NONE;
	uint8_t base = has_base ? operand->base & 7 : REG_BP;
	bool is_absent = has_base && !displacement && base != REG_BP;
	bool is_small = has_base && !is_absent && displacement == (int8_t)displacement;
	uint8_t mode = !has_base || is_absent ? 0 : is_small ? 0x40 : 0x80;
	if (has_base && operand->index == REG_NONE && base != REG_SP) {
		*at++ = mode | field | base;
	} else {
		uint8_t index = operand->index == REG_NONE ? REG_SP : operand->index & 7;
		uint8_t scale = operand->index == REG_NONE ? 0 : __builtin_ctz(operand->scale);
		*at++ = mode | field | REG_SP;
		*at++ = scale << 6 | index << 3 | base;
	}
	memcpy(at, &displacement, sizeof(displacement));
	return at + (is_small ? 1 : is_absent ? 0 : sizeof(displacement));
}

struct form {
	uint8_t rex;
	uint8_t opcode;
	uint8_t reg; /* Or the rest of the opcode. */
	uint8_t constant_size;
	bool is_escaped; /* OPCODE_ESCAPE comes before its opcode. */
};

FOLDED void emit_form(struct assembler *as, struct form form, struct location location)
{
	const struct operand *operand = &location.operand;
	uint8_t rex = form.rex | is_extended(form.reg) << 2 | is_extended(operand->base) |
		      (operand->in_memory && is_extended(operand->index)) << 1;
	uint8_t field = (form.reg & 7) << 3;
	uint8_t *at = emit_space(as, LONGEST_FORM), *end = at + LONGEST_FORM;
	*at = location.in_gs ? PREFIX_GS : PREFIX_FS;
	at += location.in_gs || location.in_fs;
	*at = rex;
	at += rex != REX;
	*at = OPCODE_ESCAPE;
	at += form.is_escaped;
	*at++ = form.opcode;
	if (!operand->in_memory)
		*at++ = 0xc0 | field | (operand->base & 7);
	else if (operand->base == REG_IP)
		*at++ = field | REG_BP;
	else
		at = encode_address(at, field, operand);
	stbds_header(as->bytes[as->section])->length -= end - at;
	if (operand->in_memory && operand->base == REG_IP)
		emit_relative(as, location.target, form.constant_size);
}

FOLDED void emit(struct assembler *as, enum operation operation, enum reg reg,
		 struct location location)
{
	emit_form(as, (struct form){ REX_WIDE, operation, reg, .constant_size = 0 }, location);
}

/* The same on 32 bits. */
FOLDED void emit_narrow(struct assembler *as, enum operation operation, enum reg reg,
			struct location location)
{
	emit_form(as, (struct form){ REX, operation, reg, .constant_size = 0 }, location);
}

/* The location's displacement is the label's distance from an address of the original. */
void emit_displaced(struct assembler *as, enum operation operation, enum reg reg,
		    struct location location, uint64_t vaddr, label target);
void emit_increment(struct assembler *as, struct location location);
void emit_store_constant(struct assembler *as, struct location location, int32_t value);
void emit_compare_32(struct assembler *as, struct location location, int32_t value);
void emit_compare_constant(struct assembler *as, enum reg reg, int32_t value);
void emit_load_constant(struct assembler *as, enum reg reg, uint32_t value);
/* 1 if it holds, and otherwise 0. */
void emit_load_condition(struct assembler *as, enum reg reg, uint8_t condition);
void emit_add_constant(struct assembler *as, enum reg reg, int32_t value);
/* From so many bytes, with zeros. */
void emit_extend(struct assembler *as, enum reg to, struct location from, uint8_t width);
void emit_move_if(struct assembler *as, uint8_t condition, enum reg to, enum reg from);
void emit_invert(struct assembler *as, enum reg reg);
void emit_mask_32(struct assembler *as, enum reg reg, int32_t mask);
void emit_shift_right_32(struct assembler *as, enum reg reg, uint8_t bits); /* 0 emits nothing. */
void emit_test_bits(struct assembler *as, enum reg reg, int32_t bits);
void emit_set_bit(struct assembler *as, enum reg reg, uint8_t bit);
void emit_crc32(struct assembler *as, enum reg sum, enum reg data);
void emit_push(struct assembler *as, enum reg reg);
void emit_push_from(struct assembler *as, struct location location);
void emit_pop_to(struct assembler *as, struct location location);
void emit_push_flags(struct assembler *as);
void emit_pop_flags(struct assembler *as);
void emit_jump_to(struct assembler *as, struct location location);
void emit_call_to(struct assembler *as, struct location location);

#define PUSH_DISTANCE_SIZE 5
#define CALL_IN_GS_SIZE 8
size_t push_constant_size(int32_t value);
void emit_push_constant(struct assembler *as, int32_t value);
/* Pushes the label's distance from the place `further` bytes after this instruction. */
void emit_push_distance(struct assembler *as, label target, int32_t further);
