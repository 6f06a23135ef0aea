/* A great many frames, threads, contexts, signals or calls; the second argument says how many. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

LEAF(leaf)

void wide(void) __attribute__((weak)); /* More work for each thread of a crowd. */

static pthread_barrier_t all_here;
static volatile long *handled; /* Shared with the sender. */

KEEP void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	leaf();
	sink++; /* @returned */
}

KEEP void *meet(void *unused)
{
	leaf();
	if (wide)
		wide();
	pthread_barrier_wait(&all_here);
	leaf();
	sink++;
	return unused;
}

KEEP void *brief(void *unused)
{
	leaf();
	sink++;
	return unused;
}

static void run_threads(void *(*function)(void *), long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 16);
	for (long i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &small, function, NULL));
	for (long i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
	free(threads);
}

/* Each level calls the next from two sites, so that with main there are 2^20 contexts. */
#define LEVEL(name, below)                                                                         \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		below();                                                                           \
		below();                                                                           \
		sink++;                                                                            \
	}
#define LEVELS(name, below) LEVEL(name##a, below) LEVEL(name##b, name##a) LEVEL(name, name##b)

/* clang-format off */
LEVELS(level3, leaf)
LEVELS(level6, level3)
LEVELS(level9, level6)
LEVELS(level12, level9)
LEVELS(level15, level12)
LEVELS(level18, level15)
LEVEL(level19, level18)
/* clang-format on */

KEEP void on_signal(int number)
{
	leaf();
	__atomic_add_fetch(handled, 1, __ATOMIC_RELAXED);
}

KEEP void step(long i)
{
	if (i % 2)
		sink = 1; /* @odd */
	else
		sink += i; /* @even */
}

/* Returns an even number of steps. */
KEEP void *work_until_handled(void *count)
{
	long steps = 0;
	while (steps % 2 || *handled < (long)count)
		step(steps++);
	return (void *)steps;
}

/* Queued signals are never merged. There are two kinds, so that handlers interrupt each other. */
static void send_signals(pid_t target, long count)
{
	for (long i = 0; i < count; i++) {
		while (i - *handled > 2)
			usleep(20);
		CHECK(!sigqueue(target, SIGRTMIN + i % 2, (union sigval){ 0 }));
	}
}

static long storm(long count)
{
	pthread_t thread;
	void *steps;
	handled = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	signal(SIGRTMIN, on_signal);
	signal(SIGRTMIN + 1, on_signal);
	if (fork() == 0) {
		send_signals(getppid(), count);
		_exit(0);
	}
	CHECK(!pthread_create(&thread, NULL, work_until_handled, (void *)count));
	long own_steps = (long)work_until_handled((void *)count);
	CHECK(!pthread_join(thread, &steps) && wait(NULL) > 0);
	return own_steps + (long)steps;
}

int main(int argc, char **argv)
{
	long count = argc > 2 ? atol(argv[2]) : 0;
	if (SCENARIO("recursion"))
		descend(count);
	if (SCENARIO("crowd") && !pthread_barrier_init(&all_here, NULL, count))
		run_threads(meet, count);
	if (SCENARIO("short_threads"))
		for (long done = 0; done < count; done += 10)
			run_threads(brief, 10);
	if (SCENARIO("contexts"))
		level19();
	if (SCENARIO("contexts") && count > 1)
		level19();
	if (SCENARIO("signals"))
		printf("%ld\n", storm(count));
	if (SCENARIO("calls"))
		for (long i = 0; i < count; i++)
			leaf();
	return 0;
}
