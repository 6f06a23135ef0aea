/* Stopping the world: for what needs many tasks to stand still at once. */
#pragma once

#include "tracee/tracer.h"

/* Stops the chosen tasks, or with NULL, all. Their statuses stay queued for the event loop. */
void world_stop_tasks(struct tracer *tracer, bool (*is_chosen)(const struct task *));
/* Stops every task, and adds a break where each one is, so that the counters can be drained. */
void world_stop(struct tracer *tracer);
/* Takes those breaks back. The tasks go on when the event loop handles their statuses. */
void world_resume(struct tracer *tracer);
/* Detaches every task, to run on unobserved. */
void world_detach(struct tracer *tracer);
