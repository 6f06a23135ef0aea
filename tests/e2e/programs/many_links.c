/*
 * Each of 14 levels calls the next twice through a pointer, which makes 16,384 links to the last.
 * The tree is walked twice here, and once in a child. With "squeezed", nothing can be mapped around
 * the 4,096th link, at which the tables would grow.
 */
#include "common.h"

#include <sys/resource.h>
#include <sys/wait.h>

static int is_squeezed;

KEEP static void level_0(void)
{
	if (is_squeezed && (++sink == 2030 || sink == 2060))
		CHECK(!setrlimit(RLIMIT_AS, &(struct rlimit){ sink == 2030 ? 0 : RLIM_INFINITY,
							      RLIM_INFINITY }));
}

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

int main(int argc, char **argv)
{
	int status;
	is_squeezed = SCENARIO("squeezed");
	for (volatile int walk = 0; walk < 3; walk++) {
		if (walk == 2 && fork()) {
			CHECK(wait(&status) > 0 && !status);
			break;
		}
		level_14();
	}
	return 0;
}
