/* System calls that move bytes, and that return short only when something wakes them. */
#pragma once

#include "tracee/tracer.h"

/*
 * Sets up `part` as the call that moves the next piece of what `call` asked for, of which `done`
 * bytes have been moved. False if nothing is left, or if such a call may be short anyway.
 */
bool transfer_next_part(const struct tracer *tracer, const struct task *task,
			const struct registers *call, uint64_t done, struct registers *part);
