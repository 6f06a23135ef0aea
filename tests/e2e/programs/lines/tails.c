/* Statements that an optimiser merges, moves or leaves without code. A comment gives each count. */
#include <stdio.h>
#include <stdlib.h>

#define TRACE(text)                                                                                \
	do {                                                                                       \
	} while (0)

struct job {
	int fd;
};

volatile int sink, one = 1;

__attribute__((noinline)) static int job_open(struct job *job)
{
	job->fd = one;	/* =100 */
	return job->fd; /* =100 */
}

__attribute__((noinline)) static void job_close(struct job *job)
{
	sink = job->fd; /* =100 */
}

__attribute__((noinline)) int any_busy(int count)
{
	struct job job;		 /* unlisted */
	TRACE("start");		 /* unlisted */
	if (!job_open(&job)) {	 /* =100 arms 0 100 */
		job_close(&job); /* =0 */
		return 0;	 /* =0 */
	}
	for (int i = 0; i < count; i++) { /* =300 arms 200 100 */
		if (sink == 77) {	  /* =200 arms 0 200 */
			job_close(&job);  /* =0 */
			return 1;	  /* =0 */
		}
	}
	job_close(&job); /* =100 */
	return 0;	 /* =100 */
}

__attribute__((noinline)) static int step(int number)
{
	return number + one;
}

__attribute__((noinline)) int steps(void)
{
	if (!step(1))		  /* =1 arms 0 1 */
		return 0;	  /* =0 */
	if (!step(2) || !step(3)) /* =1 arms 0 1 0 1 */
		return 0;	  /* =0 */
	return step(4);		  /* =1 */
}

static inline void put(int value) /* =3 */
{
	if (value > 1)	      /* =3 arms 0 3 */
		puts("many"); /* =0 */
	else
		sink = value; /* =3 */
}

/* gcc makes two functions of this one, and inlines the first. */
int split(int value) /* =2 */
{
	if (value)	    /* =2 arms 1 1 */
		return 0;   /* =1 */
	printf("%d", sink); /* =1 */
	printf("%d", sink + 1);
	printf("%d", sink + 2);
	printf("%d", sink + 3);
	return printf("%d\n", sink + 4); /* =1 */
}

static void unused(void) /* =0 */
{
	sink = 9; /* =0 */
}

__attribute__((noinline)) void sparse(int key)
{
	switch (key) { /* =4 arms 1 2 0 1 */
	case 200:
		sink = 1; /* =1 */
		break;
	case 301:
		puts("moved"); /* =2 */
		break;
	case 404:
		abort(); /* =0 */
	default:
		putchar('?'); /* =1 */
	}
}

int main(void)
{
	for (int i = 0; i < 100 * one; i++) /* =101 */
		any_busy(2 * one);	    /* =100 */
	steps();
	put(one);
	put(one);
	put(one);
	split(one);
	split(one - 1);
	sparse(200 * one), sparse(301 * one), sparse(301 * one), sparse(7 * one);
	return 0;
}
