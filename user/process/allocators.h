/* With --allocations, hooks the allocators of each process that has traced code. */
#pragma once

#include "tracee/tracer.h"

/* After the task's process has mapped files. If it has other threads, the patches wait. */
void allocators_follow(struct tracer *tracer, struct task *task);
/* Writes those patches. It stops tasks, so no status may be in the middle of being handled. */
void allocators_patch_waiting(struct tracer *tracer);
