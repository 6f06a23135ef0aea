/* Runs of bytes that compilers emit as one, and that are therefore decoded as one instruction. */
#pragma once

#include "arch/x86_64/insn.h"

/* Cheap, and false for nearly all code. `word` has the first eight bytes. */
static inline bool idiom_may_start(uint64_t word)
{
	return (uint32_t)word == 0x327606eb ||			  /* jmp .+8; "v2" */
	       (word & 0xffffffffff00ff) == 0x90f300000000e8 ||	  /* call; pause */
	       (word & 0xffffffff00ff00ff) == 0xf300000000e800eb; /* jmp; call; pause */
}

/* False if there is none within that size. */
bool idiom_decode(const uint8_t *code, size_t size, uint64_t vaddr, struct insn *out);
