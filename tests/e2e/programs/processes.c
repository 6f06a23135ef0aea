/* Ways to start a process. The arguments after the scenario are a program to run. */
#include "common.h"

#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

LEAF(f)

static int status_of(pid_t child)
{
	int status;

	CHECK(waitpid(child, &status, WUNTRACED) == child && !WIFSTOPPED(status));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

KEEP void fork_once(int fatal_signal)
{
	sink++; /* @before_fork */
	pid_t child = fork();
	sink++; /* @after_fork */
	if (child == 0) {
		f(); /* @in_child */
		raise(fatal_signal);
		_exit(3);
	}
	printf("%d\n", status_of(child)); /* @in_parent */
}

/* Both halves stay busy at once, in the same functions. */
KEEP void fork_tree(int depth)
{
	pid_t child = depth ? fork() : -1;

	if (depth)
		fork_tree(depth - 1);
	else
		REPEAT(5000)
		{
			f();
		}
	if (child == 0)
		_exit(0);
	if (child > 0)
		CHECK(status_of(child) == 0);
}

KEEP void with_vfork(char **program)
{
	pid_t child = vfork();

	if (child == 0) {
		f();
		execv(program[0], program);
		_exit(1);
	}
	CHECK(status_of(child) == 0);
	f(); /* @after_vfork */
	sink++;
}

KEEP void with_spawn(char **program)
{
	pid_t child;

	CHECK(posix_spawn(&child, program[0], NULL, NULL, program, environ) == 0);
	CHECK(status_of(child) == 0);
}

KEEP void with_exec(char **program)
{
	f();
	execv(program[0], program);
	sink++; /* @after_exec */
}

/* The orphan calls f once its parent has gone, and then waits for the end of its input. */
KEEP void leave_orphan(void)
{
	int parent_alive[2];
	char byte;

	CHECK(pipe(parent_alive) == 0);
	if (fork())
		exit(5);
	close(parent_alive[1]);
	CHECK(read(parent_alive[0], &byte, 1) == 0);
	usleep(100000);
	f();
	dprintf(1, "orphaned\n");
	while (read(0, &byte, 1) > 0)
		f();
	dprintf(1, "orphan ends\n");
	_exit(6);
}

KEEP void count_sigchld(void)
{
	const struct timespec now = { 0 };
	sigset_t signals;
	siginfo_t info;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	fork_once(0);
	while (sigtimedwait(&signals, &info, &now) > 0)
		puts(info.si_code == CLD_EXITED ? "exited" : "another SIGCHLD");
}

KEEP void stop_and_continue(void)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		raise(SIGSTOP);
		f();
		_exit(0);
	}
	CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
	usleep(100000);
	CHECK(waitpid(child, &status, WNOHANG) == 0);
	kill(child, SIGCONT);
	CHECK(status_of(child) == 0);
}

KEEP void debug(char **program)
{
	pid_t child = fork();
	int status;

	if (child == 0) {
		CHECK(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
		with_exec(program);
	}
	CHECK(waitpid(child, &status, 0) == child && WSTOPSIG(status) == SIGTRAP);
	CHECK(ptrace(PTRACE_CONT, child, NULL, NULL) == 0);
	CHECK(status_of(child) == 0);
}

int main(int argc, char **argv)
{
	if (SCENARIO("system"))
		CHECK(system("true") == 0);
	if (SCENARIO("namespace"))
		CHECK(unshare(CLONE_NEWPID) == 0);
	if (SCENARIO("system") || SCENARIO("fork") || SCENARIO("namespace"))
		fork_once(0);
	if (SCENARIO("killed_child"))
		fork_once(SIGKILL);
	if (SCENARIO("tree"))
		fork_tree(3);
	if (SCENARIO("vfork"))
		with_vfork(argv + 2);
	if (SCENARIO("spawn"))
		with_spawn(argv + 2);
	if (SCENARIO("exec"))
		with_exec(argv + 2);
	if (SCENARIO("orphan"))
		leave_orphan();
	if (SCENARIO("sigchld"))
		count_sigchld();
	if (SCENARIO("stop"))
		stop_and_continue();
	if (SCENARIO("debug"))
		debug(argv + 2);
	if (SCENARIO("identity"))
		printf("user %d\n", geteuid());
	return 0;
}
