/* What a task's sockets are like, also where covtrace may not copy its descriptors. */
#pragma once

#include "tracee/tracer.h"

bool socket_is_stream(const struct task *task, int fd);
/*
 * SO_RCVTIMEO or SO_SNDTIMEO, in seconds; 0 if there is none or it cannot be told. The task has to
 * be just out of a system call, and may be left with an interruption to come.
 */
double socket_timeout_of(struct tracer *tracer, struct task *task, int fd, int option);
