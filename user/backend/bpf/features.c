/* What the BPF backend needs of the kernel and the user, found by trying. */
#include "arch/x86_64/machine.h"
#include "backend/bpf/internal.h"
#include "backend/bpf/kernel_types.h"
#include "backend/bpf/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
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
	return program >= 0 && uprobes_can_batch(program) ? 0 : errno;
}

static int try_thread_filter(void)
{
	AUTO(close) int program = load_empty_program();
	if (program < 0 || !uprobes_can_batch(program))
		return errno;
	return uprobes_filter_covers_threads(program) ? 0 : EOPNOTSUPP;
}

static int try_kernel_types(void)
{
	return access(KERNEL_TYPES_PATH, R_OK) ? errno : 0;
}

static int try_area_register(void)
{
	return machine_has_area_register() ? 0 : EOPNOTSUPP;
}

#define NEEDS_LINUX "use Linux 6.6.35, 6.10 or later"

const struct feature needed_features[] = {
	{ "BPF tracing programs", "use a kernel with CONFIG_BPF_EVENTS", NEEDS_BPF, NULL, try_bpf },
	{ "batched uprobes", NEEDS_LINUX, NEEDS_BPF, NULL, try_uprobe_multi },
	{ "uprobes for all threads of a process", NEEDS_LINUX, NEEDS_BPF, NULL, try_thread_filter },
	{ "the kernel's type information", "use a kernel with CONFIG_DEBUG_INFO_BTF",
	  "make /sys/kernel/btf readable", NULL, try_kernel_types },
	{ "ptrace", "use a kernel that has it", NEEDS_PTRACE,
	  "only the first program is counted, on uprobes", feature_try_ptrace },
	{ "the " AREA_REGISTER_FEATURE " instructions",
	  "use a processor and a kernel that enable them", "",
	  "nothing is promoted, so runs are far slower", try_area_register },
	{ "perf events", "use a kernel with CONFIG_PERF_EVENTS", PERF_PERMIT,
	  "no costs are measured", perf_try_clock },
	{ 0 },
};
