/*
 * A trap is a stop that covtrace's own code in a task asks for, to have the loader do something.
 * enum trap_reason lists the kinds. The backend says which signals are traps.
 */
#pragma once

#include "tracee/tracer.h"

/* At any signal's stop. True if it was a trap, whose signal the program must not get. */
bool trap_handle(struct tracer *tracer, struct task *task, int signal);
