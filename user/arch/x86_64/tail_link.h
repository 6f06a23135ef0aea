/* How a copy follows a tail link. The caller's context is in REG_CALL_SCRATCH. */
#pragma once

#include "arch/x86_64/sequences.h"

struct tail_jump {
	const struct insn *insn; /* Its operand has neither these registers nor the context's. */
	struct scratch scratch;
	uint32_t site;
	label file_start;
	label code_start;
	label again;
	label missing;
};

/* Counts the call and loads the callee's context, or goes to `missing`. */
void emit_follow_tail_link(struct assembler *as, const struct tail_jump *jump);
/* From `missing`: it goes back once, for the other place of the pair. */
void emit_try_other_place(struct assembler *as, const struct tail_jump *jump);
/* Once the link is found, puts the address of the callee's copy in the first register. */
void emit_load_tail_code(struct assembler *as, const struct tail_jump *jump);
/* Sets TARGET_WANTS_LINK_BIT in the first register, if that is within that part of the original. */
void emit_wish_for_link(struct assembler *as, const struct scratch *scratch, uint64_t start,
			uint32_t size);
