/* New tasks and new programs. */
#pragma once

#include "trace/tracer.h"

/* The parent is stopped at its event. Returns the child, which is stopped too; or NULL. */
struct task *task_is_born(struct tracer *tracer, struct task *parent);
/* The task is stopped at its exec event. */
void task_executes(struct tracer *tracer, struct task *task);
