/* Programs that depend on details of their own machine code, stack and registers. */
#include "common.h"

#include <execinfo.h>
#include <signal.h>

void one_byte(void), last_byte(void), back_to_back(void (*)(void));
void immovable(void (*)(void));
void opaque(void (*)(void)), without_tables(void (*)(void)), odd_frame(void (*)(void));
int three_bytes(int);
long red_zone(long), live_flags(long, long), live_carry(void), live_registers(long);

extern const char __executable_start[], etext[];

LEAF(leaf)

KEEP void middle(void)
{
	leaf();
	sink++;
}

/* gcc's -fipa-ra lets the caller keep values in the registers that this does not touch. */
static __attribute__((noinline)) long frugal(long n)
{
	return n & 1 ? n * 3 + sink : n / 2;
}

KEEP long trusting(long a, long b, long c, long d, long e, long f)
{
	for (int i = 0; i < 10; i++)
		a += frugal(a + i) + b * i + (c ^ i) + (d >> i) + e * f;
	return a;
}

static void print_address(const char *address)
{
	if (address >= __executable_start && address < etext)
		printf("%#tx\n", address - __executable_start);
	else
		puts("elsewhere");
}

KEEP void print_caller(void)
{
	print_address(__builtin_return_address(0));
	sink++;
}

KEEP void print_backtrace(void)
{
	void *frames[32];

	for (int i = 0, depth = backtrace(frames, 32); i < depth; i++)
		print_address(frames[i]);
}

KEEP void on_fault(int number)
{
	void *frames[32];

	dprintf(1, "%d frames\n", backtrace(frames, 32));
	_exit(0);
}

KEEP void fault(void)
{
	*(volatile int *)sink = 1;
	sink++;
}

KEEP void through(void (*function)(void))
{
	back_to_back(function);
	sink++;
}

int main(int argc, char **argv)
{
	void (*volatile pointer)(void) = last_byte;

	if (SCENARIO("short"))
		for (int i = 0; i < 3; i++) {
			one_byte();
			printf("%d\n", three_bytes(i));
			pointer();
			back_to_back(leaf);
		}
	if (SCENARIO("red_zone"))
		printf("%ld\n", red_zone(3));
	if (SCENARIO("live_flags"))
		printf("%ld %ld %ld %ld %ld\n", live_flags(1, 1), live_flags(2, 1),
		       live_flags(1, 2), live_flags(-1, 1), live_flags(1, -1));
	if (SCENARIO("live_carry"))
		printf("%ld\n", live_carry());
	if (SCENARIO("live_registers"))
		printf("%ld %ld\n", live_registers(1), live_registers(2));
	if (SCENARIO("trusting"))
		printf("%ld\n", trusting(1, 2, 3, 4, 5, 6));
	if (SCENARIO("return_address"))
		through(print_caller);
	if (SCENARIO("backtrace"))
		through(print_backtrace);
	if (SCENARIO("handler_backtrace")) {
		signal(SIGSEGV, on_fault);
		through(fault);
	}
	REPEAT(argc > 2 ? atol(argv[2]) : 0)
	{
		if (SCENARIO("opaque"))
			opaque(middle);
		if (SCENARIO("without_tables"))
			without_tables(middle);
		if (SCENARIO("immovable"))
			immovable(middle);
		if (SCENARIO("odd_frame"))
			odd_frame(middle);
	}
	return 0;
}
