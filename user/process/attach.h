/* Joins a process that is running already. */
#pragma once

#include "tracee/tracer.h"

/* Its threads' stacks become their starting contexts. They stay stopped for the event loop. */
struct error *attach_process(struct tracer *tracer, int pid);
