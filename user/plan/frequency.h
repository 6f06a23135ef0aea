/* Guesses how often each part of a function runs, so that counters can go where it is cold. */
#pragma once

#include "cfg/graph.h"

/* One for each arc (see flow.h), for one call of the function. The caller frees the result. */
float *frequency_estimate(const struct graph *graph);
