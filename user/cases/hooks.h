/* What happens when a thread enters a framework's hook: a case begins or ends. */
#pragma once

#include "tracee/tracer.h"

/* The task has stopped at, or just after, the first instruction of a function of the mapping. */
void test_hook_serve(struct tracer *tracer, struct task *task, const struct mapping *mapping,
		     uint32_t function_index);
