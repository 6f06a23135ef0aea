/* The stops that BPF asks for, with a signal that the program must never get. */
#pragma once

#include "tracee/tracer.h"

/* At any signal's stop. Does what BPF has asked for; true if the signal is BPF's, and is to go. */
bool trap_handle(struct tracer *tracer, struct task *task, int signal);
/* Whether the task, which is stopped, will stop for such a signal as soon as it is resumed. */
bool trap_is_pending(const struct tracer *tracer, const struct task *task);
