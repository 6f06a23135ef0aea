/* Batches of uprobes. */
#pragma once

#include "base/array.h"

/* BPF_TRACE_UPROBE_MULTI, which older headers lack. */
#define ATTACH_UPROBE_MULTI 48

struct link_request {
	int program;
	int file;
	const uint64_t *offsets;
	const uint64_t *cookies; /* Without the process, which is added here. */
	size_t count;
	int pid; /* 0 only for a file that nobody else can map. */
};

/* Returns the link's descriptor, or -1 with errno set. */
int link_create(const struct link_request *request);
/* Whether the kernel knows this kind of link at all; otherwise errno says why not. */
bool links_check(int program);
/* Whether the filter by process passes all its threads, and not the first alone. */
bool links_filter_covers_threads(int program);

/* Closing a link waits for the kernel for tens of milliseconds, so it happens on another thread. */
void link_close_later(int link);
void links_wait_until_closed(void);
