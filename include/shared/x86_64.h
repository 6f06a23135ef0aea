/* The parts of the shared layouts that depend on the processor. */
#pragma once

#define RED_ZONE 128

#ifndef __ASSEMBLER__

#include <linux/types.h>

/* The first 8 bytes of what a signal handler returns to: mov $15, %rax; syscall */
#define RESTORER_CODE 0x0f0000000fc0c748ULL
/* And once they are hooked: xor %eax, %eax; call *%gs:ROUTINE(%rax); nop; syscall */
#define RESTORER_HOOK (0x0f900050ff65c031ULL | (AREA_ROUTINES + 8ULL * ROUTINE_SIGRETURN) << 40)

/* In a signal frame. */
struct saved_registers {
	__u64 general[15];
	__u64 sp;
	__u64 ip;
};

#endif
