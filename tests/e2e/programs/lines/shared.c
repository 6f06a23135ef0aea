/* Tests that share a jump, and cases that share their code. A comment gives each count. */
/* clang-format off */
#include <stdio.h>
#include <stdlib.h>

volatile int sink, one = 1;

struct event {
	int kind;
	char *name, *tag;
};

static void release(char *text)
{
	if (text)
		free(text);
}

__attribute__((noinline)) void forget(struct event *event)
{
	switch (event->kind) { /* =2 */
	case 1:
		release(event->name); /* =2 */
		release(event->tag);  /* =2 */
		break;
	case 2:
		release(event->name); /* =0 */
		release(event->tag);  /* =0 */
		break;
	case 3:
		puts("three"); /* =0 */
		break;
	}
	sink = event->kind; /* =2 */
}

__attribute__((noinline)) void digit(int letter)
{
	if (letter >= '0'      /* =3 arms 2 1 */
	    && letter <= '9')  /* =2 arms 1 1 */
		puts("digit"); /* =1 */
	sink = letter;	       /* =3 */
}

__attribute__((noinline)) int both(int first, int second)
{
	sink = first + second; /* =2 */
	return sink;	       /* =2 */
}

__attribute__((noinline)) void fill(volatile char *bytes)
{
#pragma GCC unroll 1
	for (long i = 0; i < 100; i++) /* =101 arms 100 1 */
		bytes[i * 2] = 1;      /* =100 */
}

int main(void)
{
	char bytes[200];		      /* unlisted */
	struct event event = { one, 0, 0 };   /* =1 */
	forget(&event);			      /* =1 */
	forget(&event);			      /* =1 */
	digit(' ' * one);		      /* =1 */
	digit('5' * one);		      /* =1 */
	digit('x' * one);		      /* =1 */
	fill(bytes);			      /* =1 */
	sink = both(one, 0);		      /* =1 */
	if (!both(one,			      /* =1 arms 0 1 */
		  event.kind)) return 1; /* =0 */
	return 0;			      /* =1 */
}
