/* Stack frames and recursion. Each call makes one frame, of its function's size. */
#pragma once

#include "report/model/view.h"

struct stack_totals {
	uint64_t frames;
	uint64_t bytes; /* 0 if the sizes are unknown. */
	uint64_t cycle_entries;
	uint64_t recursive_calls;
};

struct stack_totals stack_totals_of(const struct profile *profile);
/* A limit of 0 shows every row. */
void stack_write(const struct view *view, uint64_t limit, FILE *out);
/* The run's totals as one line of JSON. */
void stack_write_record(const struct profile *profile, FILE *out);
