/* What needs many tasks to stand still at once. */
#pragma once

#include "trace/tracer.h"

/* Stops every task, and adds a break where each one is. Their statuses stay to be handled. */
void halt_freeze(struct tracer *tracer);
/* Takes those breaks back. */
void halt_thaw(struct tracer *tracer);
/* With --once: stops the tasks that need new patches for a moment. */
void halt_to_retire_marks(struct tracer *tracer);
/* Lets every task go, to run on unobserved. */
void halt_to_leave(struct tracer *tracer);
