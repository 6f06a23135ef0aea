/* One copy of a test keeps its jump. The other is a conditional move, whose ways have no names. */
volatile int sum, limit = 5;

static inline __attribute__((always_inline)) int pick(int a, int b, int c, int d, int is_loud)
{
	if (a < b) {
		c = d;
		if (is_loud)
			sum++;
	}
	return c;
}

__attribute__((noinline)) int jumping(int a, int b, int c, int d)
{
	return pick(a, b, c, d, 1);
}

__attribute__((noinline)) int moving(int a, int b, int c, int d)
{
	return pick(a, b, c, d, 0);
}

int main(void)
{
	for (int i = 0; i < limit; i++)
		sum += jumping(i, limit - 2, sum, limit) + moving(i, limit, sum, limit);
	return 0;
}
