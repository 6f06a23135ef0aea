/* Writes the stubs and patches of one allocator or helper. */
#pragma once

#include "heap/hooks.h"

struct stub_writer {
	struct hooks *hooks;
	const struct image *image;
	uint32_t memory_gib;
	struct assembler as;
	uint64_t vaddr; /* What the code that comes next stands for. */
};

/* `which` is as in STEP_WORD. Returns why it cannot be done, and then writes nothing; or NULL. */
const char *stubs_write(struct stub_writer *writer, const struct heap_function *found,
			uint32_t which);
