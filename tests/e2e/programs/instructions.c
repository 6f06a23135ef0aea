/* Calls each function of instructions.S with 3 odd and 4 even numbers. */
#include "common.h"

#include <signal.h>

void with_lock(long), with_cs(long), with_long_nop(long), with_int3(long), with_notrack(long);
void with_avx(long), with_rep(long), with_nothing_safe(long), locked_entry(void);

long total;

KEEP void on_trap(int number)
{
	total += number;
}

int main(void)
{
	signal(SIGTRAP, on_trap);
	for (long n = 0; n < 7; n++) {
		with_lock(n);
		with_cs(n);
		with_long_nop(n);
		with_int3(n);
		with_notrack(n);
		with_rep(n);
		if (__builtin_cpu_supports("avx"))
			with_avx(n << 20 | n);
		locked_entry();
	}
	with_nothing_safe(5);
	printf("%ld\n", total);
	return 0;
}
