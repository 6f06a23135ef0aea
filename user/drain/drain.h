/* Turns what was observed into a profile. No traced thread may be running. */
#pragma once

#include "job/observations.h"

/*
 * The caller owns *out, which needs drain_finish. `trap_costs` may be NULL; otherwise the caller
 * frees it. It tells for each function id what its probes took, with an emulated hit as 1.
 */
struct error *drain(const struct observations *observed, struct profile **out, double **trap_costs);
/* It needs nothing of the recording, which may go on or be freed meanwhile. */
void drain_finish(struct profile *profile);

/* The part of that which is particular to counting for each context. */
void drain_contexts(struct drainer *drainer);
