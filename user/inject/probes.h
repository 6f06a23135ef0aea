/* Asks the backend for the probes that a process needs. */
#pragma once

#include "tracee/tracer.h"

struct error *probes_try_plan(struct tracer *tracer, struct process *process, struct plan *plan);
/* The same, but an error leaves the file unmeasured, with a warning. */
void probes_add_plan(struct tracer *tracer, struct process *process, struct plan *plan);
/* If its space has a dynamic linker that reports by a probe. */
void probes_add_linker(struct tracer *tracer, struct process *process);
/* Gives a new process the probes that its space needs. */
void probes_inherit(struct tracer *tracer, struct process *process);
