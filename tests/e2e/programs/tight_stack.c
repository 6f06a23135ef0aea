/* As Poly/ML does it: assembly runs on a stack of the program's making, with little room. */
#include <stdio.h>
#include <sys/mman.h>

enum {
	PAGE = 4096,
	ROOM = 192,
};

long run_on(char *top, long number);

int main(void)
{
	char *guard = mmap(NULL, 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	mprotect(guard + PAGE, PAGE, PROT_READ | PROT_WRITE);
	for (long number = 0; number < 4; number++)
		printf("%ld\n", run_on(guard + PAGE + ROOM, number));
	return 0;
}
