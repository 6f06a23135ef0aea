/* An interpreter's shape: every call goes through one dispatcher. */
#include "common.h"

#include <sys/mman.h>

enum {
	PAGES = 300
};

typedef void method(int depth);

KEEP void dispatch(method *target, int depth)
{
	if (!target) {
		volatile char *memory =
			mmap(NULL, PAGES * 4096L, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		for (long page = 0; page < PAGES; page++)
			memory[page * 4096] = 1;
		return;
	}
	target(depth); /* @dispatch */
}

KEEP void dispatch_twice(method *target, int depth)
{
	dispatch(target, depth);
	dispatch(target, depth);
}

KEEP void leaf(int depth)
{
	sink += depth;
}

KEEP void middle(int depth)
{
	dispatch(leaf, depth);
	sink++;
}

KEEP void outer(int depth)
{
	dispatch_twice(middle, depth); /* @outer */
	sink++;
}

method odd;

KEEP void even(int depth)
{
	dispatch(depth ? odd : leaf, depth - 1);
	sink++;
}

KEEP void odd(int depth)
{
	dispatch(even, depth - 1);
	sink++;
}

KEEP void itself(int depth)
{
	dispatch(depth ? itself : leaf, depth - 1);
	sink++;
}

KEEP void spender(int depth)
{
	dispatch(NULL, depth);
	sink++;
}

int main(int argc, char **argv)
{
	if (SCENARIO("chain"))
		dispatch(outer, 0);
	if (SCENARIO("recursion")) {
		dispatch(even, 6);
		dispatch(itself, 4);
	}
	if (SCENARIO("cost"))
		dispatch(spender, 0);
	return 0;
}
