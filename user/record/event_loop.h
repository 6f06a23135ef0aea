/* The loop that lasts as long as the recording. */
#pragma once

#include "tracee/tracer.h"

/* Blocks the signals that the loop takes. Call it before any thread starts. */
void event_loop_block_signals(void);
/* Returns when there is nothing more to wait for; some tasks may be left. */
void event_loop_run(struct tracer *tracer);
