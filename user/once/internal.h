/* The operations of strategy_once, which job/strategy.h describes. */
#pragma once

#include "drain/drainer.h"
#include "process/location.h"

struct crash_record once_find_crash(struct tracer *tracer, const struct task *task,
				    const struct code_location *location, int signal);
void once_drain(struct drainer *drainer);
void unpatch_probe(const struct space *space, uint64_t address);
/* Stops the processes that have reached new blocks for a moment, and unpatches those blocks. */
void unpatch_reached_blocks(struct tracer *tracer);
