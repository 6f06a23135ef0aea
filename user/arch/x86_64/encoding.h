/* Single instructions, of which the sequences of this folder are made. */
#pragma once

#include "arch/x86_64/assembler.h"

enum {
	REX = 0x40,
	REX_WIDE = 0x48,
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

struct location in_register(enum reg reg);
struct location at_offset(enum reg base, int32_t displacement);
struct location at_label(label target);
struct location in_gs(int32_t displacement);
struct location in_gs_at_twice(enum reg reg, int32_t displacement);
/* The operand of an indirect jump or call of the program, wherever the stack pointer is now. */
struct location target_of(struct assembler *as, const struct insn *insn);

/* On 64 bits, with the register as destination unless the name says otherwise. */
enum operation {
	OP_ADD_TO = 0x01,
	OP_ADD = 0x03,
	OP_SUB = 0x2b,
	OP_COMPARE = 0x3b,
	OP_LOAD_SIGNED_32 = 0x63,
	OP_TEST = 0x85,
	OP_EXCHANGE = 0x87,
	OP_STORE = 0x89,
	OP_LOAD = 0x8b,
	OP_ADDRESS = 0x8d,
};

enum condition {
	IF_BELOW = 2,
	IF_NOT_BELOW = 3,
	IF_EQUAL = 4,
	IF_NOT_EQUAL = 5,
	IF_NOT_NEGATIVE = 9,
};

void emit(struct assembler *as, enum operation operation, enum reg reg, struct location location);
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
