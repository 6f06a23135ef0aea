/* Spreads independent work over a few threads. */
#pragma once

#include "base/array.h"

#include <pthread.h>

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

/* The same, while the calling thread begins with a job of another kind. */
void parallel_beside(void (*other)(void *state), size_t count,
		     void (*work)(void *state, size_t index), void *state);

/* Two jobs at once. The calling thread does the first. */
void parallel_both(void (*first)(void *state), void (*second)(void *state), void *state);

/* How many threads these use at most. */
size_t parallel_thread_count(void);

/*
 * Between the steps of what may run in the background: it waits while the work above has every
 * core. A low priority would starve the thread on a busy machine.
 */
void parallel_give_way(void);
/* Around a wait for such a thread, which would never end if the waiter's job had the only core. */
void parallel_begin_waiting(void);
void parallel_end_waiting(void);

/*
 * Lets work that is handed out by index end in that order. It starts as TURNS_BEGIN. Each index
 * passes the turn on once, and may wait for it any number of times before that.
 */
struct turns {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t next;
};

#define TURNS_BEGIN                                                                                \
	{                                                                                          \
		PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0                             \
	}
void turns_wait(struct turns *turns, size_t index);
void turns_pass_on(struct turns *turns);
