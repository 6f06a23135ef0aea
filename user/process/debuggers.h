/* A task can have only one tracer, so covtrace hands it over to debuggers and leak checkers. */
#pragma once

#include "tracee/tracer.h"

/* Whether each of its system calls has to be watched for that. */
static inline bool debuggers_may_come(const struct process *process)
{
	return (process->may_ptrace && !process->space->ptrace_hook) || process->calls_ptrace ||
	       process->space->leak_checker == LEAK_CHECKER_SILENT;
}

/* At a clone event. True if the child is a leak checker's helper; both are then let go. */
bool debuggers_take_clone(struct tracer *tracer, struct task *task);
/* The task is entering a system call. Detaches any process that the call is about to trace. */
void debuggers_hand_over(struct tracer *tracer, struct task *task, const struct registers *regs);
