/*
 * A select is a decision that the compiler made without a jump: a comparison whose result a cmov,
 * a setcc or an sbb reads. It is no part of the flow, so it has a counter of its own.
 */
#pragma once

#include "cfg/graph.h"

struct select {
	uint32_t block;
	uint32_t offset; /* Of the comparison, from the block's start. */
	uint32_t insn;	 /* The last that reads this condition of it. */
	int32_t constant;
	bool has_constant;
	uint8_t condition; /* The one that is counted; a condition_base. */
	bool is_unseen;	   /* The engine cannot count it. */
};

/* In the order of their instructions. */
struct select *selects_find(const struct graph *graph);
/* The one whose `insn` that is, or NULL. */
const struct select *selects_at(const struct select *selects, uint32_t insn);
