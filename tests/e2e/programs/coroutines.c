/* Two coroutines that take turns, on ucontext or by hand, and perhaps on a new thread each time. */
#include "common.h"

#include <pthread.h>
#include <ucontext.h>

void switch_stack(void **from, void *to);

LEAF(in_red)
LEAF(in_blue)
LEAF(in_scheduler)

static struct coroutine {
	ucontext_t context;
	void *stack_pointer;
	void *stack[8192] __attribute__((aligned(16)));
} scheduler, red, blue;

static int by_hand;

KEEP void transfer(struct coroutine *from, struct coroutine *to)
{
	if (by_hand)
		switch_stack(&from->stack_pointer, to->stack_pointer);
	else
		swapcontext(&from->context, &to->context);
	sink++; /* @resumed */
}

KEEP void run_red(void)
{
	for (;;) {
		in_red();
		transfer(&red, &scheduler);
	}
}

KEEP void run_blue(void)
{
	for (;;) {
		in_blue();
		transfer(&blue, &scheduler);
	}
}

KEEP void create(struct coroutine *coroutine, void (*body)(void))
{
	getcontext(&coroutine->context);
	coroutine->context.uc_stack.ss_sp = coroutine->stack;
	coroutine->context.uc_stack.ss_size = sizeof(coroutine->stack);
	if (by_hand) {
		coroutine->stack[8190] = body; /* What switch_stack returns to. */
		coroutine->stack_pointer = &coroutine->stack[8190 - 6];
	} else {
		makecontext(&coroutine->context, body, 0);
	}
}

KEEP void *schedule(void *unused)
{
	transfer(&scheduler, &red);
	transfer(&scheduler, &blue);
	in_scheduler();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	by_hand = SCENARIO("by_hand");
	create(&red, run_red);
	create(&blue, run_blue);
	REPEAT(10)
	{
		if (argc > 2) {
			CHECK(pthread_create(&thread, NULL, schedule, NULL) == 0);
			pthread_join(thread, NULL);
		} else {
			schedule(NULL);
		}
	}
	printf("%ld\n", sink);
	return 0;
}
