/* The same loop of small calls, in surroundings that can make it slow: cliffs SCENARIO COUNT... */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wattributes" /* Only gcc builds this, and knows noipa. */
#define KEEP __attribute__((noipa))
#define SCENARIO(name) (!strcmp(argv[1], name))

static void (*volatile opaque)(void);
static volatile long sink, ticks;
static long count;

KEEP static unsigned leaf(unsigned x)
{
	if (opaque)
		opaque();
	return x & 1 ? x * 3 + 1 : x / 2;
}

KEEP static unsigned middle(unsigned x)
{
	unsigned first = leaf(x);
	return first + leaf(first + 7);
}

KEEP void loop(long rounds)
{
	unsigned x = 1;
	for (long i = 0; i < rounds; i++)
		x = middle(x) + i;
	sink = x;
}

#define SCANNER_STATE(name, next)                                                                  \
	name:                                                                                      \
	while (at < end) {                                                                         \
		switch (*at++) {                                                                   \
		case 0:                                                                            \
			goto next;                                                                 \
		case 1:                                                                            \
			x = leaf(x);                                                               \
			break;                                                                     \
		case 2:                                                                            \
			x *= __LINE__;                                                             \
			break;                                                                     \
		case 3:                                                                            \
			x ^= x >> 3;                                                               \
			break;                                                                     \
		case 4:                                                                            \
			at++;                                                                      \
			break;                                                                     \
		default:                                                                           \
			x++;                                                                       \
		}                                                                                  \
	}                                                                                          \
	return x

/* gcc keeps the address of each switch's table in a register. */
KEEP static unsigned scan(const unsigned char *at, const unsigned char *end, unsigned x)
{
	SCANNER_STATE(in_text, in_tag);
	SCANNER_STATE(in_tag, in_value);
	SCANNER_STATE(in_value, in_text);
}

static void run_scanner(void)
{
	unsigned char text[1000];
	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = rand() % 6;
	for (long i = 0; i < count; i += sizeof(text))
		sink = scan(text, text + sizeof(text), sink);
}

static void in_coroutine(void)
{
	loop(count);
}

static void run_coroutine(void)
{
	ucontext_t back, coroutine;
	getcontext(&coroutine);
	coroutine.uc_link = &back;
	coroutine.uc_stack = (stack_t){ .ss_sp = malloc(1 << 16), .ss_size = 1 << 16 };
	makecontext(&coroutine, in_coroutine, 0);
	swapcontext(&back, &coroutine);
}

void switch_stack(void **from, void *to); /* In tests/e2e/programs/coroutines.S. */

enum {
	FIBERS = 100,
	FIBER_WORDS = 1 << 13,
	SAVED_REGISTERS = 6,
	USED_WORDS = 64,
	TURN = 100, /* Rounds of the loop. */
};
static void *scheduler, *fibers[FIBERS], **running;
static void *stacks[FIBERS][FIBER_WORDS] __attribute__((aligned(16)));

static void start_fiber(int number, void **stack, void (*function)(void))
{
	stack[FIBER_WORDS - 2] = function;
	fibers[number] = &stack[FIBER_WORDS - 2 - SAVED_REGISTERS];
}

static void in_fiber(void)
{
	for (;;) {
		sink = middle(sink);
		switch_stack(running, scheduler);
	}
}

static void resume_fiber(long turn)
{
	running = &fibers[turn % FIBERS];
	switch_stack(&scheduler, *running);
}

static void run_fibers(void)
{
	for (int i = 0; i < FIBERS; i++)
		start_fiber(i, stacks[i], in_fiber);
	for (long i = 0; i < count; i++)
		resume_fiber(i);
}

static unsigned (*volatile step)(unsigned) = middle;

KEEP static void work_and_wait(unsigned path)
{
	switch_stack(running, scheduler);
	for (int i = 0; i < TURN; i++)
		path = step(path);
	sink = path;
}

#define FORK(name, next)                                                                           \
	KEEP static void name(unsigned path)                                                       \
	{                                                                                          \
		if (path & 1) {                                                                    \
			next(path / 2);                                                            \
			sink = __LINE__;                                                           \
		} else {                                                                           \
			next(path / 2 + FIBERS);                                                   \
			ticks = __LINE__;                                                          \
		}                                                                                  \
	}
FORK(fork_1, work_and_wait)
FORK(fork_2, fork_1)
FORK(fork_3, fork_2)
FORK(fork_4, fork_3)
FORK(fork_5, fork_4)
FORK(fork_6, fork_5)

/* Each waits in a context of its own, and at one of two depths. */
static void in_task(void)
{
	for (long number = running - fibers;;)
		(number % 3 ? fork_6 : fork_5)(number);
}

