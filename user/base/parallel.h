/* Spreads independent work over a few threads. */
#pragma once

#include "base/array.h"

/* Calls `work` with a pointer to each element, in any order, and returns when all are done. */
#define PARALLEL_EACH(array, work) parallel_each(array, arrlenu(array), sizeof(*(array)), work)
void parallel_each(void *items, size_t count, size_t size, void (*work)(void *item));
/* The same for a few elements, each of which is worth a thread. */
void parallel_each_large(void *items, size_t count, size_t size, void (*work)(void *item));

/* The same for each index below `count`. */
void parallel_for(size_t count, void (*work)(void *state, size_t index), void *state);

/* The same where the work for each takes mere nanoseconds. */
void parallel_for_many(size_t count, void (*work)(void *state, size_t index), void *state);

/* And where each is worth a thread. */
void parallel_for_few(size_t count, void (*work)(void *state, size_t index), void *state);
