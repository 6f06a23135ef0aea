/* Prints the nanoseconds that a uprobe on a nop takes when its BPF program does nothing. */
#include <err.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	UPROBE_MULTI = 48, /* The attach type, which headers before Linux 6.6 lack. */
	INT3 = 0xcc,
	HITS = 1000000,
};

/* The attributes of BPF_LINK_CREATE for that type. */
struct link_request {
	uint32_t program, target, attach_type, flags;
	uint64_t path, offsets, semaphores, cookies;
	uint32_t count, uprobe_flags, pid, padding;
};

extern const unsigned char __executable_start[], probed_nop[];

static int load_empty_program(void)
{
	static const struct bpf_insn code[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr request;

	request.prog_type = BPF_PROG_TYPE_KPROBE;
	request.expected_attach_type = UPROBE_MULTI;
	request.insns = (uintptr_t)code;
	request.insn_cnt = sizeof(code) / sizeof(code[0]);
	request.license = (uintptr_t) "Dual MIT/GPL";
	int program = syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
	if (program < 0)
		err(1, "loading the BPF program");
	return program;
}

static void attach_to_self(int program)
{
	uint64_t file_offset = (uintptr_t)probed_nop - (uintptr_t)__executable_start;
	struct link_request request = {
		.program = program,
		.attach_type = UPROBE_MULTI,
		.path = (uintptr_t) "/proc/self/exe",
		.offsets = (uintptr_t)&file_offset,
		.count = 1,
		.pid = getpid(),
	};

	if (syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request)) < 0)
		err(1, "attaching the uprobe");
	if (*(const volatile unsigned char *)probed_nop != INT3)
		errx(1, "the uprobe did not land on the nop");
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void)
{
	long hits = HITS;

	attach_to_self(load_empty_program());
	double start = now();
	__asm__ volatile("probed_nop: nop; dec %0; jnz probed_nop" : "+r"(hits));
	printf("%.1f\n", (now() - start) / HITS);
	return 0;
}
