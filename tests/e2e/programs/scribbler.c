/* Overwrites all that covtrace has shared with it, in the way that the seed chooses, and goes on.
 */
#include "common.h"
#include "shared/runtime.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>

enum {
	MOST_BYTES = 2 << 20
};

LEAF(leaf)

static void (*volatile pointer)(void) = leaf;

KEEP void *work(void *unused)
{
	leaf();
	pointer();
	return unused;
}

KEEP void on_signal(int number)
{
	work(NULL);
}

/* Small numbers pass for contexts, procedures and offsets, which large ones do not. */
static inline __attribute__((always_inline)) uint32_t noise(unsigned seed, uint32_t old)
{
	uint32_t word = (uint32_t)mrand48();
	switch (seed % 5) {
	case 0:
		return UINT32_MAX;
	case 1:
		return word;
	case 2:
		return word % 12;
	case 3:
		return word % 8 ? old : word >> 8 & 15;
	default:
		return word % 64 ? old : old ^ 1U << (word >> 8 & 31);
	}
}

/* With any arguments. On the ptrace backend the process answers itself, and may die of that. */
static inline __attribute__((always_inline)) void make_requests(const uint32_t *runtime)
{
	void (*trap)(long, long, long, long, long) =
		(void *)((char *)runtime + runtime[SYMBOL_REQUEST_TRAP]);
	if (fork()) {
		wait(NULL);
		return;
	}
	alarm(1);
	REPEAT(2000)
	{
		trap(lrand48() % 4, CALL_WORD(lrand48() % 40, lrand48() % 4),
		     lrand48() % 6 | lrand48() % 2 << 32, lrand48() % 3 | lrand48() % 9 << 32, 0);
	}
	_exit(0);
}

/* Traced code would trip over what it has written, so the tests leave this out. */
KEEP void scribble(unsigned seed)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int found = 0;
	srand48(seed);
	while (fgets(line, sizeof(line), maps)) {
		uint32_t *start, *end;
		CHECK(sscanf(line, "%p-%p", &start, &end) == 2);
		if (strstr(line, "covtrace runtime") && seed % 2)
			make_requests(start);
		if (!strstr(line, " rw-s "))
			continue;
		found++;
		if (!(seed / 5 % 3 + 1 & (strstr(line, "bpf-map") ? 1 : 2)))
			continue;
		for (uint32_t *at = start; at < end && at < start + MOST_BYTES / sizeof(*at); at++)
			*at = noise(seed, *at);
	}
	dprintf(STDOUT_FILENO, "found %d\n", found);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	alarm(2); /* A cycle of links would keep it busy for ever. */
	signal(SIGUSR1, on_signal);
	work(NULL);
	if (fork() == 0) {
		alarm(2);
		scribble(atoi(argv[1]));
		_exit(0);
	}
	wait(NULL);
	raise(SIGUSR1);
	dlopen("libm.so.6", RTLD_NOW);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	work(NULL);
	return 0;
}
