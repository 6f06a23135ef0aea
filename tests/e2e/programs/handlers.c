/* An interpreter whose handlers chain by tail calls: handlers SCENARIO CODE ROUNDS */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))
#define NEXT return handlers[*code - 'a'](code + 1, value)

typedef long handler(const char *code, long value);
extern handler *handlers[];

static const char *program;
static volatile long ticks, sink;

KEEP static long add(const char *code, long value)
{
	value += 3;
	NEXT;
}

KEEP static long blend(const char *code, long value)
{
	value ^= value >> 2;
	NEXT;
}

/* It has two sites, if the compiler keeps them apart. */
KEEP static long choose(const char *code, long value)
{
	if (*code == 'a')
		return handlers[0](code + 1, value + 1);
	sink = value;
	NEXT;
}

/* Its locals lie in the red zone. */
KEEP static long dawdle(const char *code, long value)
{
	volatile long words[8];
	words[value & 7] = value;
	value += words[value & 7] & 1;
	NEXT;
}

KEEP static long end(const char *code, long value)
{
	return value + *code;
}

/* f leaves the program's file, and g crashes. */
handler *handlers[] = { add, blend, choose, dawdle, end, (handler *)strlen, NULL };

KEEP static long run(const char *code, long value)
{
	sink = handlers[*code - 'a'](code + 1, value);
	return sink;
}

static void tick(int signal)
{
	run(program, signal);
	ticks++;
}

int main(int argc, char **argv)
{
	long value = 0, rounds = atol(argv[3]);
	program = argv[2];
	signal(SIGALRM, tick);
	if (!strcmp(argv[1], "timer"))
		setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (long round = 0; round < rounds; round++)
		value = run(program, value) & 0xffff;
	signal(SIGALRM, SIG_IGN);
	printf("%ld %ld\n", rounds + ticks, value);
	fflush(stdout);
	if (!strcmp(argv[1], "again"))
		execl(argv[0], argv[0], "plain", argv[2], argv[3], NULL);
	if (!strcmp(argv[1], "then"))
		run(argv[argc - 1], value);
	return 0;
}
