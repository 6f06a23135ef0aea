/* What happens at each stop of a task. */
#pragma once

#include "process/location.h"

/* Handles all that is queued. It must come before a wait for a new status. */
void events_catch_up(struct tracer *tracer);
/* The same, and then one status of each task that has one waiting. */
void events_give_each_a_turn(struct tracer *tracer);
/* Handles one, as waitpid gave it. */
void events_handle_status(struct tracer *tracer, int tid, int status);
/* Handles the statuses that are queued for the tasks that are wanted, or with NULL, for all. */
void events_handle_queued(struct tracer *tracer, bool (*is_wanted)(const struct task *));

/* Records that flow ends wherever the task is. */
void events_break_at_task(struct tracer *tracer, struct task *task, enum interruption interruption);
