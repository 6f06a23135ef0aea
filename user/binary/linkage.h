/* How an image's code is reached other than by plain calls: the PLT, the GOT, thunks, pointers. */
#pragma once

#include "arch/x86_64/insn.h"
#include "binary/image.h"

/* What the loader puts in a pointer-sized word of data. */
struct pointer {
	uint64_t value;	    /* An address in this file, or 0 if that is not certain. */
	const char *symbol; /* What it looks up, or NULL. */
	uint64_t own_value; /* This file's definition of that, which another may override; or 0. */
};

struct pointer image_pointer_at(const struct image *image, uint64_t vaddr);
bool image_is_got(const struct image *image, uint64_t vaddr);

struct plt_stub {
	uint64_t got_vaddr; /* The entry through which it jumps; 0 if there is no stub. */
	bool is_bare;	    /* It does nothing else. */
};

struct plt_stub image_plt_stub(const struct image *image, uint64_t vaddr);

enum thunk_kind {
	THUNK_NONE,
	THUNK_INDIRECT, /* A retpoline: it jumps to what a register holds. */
	THUNK_RETURN,
};

struct thunk {
	enum thunk_kind kind;
	enum reg reg;
};

/* It goes by the name or, if there is none, by the code. */
struct thunk image_thunk_at(const struct image *image, uint64_t vaddr);

/* An address of code that something other than code holds. */
struct code_pointer {
	uint64_t value;
	uint64_t place;	 /* Where it is; 0 for the loader's own, such as the entry point. */
	bool is_certain; /* Otherwise it is a word of data that may only look like an address. */
};

/* Unwind tables do not count. The caller frees the array. */
struct code_pointer *image_code_pointers(const struct image *image);
/* The addresses that relocations put into data, sorted. The caller frees the array. */
uint64_t *image_pointer_targets(const struct image *image);
