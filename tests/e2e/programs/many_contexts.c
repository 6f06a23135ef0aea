/* Runs levels.c in two threads at once. */
#include "common.h"

#include <pthread.h>

void level16(void);

KEEP void *run(void *unused)
{
	level16();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, run, NULL) == 0);
	run(NULL);
	return pthread_join(thread, NULL);
}
