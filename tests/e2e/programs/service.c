/* Obeys a command on each line of its input, and numbers its replies. */
#include "common.h"

#include <pthread.h>

extern const unsigned char __executable_start[], etext[];

LEAF(work)

KEEP void *worker(void *unused)
{
	REPEAT(1000)
	{
		work();
	}
	return NULL;
}

KEEP void run_threads(void)
{
	pthread_t threads[4];

	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
	for (int i = 0; i < 4; i++)
		pthread_join(threads[i], NULL);
}

/* Writes the program's code, as it is in memory, to a file. */
KEEP void save_code(const char *path)
{
	FILE *file = fopen(path, "w");

	fwrite(__executable_start, 1, etext - __executable_start, file);
	fclose(file);
}

KEEP void serve(void)
{
	char command[256];

	dprintf(1, "ready\n"); /* @greeting */
	for (int served = 1; scanf("%255s", command) == 1; served++) {
		if (!strcmp(command, "work")) /* @command */
			work();
		else if (!strcmp(command, "threads"))
			run_threads();
		else
			save_code(command);
		dprintf(1, "done %d\n", served);
	}
	sink++; /* @shutdown */
}

int main(void)
{
	serve();
	return 0;
}
