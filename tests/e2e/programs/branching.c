/*
 * Makes many contexts: each of eight levels calls the next directly and through a pointer, and the
 * last calls the first once more, which is recursion. The scenario says what the hundredth does.
 */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static void (*event)(void);
static __thread int arrivals;

KEEP void level0(int goes_on);

KEEP void level8(int goes_on)
{
	level0(0);
	if (++arrivals == 100 && event)
		event();
	sink++;
}

#define LEVEL(own, next)                                                                           \
	KEEP void level##own(int goes_on)                                                          \
	{                                                                                          \
		void (*volatile pointer)(int) = level##next;                                       \
		if (!goes_on)                                                                      \
			return;                                                                    \
		level##next(1);                                                                    \
		pointer(1);                                                                        \
		sink++;                                                                            \
	}

LEVEL(7, 8)
LEVEL(6, 7)
LEVEL(5, 6)
LEVEL(4, 5)
LEVEL(3, 4)
LEVEL(2, 3)
LEVEL(1, 2)
LEVEL(0, 1)

KEEP void split(void)
{
	if (fork())
		wait(NULL);
}

KEEP void fault(void)
{
	*(volatile int *)NULL = 0;
}

KEEP void *start(void *unused)
{
	level0(1);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[3];
	int thread_count = SCENARIO("threads") ? 3 : 0;
	event = SCENARIO("fork") ? split : SCENARIO("crash") ? fault : NULL;
	for (int i = 0; i < thread_count; i++)
		pthread_create(&threads[i], NULL, start, NULL);
	level0(1);
	for (int i = 0; i < thread_count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
