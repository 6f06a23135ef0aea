/* System calls as instructions. */
#pragma once

#include "arch/x86_64/insn.h"

#define SYSCALL_SIZE 2
extern const uint8_t syscall_code[SYSCALL_SIZE];

/*
 * Whether these consecutive instructions make a system call that may resume on another stack or in
 * another task: one whose number is not plainly something else.
 */
bool may_start_thread(const struct insn *insns, size_t count, const uint8_t *bytes);
