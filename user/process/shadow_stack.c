#include "process/shadow_stack.h"

#include "job/files.h"
#include "linux/procfs.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
	CONTROL_PROTECTION_FAULT = 10 /* SEGV_CPERR, which older headers lack. */
};

/* As in glibc.cpu.hwcaps=-AVX,SHSTK. */
static bool is_asked_for(int pid)
{
	AUTO(free) char *tunables = procfs_variable(pid, "GLIBC_TUNABLES");
	return tunables && (strstr(tunables, "=SHSTK") || strstr(tunables, ",SHSTK"));
}

bool shadow_stack_is_coming(int pid)
{
	if (!is_asked_for(pid) || !procfs_cpu_has("user_shstk"))
		return false;
	AUTO(close) int program = procfs_open(pid, "exe", O_RDONLY);
	return elf_summary_read(program, NULL).allows_shadow_stack;
}

bool shadow_stack_is_on(int tid)
{
	return procfs_status(tid).has_shadow_stack;
}

bool shadow_stack_has_faulted(const siginfo_t *info)
{
	return info->si_signo == SIGSEGV && info->si_code == CONTROL_PROTECTION_FAULT;
}
