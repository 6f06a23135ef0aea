/* Reading, changing and resuming a stopped task, and running system calls in it. */
#pragma once

#include "tracee/tracer.h"

#include <signal.h>

/* Each is false if the memory is not there. Writing ignores the pages' protection. */
bool space_read(const struct space *space, uint64_t address, void *data, size_t size);
bool space_write(const struct space *space, uint64_t address, const void *data, size_t size);
uint64_t space_word(const struct space *space, uint64_t address); /* Or 0. */

/* An address in a process, as a pointer in something that is written there. */
static inline void *remote(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

/* False if the task has been killed. */
bool task_registers(const struct task *task, struct user_regs_struct *regs);
void task_set_registers(const struct task *task, const struct user_regs_struct *regs);

/* A descriptor of covtrace's for the same open file, or -1. */
int task_copy_descriptor(const struct task *task, int fd);

bool task_seize(int tid);
void task_interrupt(struct task *task);
/* Whether it is at its last stop or on the way there, as SIGKILL can bring about at any stop. */
bool task_is_at_exit(const struct task *task);
/* For while it could not go on correctly by itself. */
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
/* Leaves the task stopped, and its status for the event loop. */
void task_queue_status(struct tracer *tracer, struct task *task, int status);
/* The same with its next status. Only for a task that waits for no other. */
void task_collect_status(struct tracer *tracer, struct task *task);

/*
 * While this lasts, the task takes no signals, and dies with covtrace. If it is killed, its status
 * is kept for the event loop, and every call fails.
 */
struct injection {
	struct tracer *tracer;
	struct task *task;
	struct user_regs_struct regs; /* What it resumes with. */
	uint64_t signal_mask;
	uint64_t syscall_address;
	uint8_t covered[2]; /* What the instruction has replaced, if it is not the runtime's. */
	bool was_stopped;
};

/* Brings a task from its exec event to its first instruction. */
bool task_finish_exec(struct tracer *tracer, struct task *task);
bool injection_begin(struct injection *injection, struct tracer *tracer, struct task *task);
/* Returns the call's result, or -1 with errno set. */
int64_t inject(struct injection *injection, long number, const uint64_t arguments[6]);
#define INJECT(injection, number, ...) inject(injection, number, (const uint64_t[6]){ __VA_ARGS__ })
/* Once the runtime is there: puts the program's first instruction back. */
void injection_use_runtime(struct injection *injection);
void injection_end(struct injection *injection);
/* Whether a seccomp filter of the task's own might take offence. */
bool task_forbids_injection(const struct tracer *tracer, const struct task *task);
