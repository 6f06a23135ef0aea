/* Who mentions which address, other than by a traced function's own jumps and direct calls. */
#pragma once

#include "cfg/listing.h"

enum reference_kind {
	REFERENCE_CALL,
	REFERENCE_JUMP,
	REFERENCE_STRAY, /* A jump that seems impossible, but the linker may have folded cold parts.
			  */
	REFERENCE_ADDRESS, /* A relocation, or an instruction that computes the address. */
	REFERENCE_NUMBER,  /* A constant or a word of data, which may only look like an address. */
	REFERENCE_ACCESS,  /* An instruction reads or writes there. */
};

struct reference {
	uint64_t vaddr;
	uint64_t from; /* The instruction or the word; 0 for the loader. */
	enum reference_kind kind;
};

struct references {
	const struct program *program;
	struct reference *to_code; /* By address. */
	uint8_t *to_data;	   /* A bit for each byte of the file's segments. */
};

struct references references_new(const struct program *program);
/* Several threads may do this at once. */
void references_add_listing(const struct references *references, struct listing *listing);
/* Adds those of untraced code and of data, after which they can be looked up. */
void references_finish(struct references *references, struct listing *listings,
		       const struct code_pointer *pointers);
/* Whether any leads into the function other than to its entry. */
bool references_enter_middle(const struct references *references, const struct function *function);
void references_free(struct references *references);
/* Whether some object starts at the address, going by symbols and by what code mentions. */
bool references_start_object(const struct references *references, uint64_t vaddr);
