/* Where a procedure and its points show in the sources. */
#pragma once

#include "report/model/lines.h"

struct position {
	uint32_t file; /* The tally's; NO_INDEX if the point shows nowhere, as a block does. */
	uint32_t line;
	uint32_t scope; /* The copy that has the line. */
	uint32_t order; /* Of an arm among the branches of its line. */
};

/* Fill in the first three, then give it every procedure in turn. It owns the arrays. */
struct placer {
	uint32_t *files; /* For each of the profile's, the tally's or NO_INDEX. */
	uint32_t
		*objects; /* The same for objects, which stand in for the sources that they lack. */
	bool keep_exceptional;
	struct proc_lines counted; /* Of the latest procedure, over all contexts. */
	struct position *points;   /* For each of its points. */
	struct branch_count *branch_counts;
};

void placer_place(struct placer *placer, const struct proc *proc);
void placer_release(struct placer *placer);

/* These give a file of the tally, or NO_INDEX. */
uint32_t placer_file(const struct placer *placer, uint32_t source_file);
uint32_t placer_home(const struct placer *placer, const struct proc *proc);
