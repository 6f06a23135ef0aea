/* Spends time and page faults in known places, and in known proportions. */
#include "common.h"

#include <covtrace.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum {
	PAGE = 4096,
	BATCH = 100, /* Pages. */
	TEXT_SIZE = 1 << 16,
};

static char text[TEXT_SIZE];

/* Faults once on each of this many pages, a multiple of BATCH. */
KEEP void touch(long pages)
{
	char *memory = mmap(NULL, BATCH * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);
	CHECK(memory != MAP_FAILED);
	REPEAT(pages / BATCH)
	{
		for (long page = 0; page < BATCH; page++)
			((volatile char *)memory)[page * PAGE] = 1; /* @touch */
		CHECK(!madvise(memory, BATCH * PAGE, MADV_DONTNEED));
	}
	CHECK(!munmap(memory, BATCH * PAGE));
}

#define TWICE(code) code code
#define TIMES_32(code) TWICE(TWICE(TWICE(TWICE(TWICE(code)))))

/* Each round is one long block, so that probes take only a part of its time. */
KEEP void divide(long rounds)
{
	volatile unsigned long divisor = 3;
	unsigned long value = 0;
	REPEAT(rounds)
	{
		TIMES_32(TIMES_32(value = ~value / divisor;)) /* @divide */
	}
	sink = (long)value;
}

KEEP void scramble(long rounds)
{
	REPEAT(rounds)
	memfrob(text, TEXT_SIZE); /* @scramble */
	sink++;
}

/* The callers take turns, so that a busy neighbour slows both alike. */
#define CALLER(name, units)                                                                        \
	KEEP void name(void (*work)(long), long unit)                                              \
	{                                                                                          \
		work((units)*unit);                                                                \
		sink++;                                                                            \
	}
CALLER(light, 1)
CALLER(heavy, 3)

KEEP void take_turns(void (*work)(long), long unit, long turns)
{
	REPEAT(turns)
	{
		light(work, unit);
		heavy(work, unit);
	}
}

KEEP void *in_thread(void *unused)
{
	touch(6000);
	return unused;
}

KEEP void in_child(void)
{
	touch(4000);
	_exit(0);
}

KEEP void start_family(char *program)
{
	pthread_t threads[2];
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_create(&threads[i], NULL, in_thread, NULL));
	for (int i = 0; i < 2; i++)
		CHECK(!pthread_join(threads[i], NULL));
	if (!fork())
		in_child();
	if (!fork())
		execl(program, program, "faults", NULL);
	while (wait(NULL) > 0)
		;
}

KEEP void outside(void)
{
	touch(BATCH);
	sink++;
}

KEEP void inside(void)
{
	touch(BATCH);
	sink++;
}

KEEP void phase(void)
{
	outside();
	COVTRACE_START();
	inside();
	COVTRACE_STOP();
	outside();
}

LEAF(tiny)

/* At -O2 it ends in a jump into the C library, and returns to qsort unseen. */
KEEP int compare(const void *a, const void *b)
{
	return memcmp(a, b, 1);
}

KEEP void sort(void)
{
	static char records[64][TEXT_SIZE / 2];
	REPEAT(150)
	{
		for (int i = 0; i < 64; i++)
			records[i][0] = (char)(i * 37 % 64);
		qsort(records, 64, sizeof(records[0]), compare);
	}
}

int main(int argc, char **argv)
{
	if (SCENARIO("divide"))
		take_turns(divide, 200, 60);
	if (SCENARIO("scramble"))
		take_turns(scramble, 40, 40);
	if (SCENARIO("faults"))
		take_turns(touch, 5000, 1);
	if (SCENARIO("family"))
		start_family(argv[0]);
	if (SCENARIO("regions"))
		REPEAT(50)
	phase();
	if (SCENARIO("tiny"))
		REPEAT(atol(argv[2]))
	tiny();
	if (SCENARIO("sort"))
		sort();
	if (SCENARIO("flood")) {
		CHECK(write(1, "ready\n", 6) == 6 && getchar() == '\n');
		touch(60000);
		CHECK(write(1, "done\n", 5) == 5);
	}
	return 0;
}
