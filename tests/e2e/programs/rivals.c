/* One thread handles signals while later ones do so without end. It prints their share. */
#include "common.h"

#include <pthread.h>
#include <signal.h>

enum {
	RIVALS = 8,
	SIGNALS = 100,
};

static pthread_barrier_t all_here;
static long rivals_signals;

LEAF(handle)

KEEP void *rival(void *unused)
{
	pthread_barrier_wait(&all_here);
	while (__atomic_add_fetch(&rivals_signals, 1, __ATOMIC_RELAXED) < 40000)
		raise(SIGUSR1);
	return unused;
}

KEEP void *oldest(void *unused)
{
	pthread_barrier_wait(&all_here);
	REPEAT(SIGNALS) raise(SIGUSR1);
	printf("%ld\n", __atomic_load_n(&rivals_signals, __ATOMIC_RELAXED) / SIGNALS / RIVALS);
	exit(0);
}

int main(void)
{
	pthread_t thread;
	signal(SIGUSR1, (void (*)(int))handle);
	pthread_barrier_init(&all_here, NULL, RIVALS + 1);
	CHECK(!pthread_create(&thread, NULL, oldest, NULL));
	REPEAT(RIVALS) CHECK(!pthread_create(&thread, NULL, rival, NULL));
	pause();
}
