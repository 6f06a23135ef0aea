/*
 * Threads go through stages, each of which lasts until covtrace has replaced its function's copy.
 * Meanwhile they sleep, start threads, fork and take signals. It prints how many rounds all made.
 */
#include "common.h"
#include "covtrace.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	THREADS = 3,
	BATCH = 1 << 16,
};

/* The compiler expects the other arm, so tuning moves the counters. */
#define STAGE(name)                                                                                \
	KEEP void name(long round)                                                                 \
	{                                                                                          \
		if (__builtin_expect(round % 16 != 0, 0))                                          \
			COVTRACE_POINT(usual);                                                     \
		else                                                                               \
			COVTRACE_POINT(seldom);                                                    \
	}
STAGE(first)
STAGE(second)
STAGE(third)
STAGE(fourth)
STAGE(fifth)
STAGE(sixth)

static void (*const stages[])(long) = { first, second, third, fourth, fifth, sixth };
static void (*volatile stage)(long);
static long *rounds;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *unused)
{
	REPEAT(BATCH)
	stage(repeat_);
	__atomic_add_fetch(rounds, BATCH, __ATOMIC_RELAXED);
	return unused;
}

static void work_in_turn(void)
{
	pthread_mutex_lock(&lock);
	work(NULL);
	pthread_mutex_unlock(&lock);
}

static void work_in_thread(void)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
}

static void work_in_child(void)
{
	int status, child = fork();
	if (!child)
		_exit(work(NULL) != NULL);
	CHECK(waitpid(child, &status, 0) == child && !status);
}

/* The jump to the copy. */
static long patch(void)
{
	return *(volatile long *)stage;
}

static void *work_until_tuned(void *first_patch)
{
	REPEAT(4)
	{
		work_in_turn();
		work_in_thread();
		work_in_child();
		CHECK(!kill(getpid(), SIGUSR1));
	}
	while (patch() == *(long *)first_patch)
		work_in_turn();
	return work(NULL);
}

static void on_signal(int signal)
{
	sink = signal;
}

int main(void)
{
	rounds = mmap(NULL, sizeof(*rounds), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	signal(SIGUSR1, on_signal);
	for (size_t i = 0; i < sizeof(stages) / sizeof(*stages); i++) {
		pthread_t threads[THREADS];
		stage = stages[i];
		long first_patch = patch();
		for (int t = 0; t < THREADS; t++)
			CHECK(!pthread_create(&threads[t], NULL, work_until_tuned, &first_patch));
		for (int t = 0; t < THREADS; t++)
			CHECK(!pthread_join(threads[t], NULL));
	}
	printf("%ld\n", *rounds);
	return 0;
}
