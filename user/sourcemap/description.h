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
	uint8_t *runs;		   /* Packed, for one function after another. */
	size_t *run_starts;	   /* For each function, and one more. */
	struct place_run last_run; /* Of the function that is being added. */
};

struct description *description_new(void);
void description_add_run(struct description *description, struct place_run run);
/* After the last of a function's. */
void description_end_runs(struct description *description);
