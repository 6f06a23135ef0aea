/* Empty functions in a row, called through pointers under a timer. The nth is called n times. */
#include "common.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/time.h>

#define TEN(make, tens)                                                                            \
	make(tens##0) make(tens##1) make(tens##2) make(tens##3) make(tens##4) make(tens##5)        \
		make(tens##6) make(tens##7) make(tens##8) make(tens##9)
#define ALL(make) TEN(make, ) TEN(make, 1) TEN(make, 2) TEN(make, 3) TEN(make, 4)
#define DEFINE(number)                                                                             \
	KEEP void empty##number(void)                                                              \
	{                                                                                          \
	}
#define NAME(number) empty##number,

ALL(DEFINE)

static void (*volatile const functions[])(void) = { ALL(NAME) };
static void *outermost;
static volatile long ticks, lost;

KEEP void *find_outermost(void)
{
	void *frames[32];
	return frames[backtrace(frames, 32) - 1];
}

KEEP void on_tick(int number)
{
	lost += find_outermost() != outermost;
	ticks++;
}

int main(int argc, char **argv)
{
	long rounds = 0;
	outermost = find_outermost();
	signal(SIGALRM, on_tick);
	if (SCENARIO("timer"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	do {
		for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++)
			REPEAT(i) functions[i]();
		rounds++;
	} while (SCENARIO("timer") && ticks < 1000);
	printf("%ld %ld\n", rounds, lost);
	return 0;
}
