/* What happens at each stop of a task. */
#pragma once

#include "process/location.h"

/* Handles every status that is waiting. False if no task and no child is left. */
bool events_handle(struct tracer *tracer);
/* Handles one, as waitpid gave it. */
void events_handle_status(struct tracer *tracer, int tid, int status);
/* Handles the statuses that are queued for the tasks that are wanted, or with NULL, for all. */
void events_handle_queued(struct tracer *tracer, bool (*is_wanted)(const struct task *));

/* Records that flow ends wherever the task is. */
void events_break_at_task(struct tracer *tracer, struct task *task, enum interruption interruption);
