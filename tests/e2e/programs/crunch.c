/* One function whose time is in what is inlined into it, and one whose time is in the C library. */
#include "common.h"

static char buffer[1 << 20];
static volatile size_t size = sizeof(buffer);

static inline __attribute__((always_inline)) unsigned long mix(unsigned long value, long round)
{
	return value * value / (round | 1) + round; /* @mix */
}

KEEP void crunch(long rounds)
{
	unsigned long value = sink;
	for (long i = 0; i < rounds; i++)
		value = mix(value, i); /* @call */
	sink = (long)value;
}

KEEP void clear(int rounds)
{
	for (int i = 0; i < rounds; i++) {
		memset(buffer, i, size); /* @memset */
		sink += buffer[sink & 1];
	}
}

KEEP void small_job(void)
{
	crunch(2000000);
	sink++;
}

int main(void)
{
	small_job();
	crunch(8000000);
	clear(1500);
	return 0;
}
