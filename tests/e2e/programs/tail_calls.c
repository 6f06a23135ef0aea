/* Tail calls, and callbacks from libc. Build it with -O2. */
#include "common.h"

void direct(void), conditional(int), indirect(void (*)(void)), falls_off(void);

LEAF(leaf)
LEAF(other)
LEAF(after)

KEEP int odd(long n);

KEEP int even(long n)
{
	return n ? odd(n - 1) : 1;
}

KEEP int odd(long n)
{
	return n ? even(n - 1) : 0;
}

KEEP int into_libc(const char *text)
{
	return puts(text);
}

typedef int comparison(const void *, const void *);
static char words[5][8] = { "pear", "fig", "apple", "quince", "lime" };
static long compared;

KEEP int plain(const void *a, const void *b)
{
	compared++;
	return *(const char *)a - *(const char *)b;
}

KEEP int calling_libc(const void *a, const void *b)
{
	int order = strcmp(a, b);

	compared++;
	leaf();
	return order;
}

KEEP int ending_in_libc(const void *a, const void *b)
{
	compared++;
	return strcmp(a, b);
}

KEEP int ending_in_plain(const void *a, const void *b)
{
	return plain(a, b);
}

KEEP int inner(const void *a, const void *b)
{
	return sink++, 0;
}

KEEP int sorting_again(const void *a, const void *b)
{
	char pair[2] = { 0 };

	qsort(pair, 2, 1, inner);
	compared++;
	return *(const char *)a - *(const char *)b;
}

KEEP void sort(comparison *compare)
{
	qsort(words, 5, sizeof(words[0]), compare);
	sink++;
}

KEEP void sort_last(comparison *compare)
{
	qsort(words, 5, sizeof(words[0]), compare);
}

KEEP void leave(void)
{
	exit(0);
}

KEEP __attribute__((constructor)) void before_main(void)
{
	sink++;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		comparison *compare;
	} callbacks[] = { { "plain", plain },
			  { "calling_libc", calling_libc },
			  { "ending_in_libc", ending_in_libc },
			  { "ending_in_plain", ending_in_plain },
			  { "sorting_again", sorting_again } };

	if (SCENARIO("jumps"))
		for (int i = 0; i < 3; i++) {
			direct();
			conditional(i);
			indirect(i ? other : leaf);
			falls_off();
			into_libc("text");
			after();
		}
	if (SCENARIO("mutual"))
		sink = even(100000);
	for (int i = 0; i < 5; i++)
		if (SCENARIO(callbacks[i].name))
			for (volatile int round = 0; round < 2; round++)
				(argc > 2 ? sort_last : sort)(callbacks[i].compare);
	if (SCENARIO("exit") || SCENARIO("return")) {
		atexit(leaf);
		atexit(other);
	}
	if (SCENARIO("exit"))
		leave();
	printf("%ld\n", compared);
	return 0;
}
