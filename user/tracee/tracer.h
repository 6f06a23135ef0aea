/* A recording in progress: its four parts, and the backend that counts for it. */
#pragma once

#include "tracee/task.h"

struct tracer {
	struct job job;
	struct file_cache files;
	struct task_table tasks;
	struct observations observed;
	struct backend *backend;
};

#define tracer_warn(tracer, ...) observations_warn(&(tracer)->observed, __VA_ARGS__)

/* What the task's own code, the backend and the loader share about it; or NULL. */
static inline struct thread_state *thread_state_of(const struct tracer *tracer,
						   const struct task *task)
{
	return task->thread == NO_INDEX ? NULL : &tracer->backend->threads[task->thread];
}
