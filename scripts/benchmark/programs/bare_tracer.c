/* Runs a command under ptrace, and does nothing but pass its signals on. */
#include <signal.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int status, child = argc > 1 ? fork() : -1;
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		return execv(argv[1], argv + 1);
	}
	while (waitpid(child, &status, 0) == child && WIFSTOPPED(status))
		ptrace(PTRACE_CONT, child, 0,
		       (intptr_t)(WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status)));
	return child < 0 || status;
}
