/* The program behind the released profiles. With an argument, it crashes. */
#include <covtrace.h>

static volatile int balance;

static __attribute__((noinline)) void post(int amount)
{
	if (amount < 0) {
		COVTRACE_POINT(debit);
		balance -= 1;
	} else {
		balance = amount;
	}
}

static __attribute__((noinline)) void debit(void)
{
	for (int i = 0; i < 3; i++)
		post(-1);
}

static __attribute__((noinline)) void credit(void)
{
	for (int i = 0; i < 5; i++)
		post(1);
}

int main(int argc, char **argv)
{
	debit();
	credit();
	if (argc > 1)
		*(volatile char *)argv[argc] = 0;
	return 0;
}
