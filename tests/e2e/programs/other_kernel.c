/* Preloaded into covtrace, it gives the answers of the kernel that the variable KERNEL names. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The attributes of a link of uprobes. */
struct uprobes {
	uint32_t program, target, attach_type, flags;
	const char *path;
	const uint64_t *offsets, *reference_counters, *cookies;
	uint32_t count, uprobe_flags;
	int32_t pid;
};

static bool is(const char *kernel)
{
	return !strcmp(getenv("KERNEL"), kernel);
}

static bool is_same_file(const char *one, const char *other)
{
	struct stat first, second;
	return !stat(one, &first) && !stat(other, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static void change_link(struct uprobes *link)
{
	/* Such a kernel looks at the process last, whatever its id. */
	if (is("loses_threads") && link->pid < 0)
		link->pid = INT32_MAX;
	/* Only on a file that belongs to the test. */
	if (is("passes_other_processes") && link->pid > 0 &&
	    is_same_file(link->path, getenv("UNFILTERED")))
		link->pid = 0;
}

/* 0, or an errno. */
static int refusal(long number, long command, const union bpf_attr *attr)
{
	if (number == SYS_perf_event_open)
		return is("paranoid") ? EACCES : is("out_of_files") ? ENFILE : 0;
	if (number != SYS_bpf)
		return 0;
	if (is("out_of_memory") && command == BPF_MAP_CREATE && attr->max_entries > 1 << 20)
		return ENOMEM;
	return is("out_of_files") ? ENFILE : 0;
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long words[6];
	va_list arguments;
	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(arguments, long);
	va_end(arguments);

	int error = refusal(number, words[0], (void *)words[1]);
	if (error) {
		errno = error;
		return -1;
	}
	if (number == SYS_bpf && words[0] == BPF_LINK_CREATE)
		change_link((void *)words[1]);
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
