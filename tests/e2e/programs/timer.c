/* A quick timer whose handler usually just returns. The scenario says what it does now and then. */
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <ucontext.h>

enum {
	TICKS = 2000,
	NOW_AND_THEN = 50,
};

extern char __executable_start[], etext[];

static volatile long ticks, steps, strangers, nested, rescues;
static const char *scenario;
static sigjmp_buf again;

LEAF(leaf)

KEEP void on_nested(int signal)
{
	nested++;
}

KEEP void rescue(void)
{
	rescues++;
	siglongjmp(again, 1);
}

KEEP void on_tick(int signal, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	char *ip = (char *)registers[REG_RIP];
	strangers += steps && (ip < __executable_start || ip >= etext);
	leaf();
	if (++ticks % NOW_AND_THEN)
		return;
	if (!strcmp(scenario, "nest"))
		raise(SIGUSR1);
	if (!strcmp(scenario, "jump"))
		siglongjmp(again, 1);
	if (!strcmp(scenario, "redirect")) {
		registers[REG_RSP] = ((registers[REG_RSP] - 1024) & -16) - 8;
		registers[REG_RIP] = (greg_t)rescue;
	}
}

KEEP void step(void)
{
	leaf();
	sink++;
}

/* One tick at a time, and late enough to come in the loop. */
KEEP void spin(void)
{
	long seen = ticks;
	steps = 0;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 }, NULL);
	while (ticks == seen) {
		steps++;
		step();
	}
	sink++; /* @left_loop */
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_tick, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	scenario = argv[1];
	if (argc > 2)
		CHECK(!sigaltstack(&(stack_t){ malloc(1 << 16), 0, 1 << 16 }, NULL));
	sigaction(SIGALRM, &action, NULL);
	signal(SIGUSR1, on_nested);
	sigsetjmp(again, 1);
	while (ticks < TICKS)
		spin();
	printf("%ld %ld %ld\n", strangers, nested, rescues);
	return 0;
}
