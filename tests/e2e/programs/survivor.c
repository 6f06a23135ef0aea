/* Works and checks its own results until its input ends, whatever becomes of its tracer. */
#include "common.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

static volatile long handled;

KEEP int has_input(int milliseconds)
{
	return poll(&(struct pollfd){ .events = POLLIN }, 1, milliseconds) > 0;
}

KEEP void say(const char *line)
{
	CHECK(write(STDOUT_FILENO, line, strlen(line)) > 0);
}

KEEP long fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

KEEP void *work(void *unused)
{
	CHECK(fibonacci(10) == 55);
	return unused;
}

KEEP void work_in_thread_and_child(void)
{
	pthread_t thread;
	int status;
	CHECK(!pthread_create(&thread, NULL, work, NULL));
	if (fork() == 0)
		_exit(work(NULL) != NULL);
	work(NULL);
	CHECK(!pthread_join(thread, NULL) && wait(&status) > 0 && status == 0);
}

/* A thread of this function starts another, with which it could be taken to share its contexts. */
KEEP void *split(void *is_first)
{
	pthread_t thread;
	if (is_first) {
		say("running\n");
		CHECK(has_input(-1));
		CHECK(!pthread_create(&thread, NULL, split, NULL));
	}
	REPEAT(100000)
	{
		work(NULL);
	}
	CHECK(!is_first || !pthread_join(thread, NULL));
	return NULL;
}

KEEP void open_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && !dlclose(library));
}

KEEP void on_signal(int signal)
{
	(void)signal;
	handled++;
}

KEEP void signal_self(void)
{
	long before = handled;
	raise(SIGALRM);
	CHECK(handled == before + 1);
}

/* The timer is set anew each time, so a signal that is lost keeps it here for ever. */
KEEP void work_until_signal(void)
{
	long before = handled;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 200 }, NULL);
	while (handled == before)
		work(NULL);
}

KEEP void wait_in_handler(int signal)
{
	say("running\n");
	CHECK(has_input(-1));
	on_signal(signal);
}

static void run_in_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, argument) && !pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	sigset_t all;
	sigfillset(&all);
	if (argc > 2)
		sigprocmask(SIG_BLOCK, &all, NULL);
	signal(SIGALRM, SCENARIO("handler") ? wait_in_handler : on_signal);
	work(NULL);
	if (SCENARIO("handler"))
		work_until_signal();
	else if (SCENARIO("split"))
		run_in_thread(split, "first");
	else
		say("running\n");
	for (int rounds_after_input = 0; rounds_after_input < 100;) {
		if (SCENARIO("tasks"))
			work_in_thread_and_child();
		if (SCENARIO("libraries"))
			open_library();
		if (SCENARIO("signals"))
			signal_self();
		if (SCENARIO("timer"))
			work_until_signal();
		work(NULL);
		rounds_after_input += has_input(0);
	}
	say("done\n");
	return 0;
}
