/*
 * In a measured copy, a tight loop that goes round often is written once for each stripe (see
 * stripes.h). Each round then has its own stripe, which takes no instructions to find.
 */
#pragma once

#include "layout/layout.h"

/* The most instructions that a function's unrolled loops have in one round. */
#define MOST_UNROLLED_INSNS 128

/* It takes the order over, and returns the new one. */
struct laid_block *unroll_loops(const struct graph *graph, const float *runs,
				struct laid_block *order);
