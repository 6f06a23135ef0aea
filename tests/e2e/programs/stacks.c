/* Frames on stacks of every kind. */
#include "common.h"

#include <pthread.h>
#include <ucontext.h>

enum {
	STACK = 1 << 16,
	TURNS = 100,
};

static ucontext_t scheduler, coroutines[2];
static int current;

LEAF(only_a)
LEAF(only_b)
LEAF(by_pointer)

static void (*volatile pointer)(void) = by_pointer;

KEEP void yield(void)
{
	swapcontext(&coroutines[current], &scheduler);
	sink++;
}

KEEP void serve(int is_a)
{
	for (int turn = 0; turn < TURNS; turn++) {
		yield();
		if (is_a)
			only_a();
		else
			only_b();
		pointer();
		sink++;
	}
}

KEEP void task_a(void)
{
	serve(1);
	sink++;
}

KEEP void task_b(void)
{
	serve(0);
	sink++;
}

/* If both are given the same stack, it is copied out and in at each turn. */
KEEP void take_turns(char *stack_a, char *stack_b, int rounds)
{
	static char saved[2][STACK];
	char *stacks[] = { stack_a, stack_b };
	for (current = 0; current < 2; current++) {
		getcontext(&coroutines[current]);
		coroutines[current].uc_stack = (stack_t){ stacks[current], 0, STACK };
		coroutines[current].uc_link = &scheduler;
		makecontext(&coroutines[current], current ? task_b : task_a, 0);
		memcpy(saved[current], stacks[current], STACK);
	}
	for (int turn = 0; turn < 2 * rounds; turn++) {
		current = turn % 2;
		memcpy(stacks[current], saved[current], STACK);
		swapcontext(&scheduler, &coroutines[current]);
		memcpy(saved[current], stacks[current], STACK);
	}
}

KEEP long descend(long depth)
{
	volatile char buffer[1000];
	buffer[0] = 0;
	return depth ? descend(depth - 1) + buffer[0] : 0;
}

KEEP void *deep_thread(void *unused)
{
	sink += descend(300);
	return unused;
}

static pthread_barrier_t all_there;

KEEP void *meet(void *unused)
{
	pthread_barrier_wait(&all_there);
	return unused;
}

KEEP void *meet_later(void *unused)
{
	pthread_barrier_wait(&all_there);
	only_a();
	return unused;
}

static void wave(int count, void *(*run)(void *))
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK);
	pthread_barrier_init(&all_there, NULL, count);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &attributes, run, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
}

int main(int argc, char **argv)
{
	char *heap = malloc(2 * STACK);
	char own[STACK];
	pthread_t thread;

	if (SCENARIO("apart"))
		take_turns(heap, heap + STACK, TURNS + 1);
	if (SCENARIO("shared"))
		take_turns(heap, heap, TURNS + 1);
	if (SCENARIO("unfinished"))
		take_turns(heap, heap, TURNS);
	if (SCENARIO("shared_own"))
		take_turns(own, own, TURNS + 1);
	if (SCENARIO("deep"))
		CHECK(!pthread_create(&thread, NULL, deep_thread, NULL) &&
		      !pthread_join(thread, NULL));
	if (SCENARIO("waves")) {
		wave(atoi(argv[2]), meet);
		wave(atoi(argv[3]), meet_later);
	}
	free(heap);
	return 0;
}
