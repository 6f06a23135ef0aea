#include "linux/features.h"

#include "backend/bpf/uprobes.h"
#include "linux/perf.h"

#include <asm/hwcap2.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int load_empty_program(void)
{
	const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_UPROBE_MULTI);
	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero, COUNT_OF(return_zero),
			     &options);
}

static int try_bpf(void)
{
	AUTO(close) int program = load_empty_program();
	return program < 0 ? errno : 0;
}

static int try_uprobe_multi(void)
{
	AUTO(close) int program = load_empty_program();
	return program >= 0 && links_check(program) ? 0 : errno;
}

static int try_thread_filter(void)
{
	AUTO(close) int program = load_empty_program();
	if (program < 0 || !links_check(program))
		return errno;
	return links_filter_covers_threads(program) ? 0 : EOPNOTSUPP;
}

static int try_kernel_types(void)
{
	return access("/sys/kernel/btf/vmlinux", R_OK) ? errno : 0;
}

/* Runs the attempt on a child that waits to be killed. */
static int try_on_child(int (*attempt)(int pid))
{
	int pid = fork();
	if (pid < 0)
		return errno;
	if (pid == 0) {
		alarm(10);
		pause();
		_exit(0);
	}
	int result = attempt(pid);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return result;
}

static int seize(int pid)
{
	return ptrace(PTRACE_SEIZE, pid, 0, 0) ? errno : 0;
}

static int borrow_descriptor(int pid)
{
	AUTO(close) int process = (int)syscall(SYS_pidfd_open, pid, 0);
	if (process < 0)
		return errno;
	AUTO(close) int copy = (int)syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0);
	return copy < 0 && errno != EBADF ? errno : 0;
}

static int try_ptrace(void)
{
	return try_on_child(seize);
}

static int try_passing_descriptors(void)
{
	return try_on_child(borrow_descriptor);
}

bool can_switch_gs(void)
{
	return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

static int try_gs(void)
{
	return can_switch_gs() ? 0 : EOPNOTSUPP;
}

#define NEEDS_LINUX "use Linux 6.6.35, 6.10 or later"
#define NEEDS_BPF "run as root, or with CAP_BPF and CAP_PERFMON"
#define NEEDS_PTRACE "in a container add CAP_SYS_PTRACE; otherwise see kernel.yama.ptrace_scope"
#define SLOW "nothing is promoted, so runs are far slower"

const struct feature features[] = {
	{ "BPF tracing programs", "use a kernel with CONFIG_BPF_EVENTS", NEEDS_BPF, NULL, try_bpf },
	{ "batched uprobes", NEEDS_LINUX, NEEDS_BPF, NULL, try_uprobe_multi },
	{ "uprobes for all threads of a process", NEEDS_LINUX, NEEDS_BPF, NULL, try_thread_filter },
	{ "the kernel's type information", "use a kernel with CONFIG_DEBUG_INFO_BTF",
	  "make /sys/kernel/btf readable", NULL, try_kernel_types },
	{ "ptrace", "use a kernel that has it", NEEDS_PTRACE,
	  "only the first program is counted, on uprobes", try_ptrace },
	{ "passing descriptors to a child", "use a kernel with pidfd_getfd", NEEDS_PTRACE, SLOW,
	  try_passing_descriptors },
	{ "the FSGSBASE instructions", "use a processor and a kernel that enable them", "", SLOW,
	  try_gs },
	{ "perf events", "use a kernel with CONFIG_PERF_EVENTS", PERF_PERMIT,
	  "no costs are measured", perf_try_clock },
};
const size_t feature_count = COUNT_OF(features);

bool feature_is_denied(int os_error)
{
	return os_error == EPERM || os_error == EACCES;
}

bool feature_is_undecided(int os_error)
{
	return os_error == ENOMEM || os_error == EMFILE || os_error == ENFILE || os_error == EAGAIN;
}

struct error *features_explain(struct error *error)
{
	for (const struct feature *feature = features; feature < features + feature_count;
	     feature++) {
		int result = feature->without ? 0 : feature->try();
		if (!result || feature_is_undecided(result))
			continue;
		error_free(error);
		if (feature_is_denied(result))
			return error_new("no permission to use %s; %s", feature->name,
					 feature->permit);
		return error_new("this kernel lacks %s; %s", feature->name, feature->remedy);
	}
	return error;
}
