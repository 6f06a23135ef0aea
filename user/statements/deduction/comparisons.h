/* Which copies the recorder's comparisons and histograms may belong to. */
#pragma once

#include "statements/solver/solver.h"

/* One that was made, by a landmark whose position may be its test's. */
struct placed_comparison {
	uint32_t copy;
	uint32_t index; /* Of a histogram, that of its first bin. */
	uint32_t landmark;
	uint32_t other_landmark; /* The comparison's, if this is its reader's; or NO_INDEX. */
};

struct placed_range {
	const struct placed_comparison *first, *end;
};

void solver_place_comparisons(struct solver *solver);
/* Those of a list that are in one copy, by index. */
struct placed_range solver_placed_in(const struct placed_comparison *list, uint32_t copy);
/* The index after the last bin of a histogram, or after any other comparison. */
uint32_t comparison_end(const struct proc *proc, uint32_t index);
/* How often it held; for a histogram, in all its bins. */
uint64_t comparison_held(const struct proc *proc, uint32_t index);
