/* The parts of the shared layouts that depend on the processor. */
#pragma once

#define RED_ZONE 128

#ifndef __ASSEMBLER__

#include "shared/layout.h"

/* The first 8 bytes of what a signal handler returns to: mov $15, %rax; syscall */
#define RESTORER_CODE 0x0f0000000fc0c748ULL
#define RESTORER_SIZE 9
/* And once they are hooked: xor %eax, %eax; call *%gs:ROUTINE(%rax); nop; syscall */
#define RESTORER_HOOK (0x0f900050ff65c031ULL | (AREA_ROUTINES + 8ULL * ROUTINE_SIGRETURN) << 40)

/* How a copy calls a leaf: je missing_link; call leaf. */
struct __attribute__((packed)) leaf_call {
	__u16 branch;
	__s32 to_missing;
	__u8 call;
	__s32 to_leaf;
};

static inline int is_leaf_call(const struct leaf_call *code)
{
	return code->branch == 0x840f && code->call == 0xe8;
}

/* Without this flag in a signal frame, sigreturn replaces a stack segment that is not valid. */
#define FRAME_KEEPS_SEGMENT 4

/* In a signal frame. */
struct saved_registers {
	__u64 general[15];
	__u64 sp;
	__u64 ip;
};

/* Conditions come in pairs, in the order of jcc's opcodes; the odd one is the negation. */
static inline __u32 condition_holds(__u64 flags, __u8 condition)
{
	if (condition == ALWAYS)
		return 1;
	__u32 carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	__u32 sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign ^ overflow;
	__u32 pairs = overflow | carry << 1 | zero << 2 | (carry | zero) << 3 | sign << 4 |
		      parity << 5 | less << 6 | (less | zero) << 7;
	return ((pairs >> (condition >> 1 & 7)) ^ condition) & 1;
}

#endif
