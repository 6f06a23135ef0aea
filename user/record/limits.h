/* covtrace's own resource limits. They change only once the program has its copy of them. */
#pragma once

#include <stdint.h>

/* What a recording may map. */
struct memory_budget {
	uint64_t max_memory;
	uint64_t arena_size;
};

/* Before covtrace has a second thread. */
void limits_raise(void);
/* The cap that was asked for, unless the limit on address space has no room for that. */
struct memory_budget limits_fit_memory(uint64_t max_memory);
