/*
 * Each of 14 levels calls the next twice through a pointer, which makes 16,384 links to the last.
 * The tree is walked twice here, and once in a child.
 */
#include "common.h"

#include <sys/wait.h>

LEAF(level_0)

#define LEVEL(upper, lower)                                                                        \
	KEEP static void level_##upper(void)                                                       \
	{                                                                                          \
		static void (*volatile next)(void) = level_##lower;                                \
		next();                                                                            \
		next();                                                                            \
	}

LEVEL(1, 0)
LEVEL(2, 1)
LEVEL(3, 2)
LEVEL(4, 3)
LEVEL(5, 4)
LEVEL(6, 5)
LEVEL(7, 6)
LEVEL(8, 7)
LEVEL(9, 8)
LEVEL(10, 9)
LEVEL(11, 10)
LEVEL(12, 11)
LEVEL(13, 12)
LEVEL(14, 13)

int main(void)
{
	int status;
	for (volatile int walk = 0; walk < 3; walk++) {
		if (walk == 2 && fork()) {
			CHECK(wait(&status) > 0 && !status);
			break;
		}
		level_14();
	}
	return 0;
}
