/* For AddressSanitizer: a clean run, a leak, or a write beyond a block. */
#include "common.h"

#include <pthread.h>

KEEP void use_memory(int index, int release)
{
	volatile char *block = malloc(8);

	block[index] = 1;
	if (release) /* @after_write */
		free((void *)block);
}

static void *idle(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 0; SCENARIO("threads") && i < 4; i++)
		pthread_create(&thread, NULL, idle, NULL);
	for (int i = 0; SCENARIO("busy") && i < 200000; i++)
		getppid();
	REPEAT(3)
	{
		use_memory(SCENARIO("overrun") ? 8 : 0, !SCENARIO("leak") && !SCENARIO("busy"));
	}
	return 0;
}
