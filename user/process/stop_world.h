/* What needs many tasks to stand still at once. */
#pragma once

#include "tracee/tracer.h"

/* Stops every task, and adds a break where each one is. Their statuses stay to be handled. */
void world_stop(struct tracer *tracer);
/* Takes those breaks back. */
void world_resume(struct tracer *tracer);
/* With --once: stops the tasks that need new patches for a moment. */
void world_stop_to_unpatch(struct tracer *tracer);
/* Lets every task go, to run on unobserved. */
void world_detach(struct tracer *tracer);
