/* Control that goes where no table says, and tracers that come or go at odd moments. */
#include "common.h"

#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

LEAF(leaf)

/* In detours.S. */
long jump_by_arithmetic(long skipped);
long recover_from(void (*function)(void));
void bare_restorer(void);
extern char recovery[];
long recovery_sp;

static volatile int is_done;
static volatile pid_t child = -1;

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	CHECK(!sigaction(number,
			 &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
			 NULL));
}

KEEP void fault(void)
{
	*(volatile int *)8 = 0;
	sink++; /* @after_fault */
}

KEEP void resume_in_caller(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	registers[REG_RSP] = recovery_sp;
	registers[REG_RIP] = (greg_t)recovery;
}

KEEP void divide(void)
{
	sink = 100 / sink;
}

KEEP void show_address(int number, siginfo_t *info, void *context)
{
	char *shown = (char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
	printf("%td %td\n", (char *)info->si_addr - (char *)divide, shown - (char *)divide);
	exit(0);
}

KEEP long spin(void)
{
	long rounds = 0;
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	while (!is_done)
		rounds++;
	return rounds;
}

KEEP void fork_here(int number, siginfo_t *info, void *context)
{
	child = fork();
	is_done = 1;
}

KEEP void outlive_parent(int number, siginfo_t *info, void *context)
{
	char byte;
	kill(getppid(), SIGTERM);
	CHECK(read(STDIN_FILENO, &byte, 1) == 0);
	is_done = 1;
}

KEEP void count_frames(int number)
{
	void *frames[16];
	printf("%d\n", backtrace(frames, 16));
	is_done = 1;
}

/* As musl does it. */
static void handle_with_bare_restorer(void)
{
	const unsigned long has_restorer = 0x04000000;
	const void *action[] = { count_frames, (void *)has_restorer, bare_restorer, NULL };
	backtrace((void *[1]){ NULL }, 1);
	CHECK(!syscall(SYS_rt_sigaction, SIGPROF, action, NULL, 8));
}

KEEP void attach_to_child(void)
{
	int status;
	child = fork();
	while (child == 0)
		pause();
	CHECK(!ptrace(PTRACE_ATTACH, child, 0, 0) && wait(&status) > 0 && WIFSTOPPED(status));
	CHECK(!kill(child, SIGKILL) && wait(&status) > 0);
	leaf();
}

KEEP void *call_leaf(void *unused)
{
	leaf();
	return unused;
}

/* Once it has put itself under its parent, nobody sees its threads begin. */
KEEP void start_thread_unseen(void)
{
	pthread_t thread;
	int status;
	if (fork() == 0) {
		CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
		CHECK(!pthread_create(&thread, NULL, call_leaf, NULL) &&
		      !pthread_join(thread, NULL));
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
}

KEEP void ignore(int number, siginfo_t *info, void *context)
{
	sink++;
}

KEEP void *pester(void *thread)
{
	while (!is_done && !usleep(100))
		pthread_kill((pthread_t)thread, SIGUSR1);
	return NULL;
}

KEEP long stray_among_signals(void)
{
	pthread_t thread;
	long sum = 0;
	handle(SIGUSR1, ignore);
	CHECK(!pthread_create(&thread, NULL, pester, (void *)pthread_self()));
	REPEAT(20000)
	{
		sum += jump_by_arithmetic(2);
	}
	is_done = 1;
	return pthread_join(thread, NULL) + sum;
}

KEEP void wait_for_input(void)
{
	dprintf(STDOUT_FILENO, "ready\n");
	getchar();
	leaf();
	sink++;
}

KEEP void pass_on(void)
{
	wait_for_input();
}

int main(int argc, char **argv)
{
	if (SCENARIO("stray"))
		printf("%ld %ld\n", jump_by_arithmetic(0), jump_by_arithmetic(2));
	if (SCENARIO("stray_among_signals"))
		printf("%ld\n", stray_among_signals());
	if (SCENARIO("recover")) {
		handle(SIGSEGV, resume_in_caller);
		printf("%ld %ld\n", recover_from(fault), recover_from(leaf));
	}
	if (SCENARIO("divide")) {
		handle(SIGFPE, show_address);
		divide();
	}
	if (SCENARIO("fork_in_handler")) {
		handle(SIGPROF, fork_here);
		spin();
		leaf();
		CHECK(child == 0 || wait(NULL) > 0);
	}
	if (SCENARIO("left_in_handler")) {
		if (fork() != 0)
			pause();
		handle(SIGPROF, outlive_parent);
		spin();
		puts("done");
	}
	if (SCENARIO("bare_restorer")) {
		handle_with_bare_restorer();
		spin();
	}
	if (SCENARIO("attach"))
		attach_to_child();
	if (SCENARIO("unseen_thread"))
		start_thread_unseen();
	if (SCENARIO("tail_call"))
		pass_on();
	return 0;
}
