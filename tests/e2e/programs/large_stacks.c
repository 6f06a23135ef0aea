/* Fills some MiB with the stacks of threads, or with its own. It imports nothing about limits. */
#include "common.h"

#include <pthread.h>

#define MIB (1L << 20)

KEEP void *wait_for_ever(void *unused)
{
	pause();
	return unused;
}

KEEP void start_threads(int count)
{
	pthread_attr_t attributes;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 8 * MIB);
	for (pthread_t thread; count > 0; count--)
		CHECK(!pthread_create(&thread, &attributes, wait_for_ever, NULL));
}

KEEP int descend(int left)
{
	volatile char room[MIB];
	room[0] = 0;
	return left ? descend(left - 1) + room[0] : 0;
}

int main(int argc, char **argv)
{
	if (SCENARIO("threads"))
		start_threads(atoi(argv[2]) / 8);
	else
		return descend(atoi(argv[2]));
}
