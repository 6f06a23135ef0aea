/* Coroutines on small stacks, which two threads take from one queue and run side by side. */
#include "common.h"

#include <pthread.h>

void switch_stack(void **from, void *to);

enum {
	FIBERS = 8,
	TURNS = 100000, /* Of each thread. */
	STEPS = 200,	/* In each turn. */
	WORDS = 2048,
};

static struct fiber {
	void *stack[WORDS] __attribute__((aligned(16)));
	void *stack_pointer, *scheduler;
	int is_taken;
} fibers[FIBERS];
static __thread struct fiber *starting;

KEEP void rest(struct fiber *fiber, int step)
{
	if (step == STEPS / 2)
		switch_stack(&fiber->stack_pointer, fiber->scheduler);
}

static void (*volatile by_pointer)(struct fiber *, int) = rest;

KEEP void work(struct fiber *fiber)
{
	for (int step = 0; step < STEPS; step++) {
		by_pointer(fiber, step);
		__asm__ volatile("nop"); /* @stepped */
	}
}

KEEP void begin(void)
{
	for (struct fiber *fiber = starting;;)
		work(fiber);
}

KEEP void *schedule(void *unused)
{
	for (unsigned turns = 0, next = 0; turns < TURNS; next++) {
		struct fiber *fiber = starting = &fibers[next % FIBERS];
		if (__atomic_exchange_n(&fiber->is_taken, 1, __ATOMIC_ACQUIRE))
			continue;
		switch_stack(&fiber->scheduler, fiber->stack_pointer);
		__atomic_store_n(&fiber->is_taken, 0, __ATOMIC_RELEASE);
		turns++;
	}
	return unused;
}

/* It prints the steps that were finished. A coroutine's first turn has half of them. */
int main(void)
{
	pthread_t other;
	for (struct fiber *fiber = fibers; fiber < fibers + FIBERS; fiber++) {
		fiber->stack[WORDS - 2] = begin;
		fiber->stack_pointer = &fiber->stack[WORDS - 2 - 6];
	}
	CHECK(!pthread_create(&other, NULL, schedule, NULL));
	schedule(NULL);
	pthread_join(other, NULL);
	printf("%d\n", 2 * TURNS * STEPS - FIBERS * STEPS / 2);
	return 0;
}
