/* System calls as instructions. */
#pragma once

#include "arch/x86_64/insn.h"

#define SYSCALL_SIZE 2
extern const uint8_t syscall_code[SYSCALL_SIZE];

/* The constant in the one instruction that passes it as a third argument; or NULL. */
const uint8_t *find_only_third_argument(const uint8_t *code, size_t size, uint32_t constant);
/* Whether any bytes look like a call or a jump to that offset from the code's start. */
bool may_hold_call(const uint8_t *code, size_t size, int64_t target);
