/* How much stack a run used. Each call makes one frame, of its function's size. */
#pragma once

#include "profile/profile.h"

struct stack_totals {
	uint64_t frames;
	uint64_t bytes; /* 0 if the sizes are unknown. */
	uint64_t cycle_entries;
	uint64_t recursive_calls;
};

uint64_t stack_bytes_of(const struct proc *proc); /* In all its calls. */
struct stack_totals stack_totals_of(const struct profile *profile);