static pthread_barrier_t baton;

static void *take_turns(void *is_second)
{
	for (long i = 0; i < count / TURN / FIBERS; i++) {
		for (int turn = 0; i % 2 == !is_second && turn < FIBERS; turn++)
			resume_fiber(turn);
		pthread_barrier_wait(&baton);
	}
	return NULL;
}

static void run_tasks_in_two_threads(void)
{
	pthread_t other;
	for (int i = 0; i < FIBERS; i++)
		start_fiber(i, stacks[i], in_task);
	pthread_barrier_init(&baton, NULL, 2);
	pthread_create(&other, NULL, take_turns, &other);
	take_turns(NULL);
	pthread_join(other, NULL);
}

/* The top of the first stack is copied in and out. */
static void run_tasks_on_one_stack(void)
{
	static void *saved[FIBERS][USED_WORDS];
	void **top = &stacks[0][FIBER_WORDS - USED_WORDS];
	for (int i = 0; i < FIBERS; i++) {
		start_fiber(i, stacks[0], in_task);
		memcpy(saved[i], top, sizeof(*saved));
	}
	for (long i = 0; i < count / TURN; i++) {
		memcpy(top, saved[i % FIBERS], sizeof(*saved));
		resume_fiber(i);
		memcpy(saved[i % FIBERS], top, sizeof(*saved));
	}
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *under_buffer(void *size)
{
	volatile char buffer[(size_t)size];
	buffer[0] = 0;
	loop(count);
	sink += buffer[0];
	return NULL;
}

static void run_thread(int idlers, size_t depth)
{
	pthread_t thread;
	for (int i = 0; i < idlers; i++)
		pthread_create(&thread, NULL, idle, NULL);
	pthread_create(&thread, NULL, under_buffer, (void *)depth);
	pthread_join(thread, NULL);
}

static void tick(int signal)
{
	ticks += signal == SIGALRM;
}

static long nanoseconds(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare_longs(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

/* Prints the median of what a tick adds to a short stretch of the loop, in nanoseconds. */
static void time_ticks(void)
{
	long *pauses = calloc(count, sizeof(*pauses));
	for (long found = 0, undisturbed = 0; found < count;) {
		long before = ticks, start = nanoseconds();
		loop(200);
		long took = nanoseconds() - start;
		if (ticks == before)
			undisturbed = took;
		else
			pauses[found++] = took - undisturbed;
	}
	qsort(pauses, count, sizeof(*pauses), compare_longs);
	printf("%ld\n", pauses[count / 2]);
	free(pauses);
}

static void run_library(const char *kind, long number, long rounds)
{
	char path[64];
	snprintf(path, sizeof(path), "./%s/%ld.so", kind, number);
	void (*its_loop)(long) = dlsym(dlopen(path, RTLD_NOW), "loop");
	its_loop(rounds);
}

static void reserve_below_hole(void)
{
	const long hole = 1 << 20, size = 2L << 30;
	char *start = mmap(NULL, size + hole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	munmap(start + size, hole);
}

int main(int argc, char **argv)
{
	count = argc > 2 ? atol(argv[2]) : 0;
	signal(SIGALRM, tick);
	if (SCENARIO("timer") || SCENARIO("ticks"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
#ifdef LOCKED
	if (mlockall(MCL_CURRENT | MCL_FUTURE))
		return 1;
#endif
	if (SCENARIO("plain") || SCENARIO("timer"))
		loop(count);
	if (SCENARIO("ticks"))
		time_ticks();
	if (SCENARIO("switches"))
		run_scanner();
	if (SCENARIO("coroutine"))
		run_coroutine();
	if (SCENARIO("fibers"))
		run_fibers();
	if (SCENARIO("wandering"))
		run_tasks_in_two_threads();
	if (SCENARIO("one_stack"))
		run_tasks_on_one_stack();
	if (SCENARIO("thread") || SCENARIO("late_thread"))
		run_thread(SCENARIO("thread") ? 0 : 100, 1 << 16);
	if (SCENARIO("deep_thread"))
		run_thread(0, 1 << 21);
	if (SCENARIO("crowded")) {
		reserve_below_hole();
		run_library("traced", 0, count);
	}
	for (int i = 0; SCENARIO("libraries") && i < 100; i++)
		run_library("traced", i, count / 100);
	for (long i = 0; SCENARIO("open") && i < count; i++)
		run_library(argv[3], i, 1);
	for (long i = 0; SCENARIO("calls") && i < count; i++)
		getppid();
	for (long i = 0; SCENARIO("signals") && i < count; i++)
		raise(SIGALRM);
	return 0;
}
