/* gcc makes one comparison for both inner tests, before the outer one. */
#include "common.h"

KEEP void add(int amount)
{
	sink += amount;
}

KEEP void subtract(int amount)
{
	sink -= amount;
}

KEEP void book(const int *place, int is_credit, int amount, int other)
{
	int kind = *place;
	if (is_credit) {
		if (kind == 7)
			amount = other;
		add(amount);
	} else {
		if (kind == 7)
			amount = other;
		subtract(amount);
	}
}

int main(int argc, char **argv)
{
	int kind = atoi(argv[1]);
	for (int i = 0; i < 10; i++)
		book(&kind, i == 1, i, argc);
	return 0;
}
