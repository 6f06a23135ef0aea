#include "base/ticker.h"

#include "base/alloc.h"
#include "base/terminal.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

struct ticker {
	const char *activity;
	pthread_t thread;
	sem_t stop;
};

static bool is_stopped_within_a_second(struct ticker *ticker)
{
	struct timespec deadline;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec++;
	while (sem_clockwait(&ticker->stop, CLOCK_MONOTONIC, &deadline))
		if (errno != EINTR)
			return false;
	return true;
}

static void *tick(void *argument)
{
	struct ticker *ticker = argument;
	unsigned int seconds = 0;
	while (!is_stopped_within_a_second(ticker))
		fprintf(stderr, "\r\033[Kcovtrace: %s, %u s so far", ticker->activity, ++seconds);
	if (seconds)
		terminal_progress(ticker->activity, 0, 0);
	return NULL;
}

struct ticker *ticker_start(const char *activity)
{
	if (!terminal_shows_progress())
		return NULL;
	AUTO(free) struct ticker *ticker = xcalloc(1, sizeof(*ticker));
	ticker->activity = activity;
	if (sem_init(&ticker->stop, false, 0) ||
	    pthread_create(&ticker->thread, NULL, tick, ticker))
		return NULL;
	return TAKE(ticker);
}

void ticker_stop(struct ticker *ticker)
{
	if (!ticker)
		return;
	sem_post(&ticker->stop);
	pthread_join(ticker->thread, NULL);
	sem_destroy(&ticker->stop);
	free(ticker);
}
