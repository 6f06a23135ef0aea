/* A quick timer interrupts a loop, while another thread takes its handler away and puts it back. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

enum {
	TICKS = 1000,
	TICKS_BETWEEN_CHANGES = 40,
};

static volatile long ticks;

KEEP void on_tick(int number)
{
	ticks++;
}

KEEP void on_fault(int number)
{
	_exit(1);
}

KEEP void step(void)
{
	sink++;
}

/* It stops whenever its signal is discarded. */
static void start_timer(void)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
}

static void *change(void *action)
{
	while (action == SIG_DFL || (action == SIG_IGN && ticks < TICKS)) {
		for (long until = ticks + TICKS_BETWEEN_CHANGES; ticks < until;)
			usleep(100);
		signal(SIGALRM, action);
		usleep(action == SIG_DFL ? 999999 : 300);
		signal(SIGALRM, on_tick);
		start_timer();
	}
	return NULL;
}

static void set_blocked(int how, int number)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, number);
	sigprocmask(how, &set, NULL);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	long steps = 0;
	signal(SIGALRM, on_tick);
	signal(SIGSEGV, on_fault);
	set_blocked(SIG_BLOCK, SIGALRM);
	CHECK(!pthread_create(&thread, NULL, change,
			      SCENARIO("steady")  ? SIG_ERR
			      : SCENARIO("fatal") ? SIG_DFL
						  : SIG_IGN));
	set_blocked(SIG_UNBLOCK, SIGALRM);
	if (SCENARIO("blocked"))
		set_blocked(SIG_BLOCK, SIGSEGV);
	start_timer();
	for (int is_fatal = SCENARIO("fatal"); is_fatal || ticks < TICKS; steps++)
		step();
	pthread_join(thread, NULL);
	set_blocked(SIG_BLOCK, SIGALRM);
	CHECK(signal(SIGSEGV, SIG_DFL) == on_fault);
	printf("%ld %ld\n", steps, ticks);
	return 0;
}
