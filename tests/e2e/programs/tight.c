/* Tight loops that step by 1, 4 and 16 bytes, each of which runs into an unreadable page. */
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

struct wide {
	long value, unused;
};

static sigjmp_buf back;

__attribute__((noinline)) long sum_bytes(const volatile char *at, long count)
{
	long sum = 0;
	for (long i = 0; i < count; i++)
		sum += at[i]; /* @byte */
	return sum;
}

__attribute__((noinline)) long sum_words(const volatile int *at, const int *end)
{
	long sum = 0;
	while (at != end)
		sum += *at++; /* @word */
	return sum;
}

__attribute__((noinline)) long sum_wide(const volatile struct wide *at, const struct wide *end)
{
	long sum = 0;
	while (at != end)
		sum += at++->value; /* @wide */
	return sum;
}

static void leave(int signal)
{
	siglongjmp(back, signal);
}

int main(void)
{
	char *page = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *edge = page + 4096;
	mprotect(edge, 4096, PROT_NONE);
	signal(SIGSEGV, leave);
	for (volatile int beyond = 0; beyond < 2; beyond++) {
		if (!sigsetjmp(back, 1))
			sum_bytes(edge - 101, 101 + 9 * beyond);
		if (!sigsetjmp(back, 1))
			sum_words((int *)edge - 102, (int *)edge + 9 * beyond);
		if (!sigsetjmp(back, 1))
			sum_wide((struct wide *)edge - 103, (struct wide *)edge + 9 * beyond);
	}
}
