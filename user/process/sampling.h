/* Credits each sample to a context and an original address, or to covtrace's own counting. */
#pragma once

#include "tracee/tracer.h"

enum perf_reach sampling_reach(const struct tracer *tracer);
/* Before the backend is loaded. An event that was asked for and is missing is an error. */
struct error *sampling_choose(struct tracer *tracer);
/* On every task that there is; with `from_exec`, from the task's next exec on. */
struct error *sampling_begin(struct tracer *tracer, bool from_exec);
/* Samples must be collected before the mappings that they refer to change. */
void sampling_collect(struct tracer *tracer);
