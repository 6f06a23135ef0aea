/* New programs: each is set counting, or let go. */
#pragma once

#include "trace/tracer.h"

/* The task is stopped at its exec event. */
void task_executes(struct tracer *tracer, struct task *task);
