/* A task can have only one tracer, so covtrace hands it over to debuggers and leak checkers. */
#pragma once

#include "tracee/tracer.h"

/* The task is entering a system call. Detaches any process that the call is about to trace. */
void debuggers_hand_over(struct tracer *tracer, struct task *task, const struct registers *regs);
