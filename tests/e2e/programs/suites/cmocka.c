#include "shop.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static int audit(void **state)
{
	(void)state;
	return !shop_audit();
}

static int open_shop(void **state)
{
	(void)state;
	return !shop_open();
}

static void sells(void **state)
{
	assert_true(shop_sell(*(int *)*state) > 0); /* @own */
}

static void delivers(void **state)
{
	(void)state;
	pthread_t thread;
	pthread_create(&thread, NULL, shop_deliver, NULL);
	pthread_join(thread, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		{ "sells few", sells, open_shop, NULL, &(int){ 1 } },
		{ "sells many", sells, open_shop, NULL, &(int){ 7 } },
		cmocka_unit_test(delivers),
	};
	int failures = cmocka_run_group_tests(tests, NULL, audit);
	shop_refund(1);
	return failures;
}
