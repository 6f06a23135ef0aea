/*
 * A tuned copy counts other arcs than the one before it, in the same contexts. Any set of counters
 * tells the count of every arc, so each context is given the values that the new ones would have
 * had from the start.
 */
#pragma once

#include "tune/survey.h"

/* How often each arc has run, in all contexts together. The caller frees the result. */
float *recount_runs(const struct graph *graph, const struct counter_plan *counter_plan,
		    const struct usage *usage);
/* No task may be inside the function, and it may have no break. */
void recount_contexts(const struct graph *graph, const struct counter_plan *earlier,
		      const struct counter *counters, const struct usage *usage);
