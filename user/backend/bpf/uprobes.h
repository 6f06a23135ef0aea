/* Batches of uprobes. */
#pragma once

#include "base/array.h"

/* BPF_TRACE_UPROBE_MULTI, which older headers lack. */
#define ATTACH_UPROBE_MULTI 48

struct uprobe_batch {
	int program;
	int file;
	const uint64_t *offsets;
	const uint64_t *cookies; /* Without the process, which is added here. */
	size_t count;
	int pid; /* 0 only for a file that nobody else can map. */
};

/* Returns the attachment's descriptor, or -1 with errno set. */
int uprobes_attach(const struct uprobe_batch *batch);
/* Whether the kernel knows such batches at all; otherwise errno says why not. */
bool uprobes_can_batch(int program);
/* Whether the filter by process passes all its threads, and not the first alone. */
bool uprobes_filter_covers_threads(int program);

/* Detaching waits for the kernel for tens of milliseconds, so it happens on another thread. */
void uprobes_detach_later(int attachment);
/* The same for one that does no harm by outliving covtrace for a moment, which need not wait. */
void uprobes_abandon(int attachment);
void uprobes_wait_until_detached(void);
