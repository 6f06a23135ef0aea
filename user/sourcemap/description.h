/* What a description holds; describe.c makes one, and description.c reads it. */
#pragma once

#include "sourcemap/describe.h"

/* Instructions that follow one another, and have one place. */
struct place_run {
	uint64_t vaddr;
	uint64_t size;
	struct place place;
};

struct description {
	/* With one object and no root. A site's callee is the index of a graph. */
	struct profile *profile;
	uint8_t **runs; /* For each function, packed. */
};

/* One function's runs so far. */
struct run_packer {
	uint8_t *bytes;
	struct place_run last;
};

void run_packer_add(struct run_packer *packer, struct place_run run);
