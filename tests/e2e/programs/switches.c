/* Jumps through tables: a switch, and an interpreter with computed gotos. */
#include "common.h"

KEEP void choose(int n)
{
	switch (n) {
	case 0:
		sink += 3; /* @case_0 */
		break;
	case 1:
		sink *= 5; /* @case_1 */
		break;
	case 2:
		sink ^= 7; /* @case_2 */
		break;
	case 3:
		sink |= 9; /* @case_3 */
		break;
	case 4:
		sink /= 2; /* @case_4 */
		break;
	case 5:
		sink &= 6; /* @case_5 */
		break;
	}
}

KEEP long interpret(const char *code)
{
	static const void *const operations[] = { &&stop, &&add, &&twice, &&negate };

	goto *operations[*code++];
add:
	sink += 1; /* @add */
	goto *operations[*code++];
twice:
	sink *= 2; /* @twice */
	goto *operations[*code++];
negate:
	sink = -sink; /* @negate */
	goto *operations[*code++];
stop:
	return sink;
}

int main(void)
{
	for (int n = 0; n < 6; n++)
		REPEAT(10 * n)
		{
			choose(n);
		}
	printf("%ld\n", interpret("\1\1\2\1\2"));
	return 0;
}
