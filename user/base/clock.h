#pragma once

#include <time.h>

/* In seconds; 0 if it cannot be read. */
static inline double clock_read(clockid_t clock)
{
	struct timespec time = { 0 };
	clock_gettime(clock, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* From no particular moment. */
static inline double clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* The processor time that a process has used. */
static inline double clock_of_process(int pid)
{
	clockid_t clock;
	return clock_getcpuclockid(pid, &clock) ? 0 : clock_read(clock);
}
