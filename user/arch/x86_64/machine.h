/* What the recorder needs to know of the processor, apart from a task's registers. */
#pragma once

#include "arch/x86_64/insn.h"
#include "shared/runtime.h"

/* The byte that a uprobe puts in place. */
#define BREAKPOINT 0xcc
#define BREAKPOINT_SIZE 1
#define NOP 0x90
/* What a call pushes. */
#define RETURN_ADDRESS_SIZE 8

/* The offset of a register, in ptrace's layout and in that which a probe sees; or NO_REGISTER for
 * REG_NONE. */
uint8_t register_offset(enum reg reg);

/* Whether a process can set the register that points to a thread's area, as promotion needs. */
bool machine_has_area_register(void);
#define AREA_REGISTER_NAME "%gs"
#define AREA_REGISTER_FEATURE "FSGSBASE"
