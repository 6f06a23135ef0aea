/*
 * An increment in memory has to wait for the one before it, and that takes longer than a round of a
 * tight loop. So such a loop's counter has several words, its stripes, and two bits of a register
 * that the loop steps choose among them. Their sum is right whatever the register holds.
 */
#pragma once

#include "arch/x86_64/sequences.h"
#include "cfg/graph.h"

/* A longer round takes as long as an increment anyway. */
#define MOST_TIGHT_INSNS 16

/* What the tight loop through the block steps. Its register is REG_NONE if there is none. */
struct stride stride_around(const struct graph *graph, uint32_t block);
