/* System calls as instructions. */
#pragma once

#include "arch/x86_64/insn.h"

#define SYSCALL_SIZE 2
extern const uint8_t syscall_code[SYSCALL_SIZE];

/* The constant in the one instruction that passes it as a third argument; or NULL. */
const uint8_t *find_only_third_argument(const uint8_t *code, size_t size, uint32_t constant);
/* Whether any bytes look like a call or a jump to that offset from the code's start. */
bool may_hold_call(const uint8_t *code, size_t size, int64_t target);
/*
 * In the wrapper of a system call, whose code is at `address`, turns the instruction that loads the
 * number into a call of the routine, which has to do that. Returns the offset of the call's end,
 * or 0 if the wrapper is unusual or too far away.
 */
size_t call_before_syscall(uint8_t *code, size_t size, uint64_t address, uint32_t number,
			   uint64_t routine);
/* The same with a jump, for a routine that has to jump back. */
size_t jump_before_syscall(uint8_t *code, size_t size, uint64_t address, uint32_t number,
			   uint64_t routine);
