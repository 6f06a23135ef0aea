/* Callbacks under a tail call into untraced code, on a coroutine's stack. */
#include "common.h"

#include <sys/mman.h>
#include <ucontext.h>

enum {
	STACK = 12 << 10,
	ROUNDS = 1000,
};

typedef void callback(void);
void run_on(char *stack, callback *function);
void call_back(callback *function);
void call_back_and_move(callback *function, char *stacks);

#ifdef LIBRARY
static ucontext_t scheduler;
static callback *pending;
static char *left_stack;

static void prepare(ucontext_t *coroutine, char *stack, callback *function)
{
	getcontext(coroutine);
	coroutine->uc_stack = (stack_t){ stack, 0, STACK };
	coroutine->uc_link = &scheduler;
	makecontext(coroutine, function, 0);
}

void run_on(char *stack, callback *function)
{
	ucontext_t coroutine;
	prepare(&coroutine, stack, function);
	swapcontext(&scheduler, &coroutine);
}

/* The callbacks run on another page than the one that it was called on. */
KEEP void call_back(callback *function)
{
	volatile char buffer[5000];
	for (int round = 0; round < ROUNDS; round++) {
		buffer[round] = 0;
		function();
	}
	sink = buffer[0];
}

static void after_move(void)
{
	CHECK(!munmap(left_stack, STACK));
	call_back(pending);
}

void call_back_and_move(callback *function, char *stacks)
{
	static ucontext_t coroutine;
	call_back(function);
	pending = function;
	left_stack = stacks + STACK;
	prepare(&coroutine, stacks, after_move);
	setcontext(&coroutine);
}
#else
static char *stacks;

LEAF(called)

KEEP void hand_over(void)
{
	call_back(called);
}

KEEP void hand_over_and_move(void)
{
	call_back_and_move(called, stacks);
}

/* The second round is no tail call, and comes from the same frame address. */
KEEP void stay(void)
{
	hand_over();
	call_back(called);
	sink++;
}

int main(int argc, char **argv)
{
	stacks = mmap(NULL, 2 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	run_on(stacks + STACK, SCENARIO("move") ? hand_over_and_move : stay);
	return 0;
}
#endif
