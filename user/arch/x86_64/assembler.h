/*
 * Collects promoted code in sections, with labels, and the jumps and calls between them. The
 * sections are laid out one after the other, and a label may also stand for an address in the
 * original code. sequences.h has the code that covtrace adds to a function's own.
 */
#pragma once

#include "arch/x86_64/insn.h"
#include "base/array.h"

enum section {
	SECTION_HOT,
	SECTION_RARE, /* Blocks that have been seen not to run. */
	SECTION_COLD, /* Detours. */
	SECTION_DATA,
	SECTION_COUNT,
	SECTION_BEYOND = SECTION_COUNT, /* The first page boundary after the others. */
	SECTION_ORIGINAL,
	SECTION_IMPORTED,
	SECTION_UNBOUND,
};

typedef uint32_t label;

struct assembler {
	uint8_t *bytes[SECTION_COUNT];
	enum section section; /* Where the next instruction goes. */
	struct label_place *labels;
	struct fixup *fixups;
	uint16_t stack_depth; /* How far the stack pointer is below the program's own. */
	void (*on_stack_move)(void *owner); /* Called after each instruction that changes that. */
	void *owner;
};

/* The finished code, as if it were at address 0 of the original's address space. */
struct code {
	uint8_t *bytes;
	uint32_t starts[SECTION_COUNT + 1]; /* Of each section, and of what lies beyond. */
	uint32_t *relocations; /* 32-bit fields from which the code's real address must be taken. */
	uint32_t *addresses;   /* And those to which it must be added. */
	struct import *imports; /* Until it is linked. */
};

void assembler_expect(struct assembler *as,
		      size_t size); /* It makes room for about so much code. */
void assembler_free(struct assembler *as);
struct code assembler_finish(const struct assembler *as);
/* The bytes for running at an address of the original's space. The caller frees them. */
uint8_t *code_relocate(const struct code *code, uint64_t vaddr);
uint8_t *code_take_relocated(struct code *code, uint64_t vaddr); /* The same, with code_free. */
/* Fills in the imported labels. The code lies at `start`, counted as the symbols' values are. */
void code_link(struct code *code, uint32_t start, const uint32_t *symbols);
void code_free(struct code *code);

label label_new(struct assembler *as);
label label_at(struct assembler *as, enum section section, uint64_t offset);
/* A place in other code, so far after the symbol with that number. */
label label_imported(struct assembler *as, uint32_t symbol, uint32_t distance);
void label_bind(struct assembler *as, label target);
uint32_t label_offset(const struct assembler *as, const struct code *code, label target);

/* These two are short where the label lies a little way back. */
void emit_jump(struct assembler *as, label target);
void emit_branch(struct assembler *as, uint8_t condition, label target);
/* On the condition of one of the program's branches, which has these bytes. */
void emit_branch_like(struct assembler *as, const struct insn *insn, const uint8_t *bytes,
		      bool is_inverted, label target);
void emit_far_jump(struct assembler *as, label target);
void emit_call(struct assembler *as, label target);

/* Sets a byte to 1, and changes neither registers nor flags. */
#define MARK_SIZE 7
void emit_mark(struct assembler *as, label byte);

/* An instruction that does not transfer control, or a return. */
void emit_copy(struct assembler *as, const struct insn *insn, const uint8_t *bytes);

#define CODE_ALIGNMENT 16
void emit_nop(struct assembler *as, size_t size);	   /* One instruction, of 1 to 8 bytes. */
void emit_align(struct assembler *as, uint32_t alignment); /* With nops. */
void emit_zeros(struct assembler *as, size_t size);
void emit_data(struct assembler *as, const void *data, size_t size);
/* A 32-bit field with the label's distance from the place `back` bytes before the field. */
void emit_distance(struct assembler *as, label target, int32_t back);
/* One with its distance from an address of the original. */
void emit_distance_from(struct assembler *as, uint64_t vaddr, label target);

/* patch_bytes.c: what replaces parts of the original code. Each returns the size. */
#define JUMP_SIZE 5
#define SHORT_JUMP_SIZE 2
#define CALL_SIZE 5
#define CALL_BY_REGISTER_SIZE 3
#define ABSOLUTE_JUMP_SIZE 14
size_t encode_jump(uint8_t *out, uint64_t from, uint64_t to);
size_t encode_short_jump(uint8_t *out, uint64_t from, uint64_t to);
size_t encode_call(uint8_t *out, uint64_t from, uint64_t to);
size_t encode_call_by_register(uint8_t *out, enum reg reg);
size_t encode_absolute_jump(uint8_t *out, uint64_t to);
#define SLIDE 0x54 /* push %rsp */
/* The first byte of a jump, and bytes that may stand before one without changing it. */
uint8_t jump_opcode(bool is_short);
#define IDLE_BYTE_COUNT 19
extern const uint8_t idle_bytes[IDLE_BYTE_COUNT];
