/*
 * A traced task is woken by things that would not have disturbed it: the loader's interruptions,
 * and signals that it ignores. Most system calls then restart by themselves. Some fail with EINTR,
 * as epoll_wait does, and a transfer that has begun returns short. These functions hide both.
 *
 * A restarted wait begins its time-out anew, so one that is disturbed again and again would never
 * end. It is ended at the first disturbance that comes a whole time-out after the first.
 */
#pragma once

#include "tracee/tracer.h"

/* At the stop that such a disturbance has caused. */
void restart_call(struct tracer *tracer, struct task *task);
/* At each system call's stop. */
void restart_follow(const struct tracer *tracer, struct task *task);
/* When a continued call must return now, with what it has done. */
void restart_end(struct task *task);
/* At a stop of its whole process, which would have cut the call short without a tracer too. */
void restart_cancel(struct task *task);

static inline bool restart_is_pending(const struct task *task)
{
	return task->continued.end;
}
/* Whether the kernel may step back to the system call in which the task has stopped. */
bool restart_is_due(const struct registers *regs);
