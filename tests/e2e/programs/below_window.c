/* Under a limit, a thread's window covers 1 MiB. This one works below that, as Ruby's threads do.
 */
#include "common.h"

#include <pthread.h>

LEAF(leaf)
LEAF(called_back)

static void (*volatile pointer)(void) = called_back;

KEEP void work(void)
{
	leaf();
	pointer();
	sink++;
}

KEEP void under(int bytes)
{
	volatile char *room = __builtin_alloca(bytes);
	room[0] = 0;
	REPEAT(1000)
	work();
}

/* The same contexts come to lie deeper, within a page of the store, and then less deep again. */
KEEP void *run(void *extra)
{
	volatile char buffer[3 << 19];
	for (buffer[0] = 0; buffer[0] < 3; buffer[0]++)
		under(16 + buffer[0] % 2 * (int)(long)extra);
	return extra;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	return pthread_create(&thread, NULL, run, (void *)atol(argv[argc - 1])) ||
	       pthread_join(thread, NULL);
}
