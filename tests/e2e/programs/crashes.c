/* Dies in the way that its argument names, two calls below main. */
#include "common.h"

#include <pthread.h>
#include <sys/resource.h>
#include <sys/wait.h>

static char *volatile nowhere;
static void (*volatile nothing)(void);
static char somewhere;

static inline __attribute__((always_inline)) void poke(volatile char *target)
{
	*target = 1; /* @store */
}

KEEP void store(void)
{
	poke(nowhere); /* @poke */
}

/* By then, --once has put the original code back. */
KEEP void store_late(void)
{
	nowhere = &somewhere;
	REPEAT(10)
	{
		store();
		usleep(5000);
	}
	nowhere = NULL;
	store();
}

KEEP void in_libc(void)
{
	sink = (long)strlen(nowhere); /* @in_libc */
}

KEEP void give_up(void)
{
	abort(); /* @give_up */
}

KEEP void divide(void)
{
	sink = 100 / sink; /* @divide */
}

KEEP void call_null(void)
{
	nothing(); /* @call_null */
	sink++;
}

KEEP void overflow(void)
{
	if (!nowhere)
		overflow();
	sink++;
}

KEEP void *attempt(void *action)
{
	((void (*)(void))action)(); /* @attempt */
	sink++;
	return NULL;
}

static void *action_named(const char *name)
{
	static const struct {
		const char *name;
		void (*action)(void);
	} actions[] = { { "store", store },	 { "store_late", store_late },
			{ "in_libc", in_libc },	 { "give_up", give_up },
			{ "divide", divide },	 { "call_null", call_null },
			{ "overflow", overflow } };
	size_t i = 0;
	while (strcmp(actions[i].name, name) != 0)
		i++;
	return actions[i].action;
}

int main(int argc, char **argv)
{
	void *action = action_named(argv[argc - 1]);
	pthread_t thread;
	CHECK(!setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 18, 1 << 18 }));
	if (SCENARIO("thread"))
		CHECK(!pthread_create(&thread, NULL, attempt, action) &&
		      !pthread_join(thread, NULL));
	if (SCENARIO("children") && fork() && fork()) {
		while (wait(NULL) > 0)
			;
		return 0;
	}
	attempt(action); /* @main */
	return 1;
}
