/* The address spaces of the processes that are followed. */
#pragma once

#include "tracee/tracer.h"

/* Each of these two has one use. */
struct space *space_new(struct tracer *tracer, int pid);
/* The copy that a forked child has. */
struct space *space_fork(struct tracer *tracer, const struct task *parent, int child);
/* Gives up one use, and frees it after the last. */
void space_release(struct tracer *tracer, struct space *space);
