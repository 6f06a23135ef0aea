/* Decisions with known counts, and one that an optimiser makes without a jump. */
#define KEEP __attribute__((noinline))

volatile int sink, odd;

KEEP void sort(int kind)
{
	if (kind > 0 && odd) /* @test */
		sink = 1;
	switch (kind) { /* @switch */
	case 0:		/* @zero */
		sink += 10;
		break;
	case 7: /* @seven */
		sink *= 20;
		break;
	default:
		sink ^= 30;
	}
}

KEEP int clamp(int value, int limit)
{
	if (value > limit)
		value = limit; /* @open */
	return value;
}

KEEP void sorter(void)
{
	for (int kind = 0; kind < 5; kind++) {
		odd = kind == 3;
		sort(kind);
	}
}

KEEP void clamper(void)
{
	sink = clamp(sink, sink + 1) + clamp(sink, sink + 2);
}

int main(void)
{
	sorter();
	clamper();
	return 0;
}
