#include "backend/bpf/uprobes.h"

#include "base/collector.h"
#include "shared/bpf.h"

#include <errno.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	MAX_CLOSERS = 64,
	CLOSER_STACK = 1 << 17
};

/* The part of union bpf_attr that older headers lack. */
struct uprobe_multi_attr {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t reference_counters;
	uint64_t cookies;
	uint32_t count;
	uint32_t uprobe_flags;
	uint32_t pid;
	uint32_t padding;
};

static int create_at(const char *path, const struct uprobe_batch *batch)
{
	AUTO(free) uint64_t *cookies = xcalloc(batch->count, sizeof(*cookies));
	for (size_t i = 0; i < batch->count; i++)
		cookies[i] = batch->cookies[i] | (uint64_t)batch->pid << COOKIE_PROCESS_SHIFT;
	struct uprobe_multi_attr attr = {
		.program = batch->program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)batch->offsets,
		.cookies = (uintptr_t)cookies,
		.count = batch->count,
		.pid = batch->pid,
	};
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
}

int uprobes_attach(const struct uprobe_batch *batch)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", batch->file);
	return create_at(path, batch);
}

static int error_for_folder(int program, int pid)
{
	const uint64_t zero = 0;
	struct uprobe_batch batch = { program, -1, &zero, &zero, 1, pid };
	return create_at("/", &batch) < 0 ? errno : 0;
}

/* Only a kernel that knows the kind gets as far as objecting to the folder. */
bool uprobes_can_batch(int program)
{
	return error_for_folder(program, 0) == EBADF;
}

/* The change that mended the filter also made the kernel refuse a negative id before all else. */
bool uprobes_filter_covers_threads(int program)
{
	return error_for_folder(program, -1) == EINVAL;
}

static struct {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t running;
} closers = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };

static void note_closed(void)
{
	pthread_mutex_lock(&closers.lock);
	closers.running--;
	pthread_cond_broadcast(&closers.changed);
	pthread_mutex_unlock(&closers.lock);
}

static void *close_attachment(void *attachment)
{
	close((int)(intptr_t)attachment);
	note_closed();
	return NULL;
}

static void *abandon_attachment(void *attachment)
{
	collector_take((int)(intptr_t)attachment);
	note_closed();
	return NULL;
}

static void wait_for_at_most(size_t running, size_t then_add)
{
	pthread_mutex_lock(&closers.lock);
	while (closers.running > running)
		pthread_cond_wait(&closers.changed, &closers.lock);
	closers.running += then_add;
	pthread_mutex_unlock(&closers.lock);
}

static void start_closer(void *(*closer)(void *), int attachment)
{
	pthread_t thread;
	pthread_attr_t attributes;
	void *argument = (void *)(intptr_t)attachment;
	wait_for_at_most(MAX_CLOSERS - 1, 1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK);
	if (pthread_create(&thread, &attributes, closer, argument))
		closer(argument);
	pthread_attr_destroy(&attributes);
}

void uprobes_detach_later(int attachment)
{
	start_closer(close_attachment, attachment);
}

void uprobes_abandon(int attachment)
{
	start_closer(abandon_attachment, attachment);
}

void uprobes_wait_until_detached(void)
{
	wait_for_at_most(0, 0);
}
