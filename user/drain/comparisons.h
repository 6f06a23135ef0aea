/* From the selects and histograms of a function's plan to the comparisons of its procedure. */
#pragma once

#include "drain/counts.h"

/* Unless it has them from another plan. */
void comparisons_add(struct proc *proc, const struct counter_plan *counter_plan);
/* Appends the counts of their outcomes in one context. */
void comparisons_count(const struct counted_function *function,
		       const struct counter_plan *counter_plan, const struct solution *solution,
		       const uint64_t *readings, struct count **counts);
