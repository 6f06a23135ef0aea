/* Replaces the copies of busy functions while the program runs; promote/tuning.h says why. */
#pragma once

#include "tracee/tracer.h"

/* Looks for a task with functions to tune, and summons it. Returns when to look again. */
double tune_tick(struct tracer *tracer, double start);
/* At its next trap of the runtime. */
void tune_serve(struct tracer *tracer, struct task *task);
