/* Prints the part of its inheritance that its first argument names. */
#include "common.h"

#include <dirent.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static void print_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");

	for (struct dirent *entry; (entry = readdir(folder));)
		puts(entry->d_name);
}

static void print_limits(void)
{
	struct rlimit limit;

	for (int resource = 0; getrlimit(resource, &limit) == 0; resource++)
		printf("%d: %ld %ld\n", resource, (long)limit.rlim_cur, (long)limit.rlim_max);
}

static void print_signals(void)
{
	struct sigaction action;
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	for (int number = 1; number < NSIG; number++) {
		if (sigismember(&blocked, number) == 1)
			printf("blocked %d\n", number);
		if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL)
			printf("ignored %d\n", number);
	}
}

static void print_settings(void)
{
	printf("umask %o\n", umask(0));
	printf("personality %x\n", personality(0xffffffff));
	printf("no_new_privs %d\n", prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0));
	printf("seccomp %d\n", prctl(PR_GET_SECCOMP));
}

int main(int argc, char **argv)
{
	if (SCENARIO("arguments"))
		for (int i = 2; i < argc; i++)
			printf("[%s]\n", argv[i]);
	if (SCENARIO("environment"))
		for (char **variable = environ; *variable; variable++)
			puts(*variable);
	if (SCENARIO("streams"))
		for (int byte; (byte = getchar()) != EOF;) {
			putchar(byte);
			fputc(byte, stderr);
		}
	if (SCENARIO("descriptors"))
		print_descriptors();
	if (SCENARIO("limits"))
		print_limits();
	if (SCENARIO("signals"))
		print_signals();
	if (SCENARIO("settings"))
		print_settings();
	return 0;
}
