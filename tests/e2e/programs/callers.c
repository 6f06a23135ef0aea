/* One function that takes a different arm for each of its two callers. */
#include "common.h"

KEEP void classify(int n)
{
	if (n < 0)	   /* @test */
		sink -= 1; /* @negative */
	else
		sink = n; /* @positive */
}

KEEP void debit(void)
{
	for (int i = 0; i < 3; i++)
		classify(-1); /* @debit_call */
	sink++;
}

KEEP void credit(void)
{
	for (int i = 0; i < 5; i++)
		classify(1); /* @credit_call */
	sink++;
}

KEEP void unused(void)
{
	sink = 0; /* @unused */
}

int main(void)
{
	debit();
	credit();
	printf("%ld\n", sink);
	return 0;
}
