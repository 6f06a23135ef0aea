/* Tests that an optimiser decides without a jump. The counts are those of one round. */
#include <stdlib.h>

#define KEPT __attribute__((noinline))

struct item {
	int kind;
	unsigned flags;
};

KEPT int with_default(const char *name, int given, int otherwise)
{
	if (!name)		   /* =3 arms 0 3 */
		given = otherwise; /* =0 */
	return given;		   /* =3 */
}

KEPT int by_kind(const struct item *item, int a, int b)
{
	if (item->kind == 7) /* =3 arms 2 1 */
		a = b;	     /* =2 */
	return a;	     /* =3 */
}

KEPT int by_mask_of_carry(const struct item *item)
{
	int size = item->flags ? 129 : 65; /* =3 arms 2 1 */
	return size;			   /* =3 */
}

KEPT int by_flag(const struct item *item, int a, int b)
{
	if (item->flags & 4) /* =3 arms 1 2 */
		a = b;	     /* =1 */
	return a;	     /* =3 */
}

KEPT int by_mask(const unsigned *flags, int a, int b)
{
	if ((*flags & (4 + 2) & ~2) == 1 - 1) /* =3 arms 2 1 */
		a = b;			      /* =2 */
	return a;			      /* =3 */
}

KEPT int by_bound(int size, int a, int b)
{
	if (100 <= size) /* =3 arms 1 2 */
		a = b;	 /* =1 */
	return a;	 /* =3 */
}

/* In the rest, the code asks another question than the source, at the same position. */
KEPT int by_opposite(const char *name, int a, int b)
{
	int is_missing = !name;
	if (is_missing) /* =3 arms 0 3 */
		a = b;	/* =0 */
	return a;
}

static int pick(int flag, int a, int b)
{
	if (flag)      /* =3 arms 0 3 */
		a = b; /* =0 */
	return a;
}

KEPT int by_argument(const char *name, int a, int b)
{
	return pick(!name, a, b);
}

KEPT int by_either_flag(unsigned flags, int a, int b)
{
	if (flags & 2)	    /* =3 arms 0 3 */
		a = b;	    /* =0 */
	else if (flags & 1) /* =3 arms 1 2 */
		a = b;	    /* =1 */
	return a;
}

KEPT int by_complement(unsigned flags, int a, int b)
{
	if (~flags & 4) /* =3 arms 2 1 */
		a = b;	/* =2 */
	return a;
}

KEPT int by_difference(int size, int a, int b)
{
	if (1 - size > 0) /* =3 arms 1 2 */
		a = b;	  /* =1 */
	return a;
}

KEPT int by_next(int number, int a, int b)
{
	number++;
	if (number & 1) /* =3 arms 2 1 */
		a = b;	/* =2 */
	return a;
}

KEPT int by_toggled(unsigned flags, int a, int b)
{
	(flags) ^= 4;
	if (flags & 4) /* =3 arms 2 1 */
		a = b; /* =2 */
	return a;
}

KEPT int at_least_100(int size)
{
	if (size < 100)	    /* =3 arms 2 1 */
		size = 100; /* =2 */
	return size;
}

KEPT int larger(int a, int b)
{
	if (a < b)     /* =3 arms 2 1 */
		a = b; /* =2 */
	return a;
}

struct item items[] = { { 7, 4 }, { 7, 1 }, { 8, 0 } };
volatile int count = 3;
volatile unsigned sum;

int main(int argc, char **argv)
{
	for (int step = 0; step < count * (argc > 1 ? atoi(argv[1]) : 1); step++) {
		int i = step % count;
		sum += with_default(*argv, i, argc) + by_kind(&items[i], i, argc);
		sum += by_flag(&items[i], i, argc) + by_bound(98 + i, i, argc);
		sum += by_mask(&items[i].flags, i, argc) + by_mask_of_carry(&items[i]);
		sum += by_opposite(*argv, i, argc) + by_argument(*argv, i, argc);
		sum += by_either_flag(items[i].flags, i, argc) + at_least_100(98 + i);
		sum += by_complement(items[i].flags, i, argc) + by_difference(i, i, argc);
		sum += by_next(i, i, argc) + by_toggled(items[i].flags, i, argc);
		sum += larger(i, count - 1);
	}
	return 0;
}
