/* What the rest of covtrace knows about one x86-64 instruction. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In the order of their encoding. */
enum reg {
	REG_AX,
	REG_CX,
	REG_DX,
	REG_BX,
	REG_SP,
	REG_BP,
	REG_SI,
	REG_DI,
	REG_8,
	REG_9,
	REG_10,
	REG_11,
	REG_12,
	REG_13,
	REG_14,
	REG_15,
	REG_IP,
	REG_NONE,
};

/* A set of general registers (bit `enum reg`) and arithmetic flags. */
typedef uint32_t regset;
#define REG_BIT(reg) (1U << (reg))
#define REGSET_GENERAL 0xffffU
#define REGSET_FLAGS 0x3f0000U /* CF, PF, AF, ZF, SF and OF, a bit each. */

enum flow {
	FLOW_NEXT, /* Also syscall and int3, after which a program may go on. */
	FLOW_JUMP,
	FLOW_BRANCH, /* jcc, and also jrcxz, loop and xbegin. */
	FLOW_CALL,
	FLOW_INDIRECT_JUMP,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN,
	FLOW_TRAP, /* ud2 and hlt. */
};

/* What a uprobe on the instruction does. */
enum probe_cost {
	PROBE_EMULATED, /* One trap. */
	PROBE_STEPPED,	/* About five times that. */
	PROBE_UNSAFE,	/* It might be refused, miscount or change the program. */
};

/* The condition of a branch that does not test flags. */
#define CONDITION_OTHER 16

/* Where an indirect jump or call finds its target; for others, the written-out memory operand. */
struct operand {
	uint8_t base;  /* enum reg. With REG_IP, the address is the instruction's `target`. */
	uint8_t index; /* enum reg */
	uint8_t scale;
	bool in_memory; /* Otherwise the target is `base` itself. */
	int32_t displacement;
};

/* The operations that analysis follows values through. Each is `destination op= source`. */
enum action {
	ACTION_OTHER,
	ACTION_MOVE, /* A narrower source is extended with zeros. */
	ACTION_MOVE_SIGNED,
	ACTION_ADDRESS, /* lea */
	ACTION_ADD,
	ACTION_SUBTRACT,
	ACTION_AND,
	ACTION_SET_BITS, /* An `or` with a constant. */
	ACTION_SHIFT_LEFT,
	ACTION_RENUMBER, /* It rotates, or counts bits, as to make a switch's values dense. */
	ACTION_COMPARE,
	ACTION_TEST, /* It compares the `and` of its operands with 0. */
	ACTION_PUSH,
	ACTION_LEAVE,
};

/* Besides a register or REG_NONE, an action's source or destination may be one of these. */
enum {
	IN_OPERAND = REG_NONE + 1,
	IN_IMMEDIATE,
};

/* Below and above are without sign. Each even condition is followed by its opposite. */
enum {
	CONDITION_OVERFLOW = 0,
	CONDITION_BELOW = 2,
	CONDITION_NOT_BELOW = 3,
	CONDITION_EQUAL = 4,
	CONDITION_NOT_ABOVE = 6,
	CONDITION_ABOVE = 7,
	CONDITION_UNORDERED = 10,
	CONDITION_NOT_GREATER = 14,
};

static inline uint8_t condition_opposite(uint8_t condition)
{
	return condition ^ 1;
}

/* The even one of a condition and its opposite. */
static inline uint8_t condition_base(uint8_t condition)
{
	return condition & ~1;
}

struct insn {
	uint64_t vaddr;
	uint64_t target;   /* Of a direct jump, branch or call, or of a rip-relative operand. */
	int64_t immediate; /* Or 0. */
	regset reads;	   /* All it may depend on. A partial or conditional write is a read too. */
	regset writes;	   /* All it may change, but for flags that it may also leave alone. */
	struct operand operand;
	int32_t sp_change; /* What it adds to rsp; 0 for a call or return. */
	uint8_t size;
	uint8_t flow;	    /* enum flow */
	uint8_t probe_cost; /* enum probe_cost */
	uint8_t condition;  /* Of a jcc, cmov, setcc or `sbb r, r`; otherwise CONDITION_OTHER. */
	uint8_t rip_offset; /* Where in it a rip-relative displacement starts, or 0. */
	uint8_t action;	    /* enum action */
	uint8_t destination;
	uint8_t source;
	uint8_t width; /* Of the destination, in bytes. */
	uint8_t source_width;
	uint8_t bit_index; /* The register by which it shifts, or picks a bit; or REG_NONE. */
	bool stores : 1;   /* It writes to its memory operand. */
	bool selects : 1;  /* It makes a value from a condition, in place of a jump. */

	bool is_vector : 1;  /* It computes on several values at once. */
	bool sets_sp : 1;    /* It changes rsp by an amount that is not constant. */
	bool is_padding : 1; /* A nop of any length, or int3. */
	bool may_fault : 1;  /* It touches memory other than by push or pop, divides, or traps. */
	bool uses_gs : 1;    /* It depends on the base of %gs, or changes that. */
	bool in_fs : 1;	     /* The operand of its indirect jump or call is thread-local. */
	bool is_syscall : 1;
	bool is_signature : 1;	   /* A jump over data, which callers read; see idioms.c. */
	bool is_thunk : 1;	   /* A whole retpoline or return thunk; see idioms.c. */
	bool starts_with_lock : 1; /* Its first byte is that prefix. */
	bool immovable : 1;	   /* A copy would not do the same: far transfers, xbegin, loop. */
};

/* False if the bytes are no instruction. */
bool insn_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out);

/* What makes it quick to decode an instruction again. NO_FORM does for any, but is not quick. */
typedef uint16_t form_number;
#define NO_FORM 0

bool insn_decode_form(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out,
		      form_number *form);
/* For `count` instructions in a row, which have been decoded before. `size` may go beyond them. */
void insns_decode_again(const uint8_t *code, size_t size, uint64_t vaddr, const form_number *known,
			size_t count, struct insn *out);

static inline bool insn_is_call(const struct insn *insn)
{
	return insn->flow == FLOW_CALL || insn->flow == FLOW_INDIRECT_CALL;
}

/* Whether the next instruction may run after it, at once or when a call returns. */
static inline bool insn_continues(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_BRANCH || insn_is_call(insn);
}

static inline bool insn_is_indirect(const struct insn *insn)
{
	return insn->flow == FLOW_INDIRECT_JUMP || insn->flow == FLOW_INDIRECT_CALL;
}

/* The register that psABI DWARF gives this number, or REG_NONE. */
enum reg reg_from_dwarf(uint64_t number);
/* The register that a name such as "rax" or "r11" stands for, or REG_NONE. */
enum reg reg_from_name(const char *name);
