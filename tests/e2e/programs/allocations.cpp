// Each function asks for memory in one way. With OWN_NEW, the program has a pool for small objects.
#include "common.h"

#include <new>
#include <string>
#include <vector>

static void *volatile kept;
static volatile size_t too_much = ~size_t(0) / 4;

#ifdef OWN_NEW
KEEP static void *refill()
{
	return malloc(4096);
}

#ifdef INLINED_NEW
__attribute__((always_inline)) inline
#else
KEEP
#endif
	void *
	operator new(size_t size)
{
	static char *pool;
	static size_t left;
	size = (size + 15) & ~size_t(15);
	if (size > 64)
		return malloc(size) ?: throw std::bad_alloc();
	if (left < size)
		pool = static_cast<char *>(refill()), left = 4096;
	return pool + (left -= size);
}

void operator delete(void *) noexcept
{
}

void operator delete(void *, size_t) noexcept
{
}
#endif

struct small {
	char bytes[24];
};

struct alignas(64) wide {
	char bytes[192];
};

#define ASKS(name, request, release)                                                               \
	extern "C" KEEP void name()                                                                \
	{                                                                                          \
		auto *object = request;                                                            \
		kept = object;                                                                     \
		release object;                                                                    \
	}

ASKS(by_new, new small, delete)
ASKS(by_array, new int[100], delete[])
ASKS(by_nothrow, new (std::nothrow) small, delete)
ASKS(by_nothrow_array, new (std::nothrow) char[33], delete[])
ASKS(by_aligned, new wide, delete)
ASKS(by_aligned_array, new (std::nothrow) wide[2], delete[])

extern "C" KEEP void by_placement()
{
	small place;
	kept = new (&place) small;
}

extern "C" KEEP void by_string()
{
	std::string text;
	text.reserve(99);
	kept = &text[0];
}

extern "C" KEEP void by_vector()
{
	std::vector<int> numbers;
	numbers.push_back(1);
	kept = numbers.data();
	numbers.push_back(2);
	kept = numbers.data();
}

extern "C" KEEP void by_failing()
{
	try {
		kept = new char[too_much];
	} catch (const std::bad_alloc &) {
		puts("caught");
	}
}

int main(int argc, char **argv)
{
	REPEAT(3)
	{
		if (SCENARIO("failing"))
			by_failing();
		by_new();
		by_array();
		by_nothrow();
		by_nothrow_array();
		by_aligned();
		by_aligned_array();
		by_placement();
		by_string();
		by_vector();
	}
	return 0;
}
