/* Uses processor time in known amounts, for a clock that is sampled by timers. */
#include "common.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <time.h>

static long used_ms(void)
{
	struct timespec time;
	CHECK(!clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
	return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

KEEP void burn(long ms)
{
	static char text[1 << 23];
	for (long end = used_ms() + ms; used_ms() < end;)
		memfrob(text, sizeof(text));
}

KEEP void *in_thread(void *ms)
{
	burn((long)ms);
	return NULL;
}

static void run_thread(long ms)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, in_thread, (void *)ms) && !pthread_join(thread, NULL));
}

KEEP void in_child(void)
{
	burn(200);
	_exit(0);
}

KEEP void start_family(char *program)
{
	run_thread(300);
	if (!fork())
		in_child();
	if (!fork())
		execl(program, program, "alone", NULL);
	while (wait(NULL) > 0)
		;
}

/* Any signal, also one that a tracer takes away, would end each of these early. */
KEEP void make_fragile_calls(void)
{
	static char buffer[1 << 22];
	int zero = open("/dev/zero", O_RDONLY), poller = epoll_create1(0);
	for (long end = used_ms() + 300; used_ms() < end;) {
		CHECK(read(zero, buffer, sizeof(buffer)) == sizeof(buffer));
		CHECK(epoll_wait(poller, &(struct epoll_event){ 0 }, 1, 1) == 0);
	}
}

static int count_timers(void)
{
	FILE *file = fopen("/proc/self/timers", "r");
	int count = 0;
	for (char line[99]; fgets(line, sizeof(line), file);)
		count += !strncmp(line, "ID:", 3);
	fclose(file);
	return count;
}

static void wait_for_input(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	burn(30);
	printf("%d timers\n", count_timers());
}

int main(int argc, char **argv)
{
	if (SCENARIO("alone"))
		burn(100);
	if (SCENARIO("family"))
		start_family(argv[0]);
	if (SCENARIO("calls"))
		make_fragile_calls();
	if (SCENARIO("threads")) {
		REPEAT(50)
		run_thread(0);
		printf("%d timers\n", count_timers());
	}
	if (SCENARIO("input") || (SCENARIO("daemon") && !fork()))
		wait_for_input();
	if (SCENARIO("daemon"))
		usleep(100000);
	return 0;
}
