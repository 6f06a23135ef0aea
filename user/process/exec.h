/* New programs: each is set counting, or detached. */
#pragma once

#include "tracee/tracer.h"

/* The task is stopped at its exec event. */
void exec_follow(struct tracer *tracer, struct task *task);
