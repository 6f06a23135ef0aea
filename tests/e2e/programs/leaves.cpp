// A function that makes no call that returns, and the ways in which it is left.
#include "common.h"

#include <execinfo.h>
#include <setjmp.h>
#include <signal.h>

static sigjmp_buf way_back;
static void (*way_out)();
static bool is_quiet;

static void by_throw()
{
	throw 1;
}

static void by_longjmp()
{
	siglongjmp(way_back, 1);
}

// It prints distances within the program, which are the same in every run.
static void by_backtrace()
{
	void *frames[8];
	for (int i = 0, count = backtrace(frames, 8); i < count; i++)
		if (labs((char *)frames[i] - (char *)by_throw) < 1 << 16)
			printf("%td\n", (char *)frames[i] - (char *)by_throw);
	by_longjmp();
}

extern "C" {
__attribute__((noreturn)) KEEP void give_up()
{
	way_out();
	abort();
}

KEEP int check(int n, const int *word)
{
	if (n % 4 == 3)
		give_up();
	sink = *word;
	return n; /* @checked */
}

KEEP void use(int n, const int *word)
{
	sink = check(n, word);
	sink++; /* @used */
}

__attribute__((noreturn)) KEEP void crash()
{
	__builtin_trap();
}

KEEP int check_quietly(int n)
{
	if (n % 4 == 3)
		crash();
	return n;
}

KEEP int pass_on(int n)
{
	return check_quietly(n + 4);
}

KEEP void attempt(int n, const int *word)
{
	try {
		if (sigsetjmp(way_back, 1))
			return;
		if (is_quiet)
			sink = pass_on(n);
		else
			use(n, word);
	} catch (int) {
		sink++; /* @caught */
	}
}
}

int main(int argc, char **argv)
{
	way_out = SCENARIO("throw") ? by_throw : SCENARIO("backtrace") ? by_backtrace : by_longjmp;
	signal(SIGSEGV, [](int) { by_longjmp(); });
	is_quiet = SCENARIO("trap");
	signal(SIGILL, [](int) { by_backtrace(); });
	for (int n = 0; n < 12; n++)
		attempt(n, SCENARIO("fault") && n % 4 == 1 ? nullptr : &argc);
}
