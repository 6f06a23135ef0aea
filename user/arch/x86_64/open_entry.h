/* What ROUTINE_ENTER does, for an open call that has led to the function of late. */
#pragma once

#include "arch/x86_64/sequences.h"

struct open_entry {
	uint32_t function_id;
	struct scratch *scratch; /* It is taken at the start. */
	enum reg context;
	enum reg call;	/* Gets the thread's open call. */
	enum reg depth; /* Gets the frame's depth, unless it is also `call`. */
	enum frame_home home;
	label start;
	label inside;
	label outside;	 /* Where it goes if the frame is not there, */
	label tail_call; /* for a tail call, */
	label missing;	 /* and for anything else that it cannot do. */
};

/* It binds `start`, which is not its first instruction, and ends with the registers filled in. */
void emit_open_entry(struct assembler *as, const struct open_entry *entry);
/* Goes from `tail_call` to `then`, if that went straight to `function`. It fills in only the
 * context. */
void emit_tail_entry(struct assembler *as, const struct open_entry *entry, label function,
		     label then);
/* Goes on from `outside`, if the frame is in the other window. */
void emit_other_stack(struct assembler *as, const struct open_entry *entry);
