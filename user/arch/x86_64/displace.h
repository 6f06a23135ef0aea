/* Makes one instruction fit to be run at any other address. */
#pragma once

#include "arch/x86_64/insn.h"

/*
 * Changes a rip-relative operand in `code` to go by a register that the instruction does not use,
 * and returns that, or REG_NONE. It must then hold the address after the original. Only for
 * instructions that may be probed. Targets of direct jumps and calls stay relative.
 */
enum reg insn_displace(const struct insn *insn, uint8_t *code);
