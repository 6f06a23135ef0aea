/* Frames of known sizes. No function is a leaf, which could keep its variables below the stack. */
#include "common.h"

#include <pthread.h>
#include <sys/wait.h>

#define FRAME(bytes)                                                                               \
	volatile char frame[bytes];                                                                \
	frame[0] = (char)getppid()

KEEP void small(void)
{
	FRAME(100);
}

KEEP void large(void)
{
	FRAME(5000);
	small();
	sink++;
}

KEEP void descend(int levels)
{
	FRAME(200);
	if (levels > 1)
		descend(levels - 1);
	else
		small();
	sink++;
}

KEEP void variable(long bytes)
{
	FRAME(bytes);
	small();
	sink++;
}

KEEP void *worker(void *unused)
{
	descend(3);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	if (SCENARIO("calls")) {
		small();
		large();
		descend(10);
		descend(4);
	}
	if (SCENARIO("descend"))
		descend(atoi(argv[2]));
	if (SCENARIO("variable"))
		variable(100000);
	if (SCENARIO("thread"))
		CHECK(!pthread_create(&thread, NULL, worker, NULL) && !pthread_join(thread, NULL));
	if (SCENARIO("fork") && !fork())
		large();
	wait(NULL);
	return 0;
}
