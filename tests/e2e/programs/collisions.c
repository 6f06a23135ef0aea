/* Threads and processes that begin, end or call exec while others are in the middle of something.
 */
#include "common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

static char **arguments;
static pthread_t main_thread;

LEAF(f)
LEAF(started)

KEEP pthread_t spawn(void *(*function)(void *))
{
	pthread_t thread;
	CHECK(!pthread_create(&thread, NULL, function, NULL));
	return thread;
}

KEEP void *brief(void *unused)
{
	f();
	return unused;
}

KEEP void *idle(void *unused)
{
	pause();
	return unused;
}

KEEP void *make_threads(void *unused)
{
	for (;;)
		pthread_join(spawn(brief), NULL);
	return unused;
}

KEEP void *make_children(void *unused)
{
	for (;;) {
		if (fork() == 0)
			_exit(0);
		wait(NULL);
	}
	return unused;
}

/* The pipe is at its end once the child and all that it has made are gone. */
KEEP void exit_during(void *(*making)(void *))
{
	int ends[2];
	char byte;
	CHECK(!pipe(ends));
	if (fork() == 0) {
		REPEAT(4)
		{
			spawn(making);
		}
		usleep(2000);
		_exit(0);
	}
	close(ends[1]);
	CHECK(read(ends[0], &byte, 1) == 0 && wait(NULL) > 0);
	close(ends[0]);
	started();
}

KEEP void *execute_again(void *unused)
{
	char rounds[16];
	snprintf(rounds, sizeof(rounds), "%d", atoi(arguments[2]) - 1);
	execl(arguments[0], arguments[0], arguments[1], rounds, NULL);
	return unused;
}

KEEP void *spawn_programs(void *unused)
{
	pid_t child;
	REPEAT(10)
	{
		CHECK(!posix_spawn(&child, arguments[0], NULL, NULL,
				   (char *[]){ arguments[0], "call", NULL }, NULL));
	}
	return unused;
}

KEEP void *open_plugin_last(void *unused)
{
	pthread_join(main_thread, NULL);
	usleep(50000); /* The kernel finishes with a thread after it can be joined. */
	void *library = dlopen(arguments[2], RTLD_NOW);
	CHECK(library);
	((void (*)(void (*)(void)))dlsym(library, "plugin_run"))(f);
	return unused;
}

/* The child's end closes a link to the same probes. */
KEEP void *fork_last(void *unused)
{
	pthread_join(main_thread, NULL);
	usleep(50000);
	if (fork() == 0)
		_exit(0);
	wait(NULL);
	usleep(200000);
	REPEAT(5)
	{
		started();
	}
	return unused;
}

KEEP void fork_undumpable(void)
{
	int status;
	prctl(PR_SET_DUMPABLE, 0);
	if (fork() == 0) {
		pthread_join(spawn(brief), NULL);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

int main(int argc, char **argv)
{
	arguments = argv;
	main_thread = pthread_self();
	if (SCENARIO("call"))
		f();
	if (SCENARIO("exit_during_clone") || SCENARIO("exit_during_fork"))
		REPEAT(10)
		{
			exit_during(SCENARIO("exit_during_fork") ? make_children : make_threads);
		}
	if (SCENARIO("exec_from_thread")) {
		started();
		if (atoi(argv[2]) > 1) {
			spawn(idle);
			spawn(execute_again);
			pause();
		}
	}
	if (SCENARIO("spawn_from_threads")) {
		pthread_t threads[] = { spawn(spawn_programs), spawn(spawn_programs) };
		pthread_join(threads[0], NULL);
		pthread_join(threads[1], NULL);
	}
	if (SCENARIO("dlopen_last") || SCENARIO("fork_last")) {
		spawn(SCENARIO("fork_last") ? fork_last : open_plugin_last);
		pthread_exit(NULL);
	}
	if (SCENARIO("limit"))
		setrlimit(RLIMIT_AS, &(struct rlimit){ 1 << 30, 1 << 30 });
	if (SCENARIO("undumpable"))
		fork_undumpable();
	return 0;
}
