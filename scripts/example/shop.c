/* Two callers share shipping(), and take different paths through it. */
#include <stdio.h>

static int shipping(int price)
{
	if (price < 0)
		return -1; /* Nothing tests this. */
	if (price >= 50)
		return 0; /* Free shipping. */
	return 5;
}

static int sell_books(void)
{
	int total = 0;

	for (int price = 5; price < 45; price++)
		total += price + shipping(price);
	return total;
}

static int sell_furniture(void)
{
	int total = 0;

	for (int price = 40; price < 400; price += 30)
		total += price + shipping(price);
	return total;
}

int main(void)
{
	printf("books: %d\n", sell_books());
	printf("furniture: %d\n", sell_furniture());
	return 0;
}
