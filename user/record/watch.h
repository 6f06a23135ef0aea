/* The loop that lasts as long as the recording. */
#pragma once

#include "trace/tracer.h"

/* Blocks the signals that the loop takes. Call it before any thread starts. */
void watch_signals(void);
/* Returns when there is nothing more to wait for; some tasks may be left. */
void watch(struct tracer *tracer);
