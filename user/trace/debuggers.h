/* A task can have only one tracer, so covtrace makes way for debuggers and leak checkers. */
#pragma once

#include "trace/tracer.h"

/* The task is entering a system call. Lets go of any process that the call is about to trace. */
void debuggers_make_way(struct tracer *tracer, struct task *task,
			const struct user_regs_struct *regs);
