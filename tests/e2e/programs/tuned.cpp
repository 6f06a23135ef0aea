// Works until covtrace has replaced the copy of `sum`, and prints how many rounds it made.
#include "common.h"
#include "covtrace.h"

#include <execinfo.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

static long rounds;
static int numbers[100];
static void *frames[2][2];
static volatile bool is_done;

extern "C" {
// The compiler expects the other arm.
KEEP int skewed(long n)
{
	if (__builtin_expect(n % 16 != 0, 0)) {
		COVTRACE_POINT(usual);
		return 1;
	}
	COVTRACE_POINT(seldom);
	return 0;
}

KEEP int sum(const volatile int *numbers, long count)
{
	int total = 0;
#pragma GCC unroll 1
	for (long i = 0; i < count; i++) {
		total += numbers[i];
		COVTRACE_POINT(added);
	}
	return total;
}

KEEP int nested(int depth, long n)
{
	return (depth ? nested(depth - 1, n) : skewed(n)) + sink;
}

// Nothing under it looks at return addresses, so its calls are made in the copy.
KEEP int descend(int depth)
{
	if (depth)
		return descend(depth - 1) + sink;
	REPEAT(1 << 22)
	sink = sum(numbers, 100);
	return 0;
}

KEEP void leave_by_throw(long n)
{
	if (n % 1024 == 0) {
		backtrace(frames[n != 0], 2);
		throw 1;
	}
}

KEEP void round_of_work(long n)
{
	static auto *volatile by_pointer = nested;
	sink = by_pointer(2, n) + sum(numbers, 100);
	try {
		leave_by_throw(n);
	} catch (int) {
		COVTRACE_POINT(caught);
	}
}
}

static void work(long count)
{
	REPEAT(count)
	round_of_work(rounds++);
}

// The jump to its copy. Its address is taken, so it has one.
static long patch()
{
	return *(volatile long *)sum;
}

static void work_until_tuned()
{
	for (long first = patch(); patch() == first;)
		work(1024);
	work(2048);
}

// The sum runs off the end of a page, after so many numbers.
static void crash(long count)
{
	char *pages = (char *)mmap(NULL, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(!munmap(pages + 4096, 4096));
	sink = sum((int *)(pages + 4096) - count, 100);
}

static void *work_until_done(void *)
{
	while (!is_done)
		work(1024);
	return NULL;
}

// The other task runs the first copies all the while.
static void work_beside(bool is_thread)
{
	pthread_t thread;
	long first = patch();
	if (is_thread) {
		CHECK(!pthread_create(&thread, NULL, work_until_done, NULL));
		REPEAT(300)
		sink += usleep(1000) + nested(repeat_, 1);
		is_done = true;
		pthread_join(thread, NULL);
	} else if (fork()) {
		wait(NULL);
		exit(0);
	} else {
		work(1 << 21);
	}
	CHECK(patch() == first);
}

static void work_in_coroutine()
{
	static char stack[1 << 18];
	ucontext_t back, coroutine;
	CHECK(!getcontext(&coroutine));
	coroutine.uc_link = &back;
	coroutine.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(&coroutine, work_until_tuned, 0);
	CHECK(!swapcontext(&back, &coroutine));
	work(1024);
}

int main(int argc, char **argv)
{
	setbuf(stdout, NULL);
	if (SCENARIO("thread") || SCENARIO("sibling"))
		work_beside(SCENARIO("thread"));
	else if (SCENARIO("deep"))
		sink = descend(atoi(argv[2]));
	else if (SCENARIO("coroutine"))
		work_in_coroutine();
	else if (SCENARIO("briefly"))
		work(2048);
	else
		work_until_tuned();
	CHECK(!memcmp(frames[0], frames[1], sizeof(frames[0])));
	printf("%ld\n", rounds);
	if (SCENARIO("exec"))
		execl(argv[0], argv[0], "briefly", NULL);
	if (SCENARIO("crash"))
		crash(atol(argv[2]));
	if (SCENARIO("fork")) {
		fork();
		rounds = 0;
		work(1024);
		printf("%ld\n", rounds);
		wait(NULL);
	}
}
