/* System calls that block, and that would not have been disturbed without a tracer. */
#define _GNU_SOURCE
#include "common.h"

#include <signal.h>
#include <sys/epoll.h>
#include <sys/wait.h>

enum {
	WAIT_MS = 200,
	WRITE_SIZE = 1 << 20
};

KEEP void wait_for_nothing(void)
{
	struct epoll_event event;
	printf("%d\n", epoll_wait(epoll_create1(0), &event, 1, WAIT_MS));
}

KEEP void wait_in_handler(int signal)
{
	(void)signal;
	wait_for_nothing();
}

KEEP void wait_for_signal(void)
{
	sigset_t none;
	sigemptyset(&none);
	int result = sigtimedwait(&none, NULL, &(struct timespec){ 0, WAIT_MS * 1000000L });
	printf("%d %m\n", result);
}

KEEP void write_to_slow_reader(void)
{
	static char bytes[WRITE_SIZE];
	int ends[2];
	CHECK(!pipe(ends));
	if (fork() == 0) {
		close(ends[1]);
		while (read(ends[0], bytes, WRITE_SIZE) > 0)
			usleep(15000);
		_exit(0);
	}
	printf("%zd\n", write(ends[1], bytes, WRITE_SIZE));
	close(ends[1]);
	wait(NULL);
}

int main(int argc, char **argv)
{
	if (SCENARIO("epoll"))
		wait_for_nothing();
	if (SCENARIO("epoll_in_handler")) {
		signal(SIGALRM, wait_in_handler);
		raise(SIGALRM);
	}
	if (SCENARIO("sigtimedwait"))
		wait_for_signal();
	if (SCENARIO("write"))
		write_to_slow_reader();
	return 0;
}
