// Works until covtrace has replaced the copy of `sum`, and prints how many rounds it made.
#include "common.h"
#include "covtrace.h"

#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

static thread_local long rounds;
static thread_local bool sleeps_in_round;
static pthread_barrier_t barrier;
static long first_patch;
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
	if (sleeps_in_round && n == 500)
		pthread_barrier_wait(&barrier);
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
	while (patch() == first_patch)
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

static void *in_thread(void *function)
{
	((void (*)())function)();
	printf("%ld\n", rounds);
	return NULL;
}

static pthread_t start(void (*function)())
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, in_thread, (void *)function));
	return thread;
}

static void work_in_threads()
{
	pthread_t threads[] = { start(work_until_tuned), start(work_until_tuned) };
	for (pthread_t thread : threads)
		pthread_join(thread, NULL);
}

// It sleeps under a frame of round_of_work, which then goes on in the new copy.
static void work_around_sleep()
{
	pthread_barrier_wait(&barrier);
	sleeps_in_round = true;
	work(1024);
}

static void work_beside_sleeper()
{
	pthread_barrier_init(&barrier, NULL, 2);
	pthread_t thread = start(work_around_sleep);
	pthread_barrier_wait(&barrier);
	work_until_tuned();
	pthread_barrier_wait(&barrier);
	pthread_join(thread, NULL);
}

// The parent's copy is replaced while it waits.
static void work_in_children()
{
	REPEAT(2)
	if (!fork()) {
		in_thread((void *)work_until_tuned);
		exit(0);
	}
	for (int status; wait(&status) > 0;)
		CHECK(!status);
	CHECK(patch() != first_patch);
	work(2048);
}

static sem_t own, *shared;
static int pipe_ends[2];

// Each could come to run the first copies at any moment.
static double now()
{
	timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

// No sleep may fail, or end early.
static void sleep_often()
{
	for (int turn = 0; !is_done; turn++) {
		timeval period = { 0, 30000 };
		double start = now();
		CHECK(!(turn % 3 == 0	? usleep(30000)
			: turn % 3 == 1 ? poll(NULL, 0, 30)
					: select(0, NULL, NULL, NULL, &period)));
		CHECK(now() - start >= 0.03);
	}
}

static void await_time()
{
	timespec limit = { time(NULL) + 1000, 0 };
	CHECK(!sem_timedwait(&own, &limit));
}

static void work_beside_time_outs()
{
	CHECK(!sem_init(&own, false, 0));
	pthread_t threads[] = { start(sleep_often), start(await_time) };
	work_until_tuned();
	is_done = true;
	CHECK(!sem_post(&own));
	for (pthread_t thread : threads)
		pthread_join(thread, NULL);
}

static void await_any_process()
{
	CHECK(!sem_wait(shared));
}

static void await_input()
{
	char byte;
	CHECK(read(pipe_ends[0], &byte, 1) == 1);
}

static void spin()
{
	while (!is_done)
		sink++;
}

static void work_beside(void (*other)())
{
	shared = (sem_t *)mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
			       0);
	CHECK(!sem_init(shared, true, 0) && !sem_init(&own, false, 0) && !pipe(pipe_ends));
	pthread_t thread = start(other);
	usleep(10000);
	long first = patch();
	work(1 << 21);
	CHECK(patch() == first);
	is_done = true;
	CHECK(!sem_post(shared) && !sem_post(&own) && write(pipe_ends[1], "", 1) == 1);
	pthread_join(thread, NULL);
}

// Under a limit, a thread's window covers 1 MiB. The same contexts then lie that much deeper.
static long extra_depth;

KEEP void work_under(long bytes)
{
	volatile char *room = (char *)__builtin_alloca(bytes);
	room[0] = 0;
	work_until_tuned();
}

static void work_below_window()
{
	volatile char buffer[3 << 19];
	for (buffer[0] = 0; buffer[0] < 3; buffer[0]++)
		work_under(16 + buffer[0] % 2 * extra_depth);
}

static ucontext_t backs[2], coroutines[2];

static void make_coroutine(int number, void (*function)(int))
{
	static char stacks[2][1 << 18];
	CHECK(!getcontext(&coroutines[number]));
	coroutines[number].uc_link = &backs[number];
	coroutines[number].uc_stack = { stacks[number], 0, sizeof(*stacks) };
	makecontext(&coroutines[number], (void (*)())function, 1, number);
}

static void work_in_coroutine()
{
	make_coroutine(0, [](int) { work_until_tuned(); });
	CHECK(!swapcontext(backs, coroutines));
	work(1024);
}

// Two threads that counted in one context would lose some of each other's rounds.
static void wander(int number)
{
	static auto *volatile by_pointer = round_of_work;
	for (;;) {
		REPEAT(2048)
		by_pointer(2048 - repeat_);
		CHECK(!swapcontext(&coroutines[number], &backs[number]));
	}
}

static void trade_coroutines(int turn)
{
	static int turns_since_tuning;
	for (; turns_since_tuning < 200; turn++) {
		CHECK(!swapcontext(&backs[turn % 2], &coroutines[turn % 2]));
		rounds += 2048;
		if (pthread_barrier_wait(&barrier))
			turns_since_tuning += patch() != first_patch;
		pthread_barrier_wait(&barrier);
	}
}

static void work_in_wandering_coroutines()
{
	pthread_barrier_init(&barrier, NULL, 2);
	make_coroutine(0, wander);
	make_coroutine(1, wander);
	pthread_t thread = start([] { trade_coroutines(1); });
	trade_coroutines(0);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	setbuf(stdout, NULL);
	first_patch = patch();
	if (SCENARIO("threads"))
		work_in_threads();
	else if (SCENARIO("sleeper"))
		work_beside_sleeper();
	else if (SCENARIO("children"))
		work_in_children();
	else if (SCENARIO("timed"))
		work_beside_time_outs();
	else if (SCENARIO("shared"))
		work_beside(await_any_process);
	else if (SCENARIO("reading") || SCENARIO("spinning"))
		work_beside(SCENARIO("reading") ? await_input : spin);
	else if (SCENARIO("below") && (extra_depth = atol(argv[2])))
		pthread_join(start(work_below_window), NULL);
	else if (SCENARIO("deep"))
		sink = descend(atoi(argv[2]));
	else if (SCENARIO("coroutine"))
		work_in_coroutine();
	else if (SCENARIO("wandering"))
		work_in_wandering_coroutines();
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
