/* Runs a function that cannot be promoted, until its input ends. */
#include "common.h"

#include <poll.h>
#include <sys/syscall.h>

/* A copy must not start a thread, and this might. */
KEEP void unmovable(int never)
{
	long number = SYS_clone;
	REPEAT(1000)
	{
		if (never)
			__asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11", "memory");
		sink++;
	}
}

LEAF(after)

int main(void)
{
	do
		unmovable(0);
	while (!poll(&(struct pollfd){ 0, POLLIN, 0 }, 1, 0));
	after();
	return 0;
}
