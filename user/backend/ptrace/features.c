/* What the ptrace backend needs of the kernel and the user, found by trying on a child. */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/machine.h"
#include "linux/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static int stop(int pid)
{
	bool has_stopped = task_seize(pid) && !ptrace(PTRACE_INTERRUPT, pid, 0, 0) &&
			   waitpid(pid, NULL, 0) == pid;
	return has_stopped ? 0 : errno;
}

static int write_code(int pid)
{
	int os_error = stop(pid);
	if (os_error)
		return os_error;
	AUTO(close) int memory = procfs_open(pid, "mem", O_RDWR);
	if (memory < 0)
		return errno;
	return pwrite(memory, &(uint8_t){ BREAKPOINT }, 1, (off_t)write_code) == 1 ? 0 : EPERM;
}

static int set_area(int pid)
{
	const struct task task = { .tid = pid };
	const uint64_t area = ARENA_ADDRESS;
	struct registers regs;
	int os_error = stop(pid);
	if (os_error || !task_registers(&task, &regs))
		return os_error ?: errno;
	registers_set_area(&regs, area);
	bool is_kept = task_set_registers(&task, &regs) && task_registers(&task, &regs) &&
		       registers_area(&regs) == area;
	return is_kept && machine_has_area_register() ? 0 : EOPNOTSUPP;
}

static int try_writing_code(void)
{
	return feature_try_on_child(write_code);
}

static int try_area_register(void)
{
	return feature_try_on_child(set_area);
}

#define NEEDS_FORCED_WRITES "boot Linux with proc_mem.force_override=ptrace"

const struct feature ptrace_features[] = {
	{ "ptrace", "use a kernel that has it, and a seccomp profile that allows it", NEEDS_PTRACE,
	  NULL, feature_try_ptrace },
	{ "writes to a child's code", NEEDS_FORCED_WRITES, NEEDS_FORCED_WRITES, NULL,
	  try_writing_code },
	{ "the " AREA_REGISTER_NAME " register and " AREA_REGISTER_FEATURE,
	  "use Linux 5.9 or later, and no sandbox such as gVisor", NEEDS_PTRACE, NULL,
	  try_area_register },
	{ "perf events", "use a kernel with CONFIG_PERF_EVENTS", PERF_PERMIT_USER,
	  "timers sample the clock, and nothing else is sampled", perf_try_user_clock },
	{ 0 },
};
