// A library that calls its own exported functions, and with -DHOST, the program that uses it.
#include <cstdlib>
#include <cstring>

extern "C" {
int twice(int x);
int checked(int x);
int nested(int x);
int passed_on(int x);
int run(int rounds);
int sort(int count);
void rebind(int (*to)(int));
}

#ifdef HOST
#ifdef OVERRIDE
int twice(int x)
{
	return x + x;
}

int nested(int x)
{
	return twice(x) + 1;
}
#endif

extern "C" int replacement(int x)
{
	return 2 * x;
}

int main(int, char **argv)
{
	if (!strcmp(argv[1], "sort"))
		return sort(2) + sort(3) != 0;
	int sum = run(10);
	if (!strcmp(argv[1], "rebind")) {
		rebind(replacement);
		sum = run(4) + run(10) - run(4);
	}
	return sum != 90 + 100 + 100 + 45 - 9;
}
#else
static volatile int sink;

int twice(int x)
{
	return 2 * x; /* @own_twice */
}

int checked(int x)
{
	if (x == 9)
		throw x;
	return x;
}

int nested(int x)
{
	return twice(x) + 1; /* @own_nested */
}

int passed_on(int x)
{
	return nested(x);
}

int run(int rounds)
{
	int sum = 0;
	for (int i = 0; i < rounds; i++) {
		sum += twice(i);
		sum += nested(i);
		sum += passed_on(i);
		try {
			sum += checked(i);
		} catch (int) {
			sink = i; /* @caught */
		}
	}
	return sum;
}

extern "C" int compare(const void *, const void *)
{
	sink = rand();
	sink = nested(sink & 1);
	return twice(0);
}

// Equal elements take the fewest comparisons that there can be: one less than their number.
int sort(int count)
{
	int zeros[3] = {};
	qsort(zeros, count, sizeof(int), compare);
	return zeros[0];
}

// As a mocking library does. It needs -fno-plt and -z norelro.
void rebind(int (*to)(int))
{
	int (**entry)(int);
	asm("lea twice@GOTPCREL(%%rip), %0" : "=r"(entry));
	*entry = to;
}
#endif
