#include "arch/x86_64/syscall.h"

const uint8_t syscall_code[SYSCALL_SIZE] = { 0x0f, 0x05 };
