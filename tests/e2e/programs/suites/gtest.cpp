#include "shop.h"

#include <covtrace.h>
#include <gtest/gtest.h>
#include <thread>

struct Shop : testing::Test {
	static void SetUpTestSuite()
	{
		shop_audit();
	}
	void SetUp() override
	{
		shop_open();
	}
};

TEST_F(Shop, Sells)
{
	EXPECT_EQ(shop_sell(1), 9); /* @own */
}

TEST_F(Shop, Delivers)
{
	std::thread(shop_deliver, nullptr).join();
}

TEST(ShopDeathTest, Refunds)
{
	EXPECT_EXIT(exit(shop_refund(1) * 0), testing::ExitedWithCode(0), "");
}

TEST(Table, Rows)
{
	COVTRACE_TEST("row 1");
	shop_restock();
	COVTRACE_TEST(nullptr);
}

struct Sizes : testing::TestWithParam<int> {
};

TEST_P(Sizes, Sell)
{
	shop_sell(GetParam());
}

INSTANTIATE_TEST_SUITE_P(Some, Sizes, testing::Values(2, 7));

template <class T> struct Typed : testing::Test {
};
using Types = testing::Types<char, long>;
TYPED_TEST_SUITE(Typed, Types);

TYPED_TEST(Typed, Refunds)
{
	if (sizeof(TypeParam) > 1)
		shop_refund(1);
}
