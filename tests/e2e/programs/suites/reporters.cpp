/* The cases that Catch2 and doctest spell alike. */
#include "shop.h"

#ifdef CATCH
#include <catch2/catch.hpp>
#define FIXTURE_CASE TEST_CASE_METHOD
#define PART SECTION
#else
#include <doctest/doctest.h>
#define FIXTURE_CASE TEST_CASE_FIXTURE
#define PART SUBCASE
#endif
#include <thread>

struct Shop {
	Shop()
	{
		shop_open();
	}
};

FIXTURE_CASE(Shop, "sells, one by one")
{
	CHECK(shop_sell(1) == 9); /* @own */
}

TEST_CASE("sells")
{
	PART("few")
	{
		shop_sell(2);
	}
	PART("many")
	{
		shop_sell(7);
	}
}

TEST_CASE("a thread delivers")
{
	std::thread(shop_deliver, nullptr).join();
}
