/* Each level calls the next from two sites, so level16 reaches level0 in 2^16 contexts. */
#include "common.h"

KEEP void level0(void)
{
	sink++; /* @deepest */
}

#define LEVEL(n, below)                                                                            \
	KEEP void level##n(void)                                                                   \
	{                                                                                          \
		level##below();                                                                    \
		level##below();                                                                    \
		sink++;                                                                            \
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
LEVEL(15, 14)
LEVEL(16, 15)
