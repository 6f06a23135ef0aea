/* Threads that run side by side, one after another, or not to their end. */
#include "common.h"

#include <pthread.h>

LEAF(leaf)

static pthread_barrier_t barrier;

KEEP void alternate(int i)
{
	if (i % 2)
		sink = 1; /* @odd */
	else
		sink += i; /* @even */
}

KEEP void *worker(void *unused)
{
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < 10000; i++)
		alternate(i);
	return NULL;
}

KEEP void *brief(void *unused)
{
	leaf();
	return NULL;
}

KEEP void stop_thread(int really)
{
	if (really)
		pthread_exit(NULL);
}

KEEP void *quitter(void *unused)
{
	stop_thread(1);
	sink++; /* @after_exit */
	return NULL;
}

KEEP void clean_up(void *unused)
{
	puts("cleaned up");
}

KEEP void block(void)
{
	pthread_barrier_wait(&barrier);
	pause();
	sink++; /* @after_cancellation */
}

KEEP void *cancelled(void *unused)
{
	pthread_cleanup_push(clean_up, NULL);
	block();
	pthread_cleanup_pop(0);
	return NULL;
}

KEEP void *outlive_main(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	REPEAT(5)
	{
		leaf();
	}
	return NULL;
}

static pthread_t spawn(void *(*function)(void *))
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, function, (void *)pthread_self()) == 0);
	return thread;
}

int main(int argc, char **argv)
{
	pthread_t threads[8];

	pthread_barrier_init(&barrier, NULL, SCENARIO("together") ? 8 : 2);
	if (SCENARIO("together")) {
		for (int i = 0; i < 8; i++)
			threads[i] = spawn(worker);
		for (int i = 0; i < 8; i++)
			pthread_join(threads[i], NULL);
	}
	if (SCENARIO("in_turn"))
		REPEAT(500)
		{
			pthread_join(spawn(quitter), NULL);
			pthread_join(spawn(brief), NULL);
		}
	if (SCENARIO("cancel")) {
		threads[0] = spawn(cancelled);
		pthread_barrier_wait(&barrier);
		pthread_cancel(threads[0]);
		pthread_join(threads[0], NULL);
	}
	if (SCENARIO("main_first")) {
		spawn(outlive_main);
		pthread_exit(NULL);
	}
	return 0;
}
