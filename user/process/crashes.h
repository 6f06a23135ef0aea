/* Where in the traced code a task is, when a signal is about to kill it. */
#pragma once

#include "process/location.h"

/* The instruction at the location or, in untraced code, the call that led there. */
struct crash_record crash_find(struct tracer *tracer, const struct task *task,
			       const struct code_location *location, int signal);

/* A crash at a location in traced code. */
struct crash_record crash_at(const struct code_location *location, uint32_t context, int signal);
