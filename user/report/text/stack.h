/* `covtrace stack`: stack frames and recursion. */
#pragma once

#include "report/model/view.h"

/* A limit of 0 shows every row. */
void stack_write(const struct view *view, uint64_t limit, FILE *out);
/* The run's totals as one line of JSON. */
void stack_write_record(const struct profile *profile, FILE *out);
