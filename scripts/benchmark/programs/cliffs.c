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

void switch_stack(void **from, void *to);
__asm__(".text; .type switch_stack, @function\n"
	"switch_stack: .irp reg, rbp, rbx, r12, r13, r14, r15; push %\\reg; .endr\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	".irp reg, r15, r14, r13, r12, rbx, rbp; pop %\\reg; .endr\n"
	"ret; .size switch_stack, . - switch_stack");

enum {
	FIBERS = 100,
	FIBER_WORDS = 1 << 13,
	SAVED_REGISTERS = 6,
};
static void *scheduler, *fibers[FIBERS], **running;

static void in_fiber(void)
{
	for (;;) {
		sink = middle(sink);
		switch_stack(running, scheduler);
	}
}

static void run_fibers(void)
{
	static void *stacks[FIBERS][FIBER_WORDS] __attribute__((aligned(16)));
	for (int i = 0; i < FIBERS; i++) {
		stacks[i][FIBER_WORDS - 2] = in_fiber;
		fibers[i] = &stacks[i][FIBER_WORDS - 2 - SAVED_REGISTERS];
	}
	for (long i = 0; i < count; i++) {
		running = &fibers[i % FIBERS];
		switch_stack(&scheduler, *running);
	}
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

static void *under_buffer(void *unused)
{
	volatile char buffer[1 << 16];
	buffer[0] = 0;
	loop(count);
	sink += buffer[0];
	return unused;
}

static void run_thread(int idlers)
{
	pthread_t thread;
	for (int i = 0; i < idlers; i++)
		pthread_create(&thread, NULL, idle, NULL);
	pthread_create(&thread, NULL, under_buffer, NULL);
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
	if (SCENARIO("thread") || SCENARIO("late_thread"))
		run_thread(SCENARIO("thread") ? 0 : 100);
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
