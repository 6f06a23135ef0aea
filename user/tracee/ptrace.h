/* The ptrace requests on one task, and its wait statuses. */
#pragma once

#include "tracee/tracer.h"

#include <signal.h>

/* False if the task has been killed. */
bool task_registers(const struct task *task, struct registers *regs);
bool task_set_registers(const struct task *task, const struct registers *regs);
/* By PTRACE_CONT or another request that ends a stop. */
bool task_resume(const struct task *task, int request, int signal);
/* Made of SIGNAL_BITs. */
uint64_t task_signal_mask(const struct task *task);
void task_set_signal_mask(const struct task *task, uint64_t mask);

/* A descriptor of covtrace's for the same open file, or -1. */
int task_copy_descriptor(const struct task *task, int fd);

bool task_seize(int tid);
void task_interrupt(struct task *task);
/* Whether it is at its last stop or on the way there, as SIGKILL can bring about at any stop. */
bool task_is_at_exit(const struct task *task);
/* Sets PTRACE_O_EXITKILL, for as long as the task could not go on correctly without covtrace. */
void task_die_with_tracer(struct task *task, bool dies);
static inline int stop_event(int status)
{
	return status >> 16;
}
bool is_syscall_stop(int status);
bool is_signal_stop(int status);
/*
 * As waitpid. But taking a signal's stop would take the signal, which is then lost if covtrace
 * dies; so that stop is reported again and again until the task has been resumed.
 */
int wait_for_status(int tid, int options, int *status);
/* Its second half, for what waitid has seen and left in place. False if that has gone meanwhile. */
bool take_status(const siginfo_t *seen, int *status);
/* Leaves the task stopped, and queues its status for the event loop. */
void task_queue_status(struct tracer *tracer, struct task *task, int status);
/* The same with its next status. Only for a task that waits for no other. */
void task_collect_status(struct tracer *tracer, struct task *task);

/*
 * Resumes the task up to its next system call stop. If it is killed instead, its status is queued,
 * and the result is false. *was_stopped is set if a SIGSTOP was swallowed on the way.
 */
bool task_run_to_syscall_stop(struct tracer *tracer, struct task *task, bool *was_stopped);
/* Brings a task from its exec event to its first instruction. */
bool task_finish_exec(struct tracer *tracer, struct task *task);
