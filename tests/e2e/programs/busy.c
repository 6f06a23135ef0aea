/*
 * busy THREADS [exit]: loops in that many threads until it is killed, or until main exits.
 * Each thread keeps its own count of rounds in the file "rounds", which outlives the process.
 */
#include "common.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>

LEAF(leaf)

static volatile int impossible;

KEEP void *loop(void *counter)
{
	volatile long *rounds = counter;

	while (!impossible) {
		if (impossible)
			sink = 1; /* @never */
		if (*rounds % 2)
			leaf();
		++*rounds; /* @round */
	}
	sink = 2; /* @after_loop */
	return NULL;
}

int main(int argc, char **argv)
{
	int threads = atoi(argv[1]), file = open("rounds", O_RDWR | O_CREAT | O_TRUNC, 0600);
	pthread_t thread;

	CHECK(ftruncate(file, threads * sizeof(long)) == 0);
	volatile long *rounds = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	for (int i = 0; i < threads; i++)
		CHECK(pthread_create(&thread, NULL, loop, (void *)&rounds[i]) == 0);
	for (int i = 0; i < threads; i++)
		while (rounds[i] < 1000)
			usleep(1000);
	dprintf(1, "%d running\n", getpid());
	if (argc > 2)
		exit(0);
	pause();
	return 1; /* @after_pause */
}
