/*
 * A process that makes contexts apace spends a fifth of its time on first touches of the arena. The
 * warmer is a thread that touches the pages just ahead of it, on another core, for as long as the
 * arena keeps growing. The process then maps many of them at each fault.
 */
#include "backend/arena.h"

#include "base/parallel.h"

#include <sys/param.h>
#include <sys/user.h>
#include <unistd.h>

enum {
	LEAST_USED = 4 << 20,
	LEAD = 1 << 20,
	NAP_MICROSECONDS = 1000,
	MOST_IDLE_NAPS = 4,
};

/* The pages that the loader takes, as for each thread's tables, mostly stay untouched. */
static bool is_worthwhile(const struct arena *arena)
{
	return arena_used(arena) >=
	       LEAST_USED + 2 * __atomic_load_n(&arena->taken, __ATOMIC_RELAXED);
}

static void *warm(void *argument)
{
	struct arena *arena = argument;
	uint64_t warm_end = 0;
	for (int idle = 0; idle < MOST_IDLE_NAPS; usleep(NAP_MICROSECONDS)) {
		uint64_t used = arena_used(arena), end = MIN(used + LEAD, arena->size);
		idle = end > warm_end ? 0 : idle + 1;
		if (__atomic_load_n(&arena->warmer.must_stop, __ATOMIC_RELAXED) ||
		    !is_worthwhile(arena))
			break;
		for (uint64_t at = MAX(used, warm_end); at < end; at += PAGE_SIZE)
			(void)*(const volatile char *)(arena->memory + at);
		warm_end = MAX(warm_end, end);
	}
	return NULL;
}

void warmer_start(struct arena *arena)
{
	struct warmer *warmer = &arena->warmer;
	if (!is_worthwhile(arena) || parallel_thread_count() == 1 ||
	    (warmer->has_thread && pthread_tryjoin_np(warmer->thread, NULL)))
		return;
	warmer->has_thread = !pthread_create(&warmer->thread, NULL, warm, arena);
}

void warmer_stop(struct arena *arena)
{
	__atomic_store_n(&arena->warmer.must_stop, true, __ATOMIC_RELAXED);
	if (arena->warmer.has_thread)
		pthread_join(arena->warmer.thread, NULL);
}
