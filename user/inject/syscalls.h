/* Runs system calls in a stopped task, and leaves the task as it was. */
#pragma once

#include "arch/x86_64/syscall.h"
#include "tracee/ptrace.h"

/*
 * While this lasts, the task takes no signals, and dies with covtrace. If it is killed, its status
 * is queued for the event loop, and every call fails.
 */
struct injection {
	struct tracer *tracer;
	struct task *task;
	struct registers regs; /* What it resumes with. */
	uint64_t signal_mask;
	uint64_t syscall_address;
	uint8_t covered[SYSCALL_SIZE]; /* What the instruction has replaced, if it is not the
					  runtime's. */
	bool was_stopped;
	bool is_open;
};

bool injection_begin(struct injection *injection, struct tracer *tracer, struct task *task);
/*
 * Begins one that has only its tracer and task so far, if that is safe. An open one stays as it is.
 */
struct error *injection_open(struct injection *injection);
/* Returns the call's result, or -1 with errno set. */
int64_t inject(struct injection *injection, long number, const uint64_t arguments[SYSCALL_ARGS]);
#define INJECT(injection, number, ...)                                                             \
	inject(injection, number, (const uint64_t[SYSCALL_ARGS]){ __VA_ARGS__ })
/* Once the runtime is there: puts the program's first instruction back. */
void injection_use_runtime(struct injection *injection);
void injection_end(struct injection *injection); /* One that is not open is fine. */
/* Whether a seccomp filter of the task's own might kill it for an injected call. */
bool task_forbids_injection(const struct tracer *tracer, const struct task *task);
