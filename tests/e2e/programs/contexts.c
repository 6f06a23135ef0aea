/* Shapes of the call graph. */
#include "common.h"

#include <alloca.h>
#include <setjmp.h>

LEAF(leaf)
LEAF(other)
LEAF(c)

KEEP void two_sites(void)
{
	leaf(); /* @first_site */
	REPEAT(2)
	{
		leaf(); /* @second_site */
	}
	sink++;
}

KEEP void apply(void (*function)(void))
{
	function();
	sink++;
}

KEEP void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		leaf();
	sink++; /* @unwound */
}

KEEP void pong(int n);

KEEP void ping(int n)
{
	if (n)
		pong(n - 1);
	leaf();
	sink++;
}

KEEP void pong(int n)
{
	if (n)
		ping(n - 1);
	other();
	sink++;
}

static jmp_buf escape;
static volatile int leaving = 1;

KEEP void b(void)
{
	if (leaving)
		longjmp(escape, 1);
}

KEEP void a(void)
{
	b();
	sink++; /* @after_b */
}

KEEP void with_alloca(int size)
{
	*(volatile char *)alloca(size) = 0;
	leaf();
	sink++;
}

/* With both kinds of variable, gcc reaches the caller's frame through a saved pointer. */
KEEP void realigned(int size)
{
	volatile char aligned[64] __attribute__((aligned(64))), sized[size];

	aligned[0] = sized[0] = 1;
	leaf();
	sink += aligned[0];
}

KEEP __attribute__((cold)) void rare(void)
{
	sink--;
}

KEEP void mostly_hot(int n)
{
	if (n == 7) {
		rare();
		sink *= 3; /* @cold */
	}
	leaf();
	sink++;
}

int main(int argc, char **argv)
{
	if (SCENARIO("sites"))
		two_sites();
	if (SCENARIO("pointers"))
		for (int i = 0; i < 7; i++)
			apply(i % 2 ? other : leaf);
	if (SCENARIO("recursion"))
		descend(atoi(argv[2]));
	if (SCENARIO("mutual"))
		ping(9);
	if (SCENARIO("alloca"))
		for (int size = 1; size <= 4096; size *= 8) {
			with_alloca(size);
			realigned(size);
		}
	if (SCENARIO("cold"))
		for (int n = 0; n < 10; n++)
			mostly_hot(n);
	if (SCENARIO("longjmp"))
		for (volatile int i = 0; i < 1000; i++) {
			if (!setjmp(escape))
				a();
			c(); /* @after_setjmp */
		}
	printf("%ld\n", sink);
	return 0;
}
