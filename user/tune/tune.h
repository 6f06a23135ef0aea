/* Replaces the copies of busy functions while the program runs; tune/rewrite.h says why. */
#pragma once

#include "tracee/tracer.h"

/* Looks for functions to tune, and summons their tasks. Returns when to look again. */
double tune_tick(struct tracer *tracer, double start);
/* At the next trap of the runtime that one of them makes. */
void tune_serve(struct tracer *tracer, struct task *task);
