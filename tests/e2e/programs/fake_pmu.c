/*
 * Preloaded into covtrace, it plays a hybrid CPU's two PMUs. A hardware event becomes the task's
 * clock on one CPU alone: P_CPU for cpu_core, which also takes events with no PMU id, or E_CPU for
 * cpu_atom. That one lacks branch misses, and samples cycles alone with precise_ip 2.
 * Each event that is opened on a task is appended to the file PMU_LOG.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>

enum {
	CPU_CORE = PERF_TYPE_RAW,
	CPU_ATOM = 10,
};

/* 0, or an errno. */
static int check(const struct perf_event_attr *attr, bool is_atom)
{
	unsigned event = (unsigned)attr->config;
	bool is_generic = attr->type == PERF_TYPE_HARDWARE;
	if (is_atom && is_generic && event == PERF_COUNT_HW_BRANCH_MISSES)
		return ENOENT;
	if (is_atom && attr->precise_ip > 1 && !(is_generic && event == PERF_COUNT_HW_CPU_CYCLES))
		return EINVAL;
	return 0;
}

static void write_log(const struct perf_event_attr *attr, bool is_atom)
{
	FILE *log = fopen(getenv("PMU_LOG"), "a");
	/* Without a wake-up for each, the kernel delivers precise samples late, in batches. */
	fprintf(log, "%s %#x precise=%d%s\n", is_atom ? "atom" : "core", (unsigned)attr->config,
		(int)attr->precise_ip,
		attr->precise_ip && attr->wakeup_events != 1 ? " batched" : "");
	fclose(log);
}

long syscall(long number, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	long a[6];
	va_list arguments;
	va_start(arguments, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(arguments, long);
	va_end(arguments);
	const struct perf_event_attr *asked = (void *)a[0];
	if (number != SYS_perf_event_open || asked->type == PERF_TYPE_SOFTWARE)
		return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);

	bool is_atom =
		asked->type == CPU_ATOM ||
		(asked->type != CPU_CORE && asked->config >> PERF_PMU_TYPE_SHIFT == CPU_ATOM);
	if ((errno = check(asked, is_atom)))
		return -1;
	if ((int)a[1])
		write_log(asked, is_atom);
	struct perf_event_attr clock = *asked;
	clock.type = PERF_TYPE_SOFTWARE;
	clock.config = PERF_COUNT_SW_TASK_CLOCK;
	clock.precise_ip = 0;
	return real(number, &clock, a[1], atol(getenv(is_atom ? "E_CPU" : "P_CPU")), a[3], a[4]);
}
