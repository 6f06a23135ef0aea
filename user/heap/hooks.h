/*
 * The hooks in a file's untraced allocators, as bytes; nothing here touches a process.
 *
 * A patch at an allocator's entry jumps to a stub, which calls ROUTINE_ALLOCATOR, runs the
 * instructions that the patch has covered, and jumps back. It adds no frame and changes no return
 * address, so exceptions and backtraces pass as before. But then nothing sees the allocator return,
 * and one that calls another would count twice. So those calls are hooked too, and tell the callee
 * that its work is delegated.
 */
#pragma once

#include "arch/x86_64/assembler.h"
#include "heap/delegation.h"
#include "shared/runtime.h"

/*
 * A jump to a stub; or a call of one, with idle bytes first so that it ends where the old one did.
 */
struct hook_patch {
	struct range covered;
	uint8_t original[LONGEST_INSN];
	uint32_t stub; /* An offset in the code. */
	bool is_call;
};

/* What a place in the stubs is to the original. It holds up to the next one. */
struct hook_position {
	uint64_t offset;
	uint64_t vaddr;
	uint16_t stack_depth; /* How far sp is below the original's. */
	bool is_start;	      /* It stands for an instruction in the middle of a patch. */
};

struct hooks {
	struct code code;
	struct hook_patch *patches;
	struct hook_position *positions; /* By offset. */
	struct range span;		 /* Of the file's segments. */
	struct segment first_code;	 /* The first executable one. */
	char **warnings;
	uint64_t *allocators; /* Their entries, traced or not. */
};

/*
 * The caller owns the result, which borrows nothing. `program` is NULL if nothing of the file is
 * traced, and `image` if it has no allocator. For `memory_gib`, see STEP_WORD.
 */
struct hooks *hooks_build(const struct image *image, const struct program *program,
			  uint32_t memory_gib);
void hooks_free(struct hooks *hooks); /* NULL is fine. */

bool hooks_have_allocator_at(const struct hooks *hooks, uint64_t vaddr);
/* False unless this is where the start of the file's code is mapped. */
bool hooks_find_bias(const struct hooks *hooks, uint64_t address, uint64_t file_offset,
		     uint64_t *bias);
/* What must be mapped: the code has to be shifted until no patch holds a breakpoint. */
uint64_t hooks_room(const struct hooks *hooks);
/* Where the code goes in that room. Addresses are counted as the file is linked. */
struct error *hooks_place(const struct hooks *hooks, uint64_t room_vaddr, uint64_t *code_vaddr);
/* Fills `out` with what replaces the bytes that the patch covers. */
void hook_patch_encode(const struct hook_patch *patch, uint64_t code_vaddr, uint8_t *out);

/* NULL if the offset is not in the code. */
const struct hook_position *hooks_locate(const struct hooks *hooks, uint64_t offset);
/* Where a thread goes on that stands within a patch, past its first byte; otherwise NULL. */
const struct hook_position *hooks_find_start(const struct hooks *hooks, uint64_t vaddr);
