/* Signals that break the flow in the middle of a block. */
#include "common.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

LEAF(leaf)
LEAF(after)

static sigjmp_buf escape;
static volatile char *page;
static volatile long ticks;

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = { .sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_ONSTACK };

	CHECK(sigaction(number, &action, NULL) == 0);
}

KEEP void touch(void)
{
	sink += 1; /* @before_fault */
	*page = 1;
	sink += 2; /* @after_fault */
	if (sink < 0)
		sink = 0; /* @never */
	else
		leaf(); /* @next_block */
	sink++;
}

KEEP void jump_out(int number, siginfo_t *info, void *context)
{
	siglongjmp(escape, 1);
}

KEEP void repair(int number, siginfo_t *info, void *context)
{
	mprotect((void *)page, 1, PROT_WRITE);
	sink++;
}

KEEP void step_over(int number, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] += 3; /* The size of the store. */
}

KEEP void store_one(void)
{
	__asm__ volatile("movb $1, (%0)" : : "a"(page));
	sink++; /* @after_skipped */
}

/* Abandons the interrupted function, as if it had called this one. */
KEEP void rescue(void)
{
	siglongjmp(escape, 1);
}

KEEP void redirect(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	registers[REG_RSP] = ((registers[REG_RSP] - 256) & -16) - 8;
	registers[REG_RIP] = (greg_t)rescue;
}

KEEP void fault_five_times(void (*handler)(int, siginfo_t *, void *), void (*function)(void))
{
	handle(SIGSEGV, handler);
	for (volatile int i = 0; i < 5; i++) {
		mprotect((void *)page, 1, PROT_NONE);
		if (!sigsetjmp(escape, 1))
			function();
		after();
	}
}

KEEP void on_signal(int number, siginfo_t *info, void *context)
{
	leaf();
	ticks++;
}

KEEP void raise_another(int number, siginfo_t *info, void *context)
{
	raise(SIGUSR2);
	leaf();
	sink++;
}

KEEP void interrupted(int number)
{
	raise(number);
	after();
	sink++;
}

KEEP void step(long i)
{
	if (i % 2)
		leaf(); /* @odd */
	else
		sink = i; /* @even */
	sink++;
}

/* A new timer for each tick, so that the loop advances however slow the handler is. */
KEEP long storm(void)
{
	long steps = 0;

	handle(SIGALRM, on_signal);
	while (ticks < 2000) {
		long seen = ticks;
		const struct itimerval soon = { .it_value.tv_usec = seen % 8 ? 20 : 20 + seen / 4 };

		setitimer(ITIMER_REAL, &soon, NULL);
		while (ticks == seen)
			step(steps++);
	}
	return steps;
}

int main(int argc, char **argv)
{
	char in_main[1 << 16]; /* Above the frames that the signal interrupts. */
	stack_t stack = { .ss_sp = in_main, .ss_size = sizeof(in_main) };

	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (argc > 2) {
		if (!strcmp(argv[2], "heap"))
			stack.ss_sp = malloc(stack.ss_size);
		CHECK(sigaltstack(&stack, NULL) == 0);
	}
	if (SCENARIO("jump_out"))
		fault_five_times(jump_out, touch);
	if (SCENARIO("repair"))
		fault_five_times(repair, touch);
	if (SCENARIO("step_over"))
		fault_five_times(step_over, store_one);
	if (SCENARIO("redirect"))
		fault_five_times(redirect, touch);
	if (SCENARIO("nested")) {
		handle(SIGUSR1, raise_another);
		handle(SIGUSR2, on_signal);
		REPEAT(3)
		{
			interrupted(SIGUSR1);
		}
	}
	if (SCENARIO("storm"))
		printf("%ld\n", storm());
	return 0;
}
