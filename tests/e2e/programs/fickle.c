/* A signal is handled many times, and then its action changes. An untraced `each` calls back. */
#include "common.h"

#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>

void each(void (*function)(void));

LEAF(leaf)

KEEP void handle(int number)
{
	sink += number;
}

KEEP void *ignore(void *unused)
{
	signal(SIGURG, SIG_IGN);
	return unused;
}

KEEP void ignore_by_hand(void)
{
	long action[4] = { (long)SIG_IGN }, result = SYS_rt_sigaction;
	register long mask_size __asm__("r10") = 8;
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SIGURG), "S"(action), "d"(0), "r"(mask_size)
			 : "rcx", "r11", "memory");
}

int main(int argc, char **argv)
{
	pthread_t thread;
	signal(SIGURG, handle);
	REPEAT(100) each(leaf);
	if (SCENARIO("ignore"))
		ignore(NULL);
	if (SCENARIO("by_hand"))
		ignore_by_hand();
	if (SCENARIO("thread"))
		CHECK(!pthread_create(&thread, NULL, ignore, NULL) && !pthread_join(thread, NULL));
	if (SCENARIO("reset"))
		sigaction(SIGURG,
			  &(struct sigaction){ .sa_handler = handle, .sa_flags = SA_RESETHAND },
			  NULL);
	REPEAT(10) each(leaf);
	return 0;
}
