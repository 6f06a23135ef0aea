/* Prepares SIGTRAP in some way, runs code and opens a library, and shows what has become of it. */
#include "common.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>

#ifdef MAY_FILTER
#include <sys/prctl.h>
#endif

static volatile int caught;

LEAF(leaf)

KEEP void on_trap(int signal)
{
	leaf();
	caught++;
}

KEEP void work(void)
{
	void *library = dlopen("libm.so.6", RTLD_NOW);
	CHECK(library && !dlclose(library));
	leaf();
}

KEEP void show(void)
{
	struct sigaction action;
	sigset_t mask;
	sigaction(SIGTRAP, NULL, &action);
	sigprocmask(SIG_SETMASK, NULL, &mask);
	const char *handling = action.sa_handler == on_trap   ? "handled"
			       : action.sa_handler == SIG_IGN ? "ignored"
							      : "default";
	dprintf(STDOUT_FILENO, "%s, %s, %d caught, flags %x, mask %lx\n", handling,
		sigismember(&mask, SIGTRAP) ? "blocked" : "open", caught, action.sa_flags,
		*(unsigned long *)&mask);
}

/* Each letter of the argument is a step. */
int main(int argc, char **argv)
{
	sigset_t one, all, none;
	sigemptyset(&none);
	sigfillset(&all);
	one = none;
	sigaddset(&one, SIGTRAP);
#ifdef MAY_FILTER
	prctl(PR_GET_SECCOMP);
#endif
	for (const char *step = argv[1]; *step; step++) {
		if (*step == 'h' || *step == 'i')
			signal(SIGTRAP, *step == 'h' ? on_trap : SIG_IGN);
		if (*step == 'b' || *step == 'a' || *step == 'u')
			sigprocmask(SIG_SETMASK,
				    *step == 'b'   ? &one
				    : *step == 'a' ? &all
						   : &none,
				    NULL);
		if (*step == 'r')
			raise(SIGTRAP);
		if (*step == '3')
			__asm__ volatile("int3");
		if (*step == 'w')
			work();
		if (*step == 'f' && fork())
			return wait(NULL) < 0;
	}
	show();
	return 0;
}
