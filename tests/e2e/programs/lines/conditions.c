/* Tests that only what their jumps ask, or the constants that they are given, can tell apart. */
#include <stddef.h>

#define KEEP __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

enum mode {
	PLAIN,
	TWICE,
	NEGATED
};

volatile int sink;

KEEP void note(int value)
{
	sink = value;
}

KEEP void tokens(int token)
{
	if (token == 900)      /* =10 arms 1 9 */
		note(1);       /* =1 */
	else if (token == 17)  /* =9 arms 2 7 */
		sink = 5;      /* =2 */
	else if (token == 400) /* =7 arms 3 4 */
		sink = 6;      /* =3 */
}

KEEP void digits(int c)
{
	if (c >= '0' && c <= '9') /* =3 arms 3 0 3 0 */
		note(2);	  /* =3 */
}

KEEP void repeats(int c)
{
	if (c == 300)	    /* =6 arms 1 5 */
		note(3);    /* =1 */
	else if (c == 100)  /* =5 arms 2 3 */
		sink++;	    /* =2 */
	else if (c < 200)   /* =3 arms 0 3 */
		note(sink); /* =0 */
}

KEEP void cases(int code)
{
	int value = 0;
	switch (code) { /* =5 arms 3 0 2 0 */
	case 10:
		value = 7; /* =3 */
		break;
	case 2000:
		value = 11; /* =0 */
		break;
	case 30000:
		value = -5; /* =2 */
		break;
	default:
		return; /* =0 */
	}
	note(value); /* =5 */
}

INLINE int scale(int value, enum mode mode, int *out)
{
	if (mode == TWICE)	/* =5 arms 2 3 */
		value *= 2;	/* =2 */
	if (mode == NEGATED)	/* =5 arms 0 5 */
		value = -value; /* =0 */
	if (out != NULL)	/* =5 arms 3 2 */
		*out = value;	/* =3 */
	return value;
}

INLINE int pass_on(int value, enum mode mode)
{
	return scale(value, mode, NULL);
}

KEEP int doubled(int value)
{
	return pass_on(value, TWICE);
}

KEEP int stored(int value)
{
	int copy;
	return scale(value, PLAIN, &copy) * copy;
}

/* The constant that it is given does not last. */
INLINE int flipped(int value, int flag)
{
	flag ^= value;
	if (flag)	     /* =4 arms 4 0 */
		note(value); /* =4 */
	return flag;
}

KEEP int flips(int value)
{
	return flipped(value, 0);
}

int main(void)
{
	static const volatile int some[] = { 900, 17, 17, 400, 400, 400, 1, 18, 401, 901 };
	static const volatile int others[] = { 300, 100, 100, 200, 250, 301 };
	static const volatile int codes[] = { 10, 10, 10, 30000, 30000 };
	for (int i = 0; i < 10; i++)
		tokens(some[i]);
	for (int i = 0; i < 3; i++)
		digits('1' + sink % 4);
	for (int i = 0; i < 6; i++)
		repeats(others[i]);
	for (int i = 0; i < 5; i++)
		cases(codes[i]);
	for (int i = 0; i < 2; i++)
		sink = doubled(some[i]);
	for (int i = 0; i < 3; i++)
		sink = stored(some[i]);
	for (int i = 0; i < 4; i++)
		sink = flips(some[i]);
	return 0;
}
