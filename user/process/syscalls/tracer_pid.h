/*
 * A program that finds a TracerPid in /proc/self/status takes covtrace for a debugger, and may
 * break into it, as doctest does at a failed assertion. So covtrace's id is turned into 0 as it is
 * read.
 *
 * That takes a stop at each system call. They are watched only in a program that has the field's
 * name in it, from when its C library opens something in /proc. Where the library cannot be patched
 * to tell, the first calls of the process are watched.
 */
#pragma once

#include "tracee/tracer.h"

/* Whether the task has to stop at its system calls. */
static inline bool tracer_pid_may_be_read(const struct task *task)
{
	return task->status_file.stops_left || task->process->unhooked_stops;
}

/* The task is about to open something in /proc. */
void tracer_pid_expect_open(struct task *task);
/* At each stop of a system call, while the above holds. */
void tracer_pid_hide(struct task *task);
