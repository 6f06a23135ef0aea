/*
 * The instruction sequences that a copy has besides the function's own. promote/ decides which goes
 * where, and with which registers. They reach the thread's area through %gs; shared/runtime.h has
 * the layouts. Unless it is said, they change the flags.
 */
#pragma once

#include "arch/x86_64/scratch.h"

/* These keep the flags. */
void emit_move(struct assembler *as, enum reg to, enum reg from);
void emit_address_of(struct assembler *as, enum reg to, label target);
void emit_load_from(struct assembler *as, enum reg to, label place);
void emit_jump_through(struct assembler *as, label place);
void emit_load_context(struct assembler *as, enum reg to);
void emit_set_context(struct assembler *as, enum reg from);
/* Takes the word that a SLIDE has pushed off the stack, or if there is none, goes to the label. */
void emit_undo_slide(struct assembler *as, label otherwise);
void emit_swap_context(struct assembler *as, enum reg with);
void emit_load_open_call(struct assembler *as, enum reg to);

/* Wipes the address if a return has just left it below sp, and otherwise goes to `other`. */
void emit_take_popped_address(struct assembler *as, enum reg spare, label address, label other);
/* Goes to `otherwise` unless the thread's open call is a tail call with this stack pointer. */
void emit_unless_jumped_to(struct assembler *as, const struct scratch *scratch, label otherwise);
/* Loads the thread's context, and goes to `other` unless it is one of that function. */
void emit_check_context(struct assembler *as, enum reg to, uint32_t function_id, label other);
/*
 * The same for the parent of the thread's context, which then takes its place. REG_CALL_SCRATCH
 * should hold the thread's already, so that nothing has to wait for a load of it.
 */
void emit_return_to_parent(struct assembler *as, enum reg to, uint32_t function_id, label other);
/* Adds 1 to a counter of the context. Given a `spare` register, it keeps the flags. */
void emit_count(struct assembler *as, enum reg context, uint32_t counter, enum reg spare);
/* The same if the flags meet the condition. Keeping them takes a jump. */
void emit_count_if(struct assembler *as, uint8_t condition, enum reg context, uint32_t counter,
		   enum reg spare, bool keeps_flags);

/* Where a value is, and which of some counters each of its values has. */
struct bin_lookup {
	enum reg reg;
	int32_t added; /* The register holds the value plus this. */
	uint8_t width;
	label table; /* A byte for each value of a byte. Any other value counts as the last. */
};

/* Puts the number of the value's bin in the second register. */
void emit_find_bin(struct assembler *as, const struct scratch *scratch, struct bin_lookup lookup);
/* Adds 1 to that counter. The first register holds the context. */
void emit_count_in_bin(struct assembler *as, const struct scratch *scratch, uint32_t first_counter);

/* A register that a loop steps by an odd multiple of 1 << shift. */
struct stride {
	uint8_t reg; /* enum reg */
	uint8_t shift;
};

#define STRIPES 4
#define MOST_STRIDE_SHIFT 7
/* Adds 1 to one of STRIPES counters, of `context` or, given REG_NONE, of the thread's. */
void emit_count_in_stripes(struct assembler *as, enum reg context, uint32_t first_counter,
			   struct stride stride, enum reg spare);

/* Loads the callee's context from one of the caller's links, or goes to `missing`. */
void emit_follow_link(struct assembler *as, enum reg to, enum reg context, uint32_t link,
		      label missing);
/* The same, but it goes to `found` if there is a link. */
void emit_try_link(struct assembler *as, enum reg to, enum reg context, uint32_t link, label found);
/* Goes to `other` unless the GOT's entry holds the function's address. */
void emit_check_binding(struct assembler *as, enum reg spare, label entry, label function,
			label other);
/* Makes the site the thread's open call. The first register holds the context, until then. */
void emit_open_call(struct assembler *as, const struct scratch *scratch, uint32_t site);

