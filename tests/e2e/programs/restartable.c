/* Threads add to a counter for each CPU in a restartable sequence, as tcmalloc does. */
#define _GNU_SOURCE
#include "common.h"

#include <pthread.h>
#include <sys/rseq.h>

enum {
	THREADS = 4,
	CPUS = 4096,
};

static long counters[CPUS];
static long rounds;

/* The multiplications leave the kernel time to interrupt it. */
KEEP int add(struct rseq *area, int cpu)
{
	asm goto(".pushsection __rseq_cs, \"aw\"; .balign 32\n"
		 "3: .quad 0, 1f, 2f - 1f, 4f; .popsection\n"
		 "lea 3b(%%rip), %%rax; mov %%rax, 8(%[area])\n"
		 "1: cmp %[cpu], 4(%[area]); jne 4f; mov %[counter], %%rdx\n"
		 ".rept 400; imul $1, %%rdx, %%rdx; .endr\n"
		 "inc %%rdx; mov %%rdx, %[counter]\n"
		 "2: jmp 5f; ud1 0x53053053(%%rip), %%edi; 4: jmp %l[aborted]; 5:"
		 :
		 : [area] "r"(area), [cpu] "r"(cpu), [counter] "m"(counters[cpu])
		 : "rax", "rdx", "memory", "cc"
		 : aborted);
	return 1;
aborted:
	return 0;
}

KEEP void *work(void *unused)
{
	struct rseq *area = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	for (long done = 0; done < rounds;)
		done += add(area, *(volatile unsigned int *)&area->cpu_id_start);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	long sum = 0;

	if (!__rseq_size)
		return puts("no rseq") < 0;
	rounds = atol(argv[1]);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int i = 0; i < CPUS; i++)
		sum += counters[i];
	printf("%ld\n", sum);
	return 0;
}
