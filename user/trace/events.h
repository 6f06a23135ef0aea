/* What happens at each stop of a task. */
#pragma once

#include "trace/tracer.h"

/* Handles every status that is waiting. False if no task and no child is left. */
bool events_handle(struct tracer *tracer);

/* Stops every task, and adds a break where each one is. Their statuses stay to be handled. */
void events_freeze(struct tracer *tracer);
/* Takes those breaks back. */
void events_thaw(struct tracer *tracer);
/* With --once: stops the tasks that need new patches for a moment. */
void events_retire_marks(struct tracer *tracer);
/* Lets every task go, to run on unobserved. */
void events_leave_all(struct tracer *tracer);
