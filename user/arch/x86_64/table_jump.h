/*
 * The usual forms of a switch's jump. A copy can index a table of its own in their place, which is
 * faster than translating the target. It checks what it assumes, so a wrong guess costs only time.
 */
#pragma once

#include "arch/x86_64/assembler.h"

struct table_jump {
	uint32_t insn_count; /* How many of the block's last instructions it stands for; 0 if none.
			      */
	enum reg index;
	enum reg base; /* Holds the table's address; or REG_NONE, if the instruction does. */
	regset skipped_writes; /* What those instructions would have changed. */
	bool is_base_known;    /* The block loads it. */
};

/* For a block's instructions, and the table that its jump is thought to use. */
struct table_jump table_jump_match(const struct insn *insns, uint32_t count, uint64_t table,
				   bool is_absolute);

/*
 * Leaves in `target` the address for the index, from `own_table`. If the base or the index is not
 * as expected, it goes to `otherwise` instead.
 */
void emit_table_lookup(struct assembler *as, const struct table_jump *jump, enum reg target,
		       uint64_t table, uint32_t entry_count, label own_table, label otherwise);
/* That table has one of these for each index. They lead to code, which lies before them. */
void emit_table_entry(struct assembler *as, uint32_t index, label code);

/*
 * A table for computed gotos has an entry of this size for each address from `last` down to
 * `first`. It begins with the distance from there into the copy, in 32 bits; or with 0.
 */
#define LABEL_ENTRY_SIZE 7
/* Puts the copy's address for `target` in `spare`, or goes to `otherwise`. */
void emit_label_lookup(struct assembler *as, enum reg target, enum reg spare, uint64_t first,
		       uint64_t last, label table, label otherwise);
