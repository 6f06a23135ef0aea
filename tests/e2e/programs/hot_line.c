/* Spends nearly all of its time in the instructions of one line. */
#include "common.h"

#define LOOP "1: .rept 64; imul %%rax, %%rax; .endr; dec %0; jnz 1b"

KEEP void burn(void)
{
	long rounds = 2000000;

	__asm__ volatile(LOOP : "+r"(rounds) : : "rax"); /* @hot */
}

int main(void)
{
	burn();
	return 0;
}
