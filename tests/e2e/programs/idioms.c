/* Rare things that compilers and libraries do, and that must be promoted all the same. */
#include "common.h"

void by_the_side(void (*)(void)), by_the_front(void (*)(void)), maybe_locked(long *, int);
long add_carries(void), outer_routine(int);
long outlined(long), conventions(void), realigned(void), allocating(int), through_descriptor(void);

__thread void (*thread_hook)(void);
static void *buffer[5];

LEAF(leaf)

void (*collector)(void) = leaf;

KEEP void call_hook(void)
{
	thread_hook();
	sink++;
}

KEEP void leave(void)
{
	__builtin_longjmp(buffer, 1);
}

KEEP void come_back(void)
{
	if (!__builtin_setjmp(buffer))
		leave();
	leaf();
	sink++;
}

KEEP void interpret(const char *code)
{
	static void *const operations[] = { &&done, &&add, &&call };

	goto *operations[(int)*code++];
add:
	sink++; /* @added */
	goto *operations[(int)*code++];
call:
	leaf();
	goto *operations[(int)*code++];
done:
	sink++;
}

int main(int argc, char **argv)
{
	long sum = 0;

	thread_hook = leaf;
	for (int i = 0; i < 3; i++) {
		if (SCENARIO("side_entry")) {
			by_the_side(leaf);
			by_the_side(leaf);
			by_the_front(leaf);
		}
		if (SCENARIO("lock"))
			maybe_locked(&sum, i);
		if (SCENARIO("outlined"))
			sum = 1000 * sum + outlined(i);
		if (SCENARIO("conventions"))
			sum += conventions();
		if (SCENARIO("allocating"))
			sum += allocating(i);
		if (SCENARIO("descriptor"))
			sum += through_descriptor();
		if (SCENARIO("carries"))
			sum += add_carries();
		if (SCENARIO("results"))
			sum += outer_routine(1);
		if (SCENARIO("realigned"))
			sum += realigned();
		if (SCENARIO("thread_hook"))
			call_hook();
		if (SCENARIO("longjmp"))
			come_back();
		if (SCENARIO("goto"))
			interpret("\1\2\1");
	}
	printf("%ld\n", sum);
	return 0;
}
