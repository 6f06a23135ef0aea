// An exception that passes a destructor, is caught and thrown again, and is caught in main.
#include "common.h"

extern "C" {

LEAF(h)
LEAF(release)

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		release();
	}
};

KEEP void thrower(int n)
{
	if (n % 2)
		throw n;
}

KEEP void guarded(int n)
{
	guard held;
	thrower(n);
	sink++; // @not_thrown
}

KEEP void f(int n)
{
	try {
		guarded(n);
	} catch (int) {
		sink += 2; // @caught
		throw;
	}
}
}

int main()
{
	for (int n = 0; n < 7; n++) {
		try {
			f(n);
		} catch (int) {
			h();
		}
	}
	printf("%ld\n", sink);
}
