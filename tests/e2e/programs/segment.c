/* Keeps data behind %gs, as wasm2c's sandboxes do, through signals, a thread and a library. */
#include "common.h"

#include <asm/prctl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

static long memory[512];

KEEP void count(int number)
{
	__asm__ volatile("incq %%gs:8" ::: "memory");
}

KEEP void do_nothing(int number)
{
}

KEEP void *work(void *unused)
{
	count(0);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	signal(SIGUSR1, count);
	signal(SIGUSR2, do_nothing);
	REPEAT(40) raise(SIGUSR2);
	CHECK(!syscall(SYS_arch_prctl, ARCH_SET_GS, memory));
	REPEAT(40) raise(SIGUSR1);
	CHECK(!pthread_create(&thread, NULL, work, NULL) && !pthread_join(thread, NULL));
	void (*function)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "function");
	function();
	signal(SIGUSR1, SIG_DFL);
	printf("%ld\n", memory[1]);
	return 0;
}
