/* System calls as instructions. */
#pragma once

#include "arch/x86_64/insn.h"

#define SYSCALL_SIZE 2
extern const uint8_t syscall_code[SYSCALL_SIZE];
