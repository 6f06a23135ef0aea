/*
 * A traced task is woken by things that would not have disturbed it: the loader's interruptions,
 * and signals that it ignores. Most system calls then restart by themselves. Some fail with EINTR,
 * as epoll_wait does, and a write that has begun returns short. These functions hide both.
 *
 * A restarted wait begins its time-out anew, so one that is disturbed again and again would never
 * end. It is ended at the first disturbance that comes a whole time-out after the first.
 */
#pragma once

#include "trace/tracer.h"

/* At the stop that such a disturbance has caused. */
void restart_call(struct task *task);
/* At each system call's stop; or with `is_final`, when a continued call must end now. */
void restart_follow(struct task *task, bool is_final);

static inline bool restart_is_pending(const struct task *task)
{
	return task->continued.end;
}
