#pragma once

#include <time.h>

/* In seconds, from no particular moment. */
static inline double clock_now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
