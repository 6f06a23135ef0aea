/* An inline function that is used in two places. */
#include "common.h"

static inline __attribute__((always_inline)) void g(void)
{
	sink++; /* @body */
}

KEEP void first(void)
{
	g(); /* @first_call */
}

KEEP void second(void)
{
	sink = 2;
	g(); /* @second_call */
}

int main(void)
{
	REPEAT(3)
	{
		first();
	}
	REPEAT(5)
	{
		second();
	}
	return 0;
}
