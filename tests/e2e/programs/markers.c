/* The three kinds of marker. This is also compiled as C++. */
#include "common.h"
#include "covtrace.h"

#include <sys/sdt.h>

KEEP void look_up(int key)
{
	if (key % 4 == 0)
		COVTRACE_POINT(cache_miss);
	if (key < 0)
		COVTRACE_POINT(bad_key);
	DTRACE_PROBE1(example, looked_up, key);
	if (key == 1)
		__asm__ volatile("spot_inside: nop");
	sink++;
}

KEEP void warm(void)
{
	for (int key = 0; key < 8; key++)
		look_up(key);
}

int main(void)
{
	warm();
	look_up(4);
	return 0;
}
