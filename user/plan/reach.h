/*
 * Reached or not, from few marks. Nothing is subtracted, so a mark that is missed can never make
 * code look reached. An edge that was taken shows that its source ran to the end and its target
 * began; a block that began, and has only one edge into it, shows that this edge was taken.
 */
#pragma once

#include "plan/flow.h"

/*
 * For each arc, whether it needs a mark. A block's mark belongs just before its last instruction,
 * and stands for the one edge that leaves it. The edges into a block that cannot be marked
 * get marks of their own; `is_unmarkable` may be NULL. The caller frees the result.
 */
bool *reach_needed_marks(const struct graph *graph, const bool *is_unmarkable);

/*
 * A reading is 0 for not seen, and anything else for seen, but for this: not seen, and there was no
 * mark for all or part of the run.
 */
#define MARK_UNWATCHED UINT64_MAX

struct reach {
	bool *arcs;	  /* For a block: it ran to its end. */
	bool *in_doubt;	  /* For each arc: it was not seen, and that proves nothing. */
	uint64_t *run_to; /* For each block: the address below which it is known to have run. */
};

/* `saw_every_entry` is false if the function may have been running when the marks were placed. */
struct reach reach_solve(const struct graph *graph, const struct counter *counters,
			 const uint64_t *readings, const struct flow_break *breaks,
			 bool saw_every_entry);
void reach_free(struct reach *reach);
