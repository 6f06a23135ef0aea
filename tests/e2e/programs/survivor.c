/* Works and checks its own results until its input ends, whatever becomes of its tracer. */
#include "common.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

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

KEEP void open_library(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && !dlclose(library));
}

KEEP void on_signal(int signal)
{
	(void)signal;
	work(NULL);
}

int main(int argc, char **argv)
{
	signal(SIGALRM, on_signal);
	puts("running");
	fflush(stdout);
	do {
		if (SCENARIO("tasks"))
			work_in_thread_and_child();
		if (SCENARIO("libraries"))
			open_library();
		if (SCENARIO("signals"))
			raise(SIGALRM);
		work(NULL);
	} while (poll(&(struct pollfd){ .events = POLLIN }, 1, 0) <= 0);
	puts("done");
	return 0;
}
