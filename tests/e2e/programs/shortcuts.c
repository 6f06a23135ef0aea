/* Calls in which the quick ways to a context must not mislead. Each is made more than once. */
#include <stdlib.h>

#define KEEP __attribute__((noipa))

static volatile int sink;

KEEP static void note(void)
{
	sink++;
}

static void top(int depth);

/* `top` is their ancestor, and its context has a parent that is neither of theirs. */
KEEP static void back(void)
{
	top(0);
	note();
}

KEEP static void left(void)
{
	back();
	sink++;
}

KEEP static void right(void)
{
	back();
	sink++;
}

KEEP static void top(int depth)
{
	if (depth) {
		left();
		right();
	}
	sink++;
}

KEEP static int equal(void)
{
	return 0;
}

KEEP static int level(void)
{
	return sink & 0;
}

static int (*volatile choices[])(void) = { equal, level };
static volatile int rounds = 4;

KEEP static int compare_by_tail_call(const void *a, const void *b)
{
	return choices[a < b]();
}

KEEP static int compare_in_loop(const void *a, const void *b)
{
	int sum = 0;
	for (int i = 0; i < rounds; i++)
		sum += choices[i % 2]();
	return sum;
}

/* Three equal elements take two comparisons. */
KEEP static void sort(int (*compare)(const void *, const void *))
{
	int zeros[3] = { 0 };
	qsort(zeros, 3, sizeof(int), compare);
}

int main(void)
{
	for (int i = 0; i < rounds; i++) {
		top(1);
		sort(compare_by_tail_call);
		sort(compare_in_loop);
	}
}
