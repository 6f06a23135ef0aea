/* For AddressSanitizer: a clean run, a leak, or a write beyond a block. */
#include "common.h"

KEEP void use_memory(int index, int release)
{
	volatile char *block = malloc(8);

	block[index] = 1;
	if (release) /* @after_write */
		free((void *)block);
}

int main(int argc, char **argv)
{
	REPEAT(3)
	{
		use_memory(SCENARIO("overrun") ? 8 : 0, !SCENARIO("leak"));
	}
	return 0;
}
