/* Finds a file's allocators, and the calls by which they hand their work to other allocators. */
#pragma once

#include "binary/allocators.h"
#include "cfg/graph.h"

/* An allocator, or a helper: a function on the way from one allocator to another. */
struct heap_function {
	const struct function *function;
	enum allocator allocator; /* NO_ALLOCATOR for a helper. */
	bool is_traced;
	bool is_alias;	    /* It is a short jump, whose target counts in its stead. */
	bool has_switch;    /* So it may jump to any of its instructions. */
	struct insn *insns; /* Part by part; NULL if they cannot all be decoded. */
	/* The calls and tail calls that lead to an allocator or a helper, or through a pointer. */
	uint32_t *delegations;
};

/* `program` is NULL if nothing of the file is traced. The result borrows from the image. */
struct heap_function *heap_functions_find(const struct image *image, const struct program *program);
void heap_functions_free(struct heap_function *functions);
DEFINE_AUTO(heap_functions_free, struct heap_function *)

/* Whether an indirect call or jump goes anywhere but through the GOT. */
bool is_through_pointer(const struct image *image, const struct insn *insn);
