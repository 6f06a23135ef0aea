/* Each function of a scenario asks for memory in one way. */
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/time.h>
#include <sys/wait.h>

static void *volatile kept;
static void *volatile no_block;
static const char *volatile word = "eleven long";
static volatile size_t too_much = SIZE_MAX / 2;

#define ASKS(name, request)                                                                        \
	KEEP void name(void)                                                                       \
	{                                                                                          \
		void *block = request;                                                             \
		kept = block;                                                                      \
		free(block);                                                                       \
	}

static inline void *aligned(size_t alignment, size_t size)
{
	void *block;
	return posix_memalign(&block, alignment, size) ? NULL : block;
}

ASKS(by_malloc, malloc(10))
ASKS(by_calloc, calloc(3, 7))
ASKS(by_realloc_of_nothing, realloc(no_block, 30))
ASKS(by_realloc, realloc(kept = malloc(8), 1 << 20))
ASKS(by_reallocarray, reallocarray(no_block, 5, 9))
ASKS(by_memalign, memalign(8, 50))
ASKS(by_aligned_alloc, aligned_alloc(64, 128))
ASKS(by_posix_memalign, aligned(16, 70))
ASKS(by_wide_posix_memalign, aligned(256, 71))
ASKS(by_valloc, valloc(90))
ASKS(by_strdup, strdup(word))
ASKS(by_refused_requests, malloc(too_much) ?: calloc(too_much, 4) ?: aligned(3, 8))
ASKS(by_freeing_realloc, realloc(kept = malloc(6), 0))

KEEP void *by_tail_call(size_t size)
{
	return malloc(size);
}

KEEP void by_pointer(void *(*allocate)(size_t))
{
	free(allocate(13));
}

KEEP int by_callback(const void *a, const void *b)
{
	free(kept = malloc(17));
	return a < b ? -1 : 1;
}

KEEP void by_two_lines(void)
{
	free(kept = malloc(100));    /* @hundred */
	free(kept = calloc(100, 3)); /* @three_hundred */
}

KEEP void by_recursion(int depth)
{
	free(kept = malloc(5));
	if (depth > 1)
		by_recursion(depth - 1);
	sink++;
}

KEEP void family(void)
{
	by_malloc();
	by_calloc();
	by_realloc_of_nothing();
	by_realloc();
	by_reallocarray();
	by_memalign();
	by_aligned_alloc();
	by_posix_memalign();
	by_wide_posix_memalign();
	by_valloc();
	by_strdup();
	by_freeing_realloc();
	free(by_tail_call(11));
	by_pointer(malloc);
	qsort((int[]){ 2, 1 }, 2, sizeof(int), by_callback);
	by_two_lines();
	by_recursion(4);
}

KEEP void *worker(void *rounds)
{
	REPEAT((long)rounds)
	{
		by_malloc();
		by_realloc_of_nothing();
	}
	return NULL;
}

KEEP void threads(void)
{
	pthread_t ids[4];
	for (int i = 0; i < 4; i++)
		CHECK(!pthread_create(&ids[i], NULL, worker, (void *)2000));
	for (int i = 0; i < 4; i++)
		pthread_join(ids[i], NULL);
}

KEEP void forks(void)
{
	for (int i = 0; i < 2; i++) {
		by_malloc();
		if (fork())
			wait(NULL);
	}
	by_calloc();
	sink++;
}

static volatile long ticks, lost_backtraces;
static void *caller_of_main;

KEEP void on_tick(int signal)
{
	void *frames[64];
	int count = backtrace(frames, 64);
	while (count && frames[count - 1] != caller_of_main)
		count--;
	lost_backtraces += !count;
	ticks++;
}

/* Prints its rounds, and the handlers that could not unwind. */
KEEP void interrupted(void)
{
	long rounds = 0;
	on_tick(0);
	signal(SIGALRM, on_tick);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 700 }, { 0, 700 } }, NULL);
	for (; ticks < 400; rounds++)
		by_realloc_of_nothing();
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", rounds, lost_backtraces);
}

static void *churn(void *argument)
{
	for (;;)
		by_memalign();
	return argument;
}

/* For a build with no lines, whose first traced code is this file again, as a library. */
KEEP void open_late(const char *path)
{
	pthread_t id;
	REPEAT(3)
	{
		CHECK(!pthread_create(&id, NULL, churn, NULL));
	}
	usleep(10000);
	void *library = dlopen(path, RTLD_NOW);
	CHECK(library);
	((void *(*)(void *))dlsym(library, "worker"))((void *)100);
	usleep(10000);
}

int main(int argc, char **argv)
{
	caller_of_main = __builtin_return_address(0);
	if (SCENARIO("family"))
		REPEAT(3)
		{
			family();
		}
	if (SCENARIO("refused"))
		by_refused_requests();
	if (SCENARIO("sanitized")) {
		by_malloc();
		by_strdup();
	}
	if (SCENARIO("threads"))
		threads();
	if (SCENARIO("forks"))
		forks();
	if (SCENARIO("interrupted"))
		interrupted();
	if (SCENARIO("late"))
		open_late(argv[2]);
	if (SCENARIO("killed")) {
		by_calloc();
		raise(SIGKILL);
	}
	return 0;
}
