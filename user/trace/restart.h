/*
 * A traced task is woken by things that would not have disturbed it: the loader's interruptions,
 * and signals that it ignores. Most system calls then restart by themselves. Some fail with EINTR,
 * as epoll_wait does, and a write that has begun returns short. These functions hide both.
 */
#pragma once

#include "trace/tracer.h"

/* At the stop that such a disturbance has caused. */
void restart_call(struct task *task);
/* While task->written is not 0: at a system call's stop, or with `is_final` when it must end now.
 */
void restart_finish_write(struct task *task, bool is_final);