/*
 * Puts a tail call's target in the first register: what the GOT's entry holds, or while that is
 * still `unbound`, the entry's own address with TARGET_IN_GOT_BIT. `unbound` may be NO_INDEX.
 */
void emit_load_import(struct assembler *as, const struct scratch *scratch, label entry,
		      label unbound);
/* What ROUTINE_TAIL_CALL does, for the target in the first register. */
void emit_open_tail_call(struct assembler *as, const struct scratch *scratch, uint32_t site);

/* Where a frame's canonical address is: at base + offset, or stored there. */
struct frame_base {
	enum reg reg;
	int32_t offset;
	bool indirect;
};

enum slot_use {
	SLOT_UNUSED,
	SLOT_WRITTEN,
	SLOT_READ,
};

/* Where a function's frames mostly are, and so where its copy looks first. */
enum frame_home {
	HOME_IN_WINDOW,
	HOME_BELOW_WINDOW, /* On the thread's own stack. */
	HOME_ON_OTHER_STACK,
	FRAME_HOMES,
};

/* Puts the frame's distance from the stack's top in `depth`. */
void emit_depth(struct assembler *as, enum reg depth, struct frame_base frame);
/* Goes to `outside` below the floor of `context` or, given REG_NONE, of the thread's window. */
void emit_check_depth(struct assembler *as, enum reg depth, enum reg context, label outside);
/* Goes to `deeper` unless the context has been that deep on its thread's own stack. */
void emit_check_deepest(struct assembler *as, enum reg depth, enum reg context, label deeper);
/*
 * Follows a side window's check for reading that has failed. It goes to `inside` all the same if
 * the slot there is the function's, in this thread's tree.
 */
void emit_try_shared_slot(struct assembler *as, enum reg depth, struct frame_base frame,
			  uint32_t function_id, label inside);
/*
 * Like emit_check_depth, for the side window. It changes the depth: to one that leads to the
 * frame's slot, if that is used and inside.
 */
void emit_check_side_window(struct assembler *as, enum reg depth, enum slot_use use, label outside);
void emit_try_side_window(struct assembler *as, enum reg depth, enum slot_use use, label inside);
/*
 * Fills in the slot at the depth in the second register, for the context in the first. The spare
 * one may hold the thread's open call already.
 */
void emit_save_frame(struct assembler *as, const struct scratch *scratch, uint32_t function_id,
		     enum frame_need need, bool has_open_call);
/*
 * Takes the context from the slot at the depth in the first register, and leaves it there; or goes
 * to `foreign` if the slot is another function's. Given a second register, it puts back the
 * thread's open call too, or an unknown one if it `shares_slot` with a callee that has used it.
 */
void emit_restore_frame(struct assembler *as, const struct scratch *scratch, uint32_t function_id,
			bool shares_slot, label foreign);

/* These two take an indirect jump or call of the program, wherever the stack pointer is now. */
void emit_load_target(struct assembler *as, enum reg to, const struct insn *insn);
void emit_jump_to_target(struct assembler *as, const struct insn *insn);
void emit_jump_to_register(struct assembler *as, enum reg reg);

/* A tail call's target waits below the stack pointer. */
void emit_hold_target(struct assembler *as, enum reg target);
void emit_load_held_target(struct assembler *as, enum reg to);
void emit_jump_to_held_target(struct assembler *as);

/* The rest work on a jump's target in the first register, and change the second. */
void emit_branch_if_target_is(struct assembler *as, const struct scratch *scratch, uint64_t vaddr,
			      label then);
/* Turns the target into its distance from `start`, and branches if that is below `size`, or not. */
void emit_measure_target(struct assembler *as, const struct scratch *scratch, uint64_t start,
			 uint32_t size, bool if_inside, label then);
void emit_recover_target(struct assembler *as, const struct scratch *scratch, uint64_t start);
/*
 * Looks a measured target up in a table of distances from the table, and leaves the address. An
 * entry that is not negative must hold its own index, and leads to `missing`.
 */
void emit_translate_target(struct assembler *as, const struct scratch *scratch, label table,
			   label missing);
