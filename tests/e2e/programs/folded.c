/* Two functions whose cold parts are the same, so that a linker may keep only one. */
#include "common.h"

#include <setjmp.h>

static jmp_buf back;
static int failures;

KEEP __attribute__((cold, noreturn)) void fail(int weight)
{
	failures += weight;
	longjmp(back, 1);
}

LEAF(leaf)

#define CHECKER(name, step)                                                                        \
	KEEP void name(int number)                                                                 \
	{                                                                                          \
		leaf();                                                                            \
		if (number & 1)                                                                    \
			fail(1);                                                                   \
		sink += (step);                                                                    \
	}

CHECKER(first, 3)
CHECKER(second, 5)

int main(void)
{
	for (volatile int i = 0; i < 8; i++)
		if (!setjmp(back))
			(i < 2 ? first : second)(i);
	printf("%d failures\n", failures);
	return 0;
}
