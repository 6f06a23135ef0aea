#include "shop.h"

static volatile int stock;

int shop_open(void)
{
	return stock = 10; /* @open */
}

int shop_sell(int count)
{
	if (count > 5)
		return shop_restock() - count; /* @bulk */
	return stock -= count;		       /* @sell */
}

int shop_refund(int count)
{
	return stock += count; /* @refund */
}

__attribute__((noinline)) int shop_restock(void)
{
	return stock = 100; /* @restock */
}

int shop_audit(void)
{
	return stock >= 0; /* @audit */
}

void *shop_deliver(void *unused)
{
	stock++; /* @deliver */
	return unused;
}
