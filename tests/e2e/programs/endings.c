/* Calls f three times and then ends in the way that its argument names. */
#include "common.h"

#include <signal.h>
#include <sys/syscall.h>

LEAF(f)

static volatile int *volatile nowhere;

KEEP void segfault(void)
{
	sink += 1; /* @before_fault */
	*nowhere = 1;
	sink += 2; /* @after_fault */
}

KEEP void divide(long divisor)
{
	sink = sink / divisor;
	sink += 2; /* @after_division */
}

/* No call ends the block here: the process dies between two of its instructions. */
KEEP void system_call(long number, long first, long second)
{
	__asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11");
	sink += 2; /* @after_system_call */
}

KEEP void overflow(void)
{
	volatile char frame[4096];

	frame[0] = 1;
	if (frame[0])
		overflow();
	sink += frame[0]; /* @after_overflow */
}

int main(int argc, char **argv)
{
	REPEAT(3)
	{
		f();
	}
	if (SCENARIO("abort"))
		abort();
	if (SCENARIO("_exit"))
		_exit(7);
	if (SCENARIO("exit"))
		exit(42);
	if (SCENARIO("segfault"))
		segfault();
	if (SCENARIO("divide"))
		divide(0);
	if (SCENARIO("trap"))
		__builtin_trap();
	if (SCENARIO("kill"))
		raise(SIGKILL);
	if (SCENARIO("raw_kill"))
		system_call(SYS_kill, getpid(), SIGKILL);
	if (SCENARIO("raw_exit"))
		system_call(SYS_exit_group, 9, 0);
	if (SCENARIO("overflow"))
		overflow();
	sink = 0; /* @later */
	return 0;
}
