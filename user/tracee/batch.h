/*
 * Each access to a process's memory is a system call. A batch reads a few short ranges with one,
 * serves space_read and space_write within them, and writes what has changed with one more.
 * Nothing else may change those ranges meanwhile.
 */
#pragma once

#include "tracee/space.h"

#include <sys/uio.h>

enum {
	BATCH_RANGES = 3,
	BATCH_RANGE_SIZE = 768,
	BATCH_WRITES = 8,
};

struct batch {
	struct space *space;
	int tid;
	size_t range_count;
	size_t write_count;
	struct range ranges[BATCH_RANGES];
	uint8_t bytes[BATCH_RANGES][BATCH_RANGE_SIZE];
	struct iovec written[BATCH_WRITES];
	struct iovec destinations[BATCH_WRITES];
};

static inline struct range range_from(uint64_t start, uint64_t size)
{
	return (struct range){ start, start + size };
}

/* The ranges must not overlap. Whatever cannot be read, and all that follows it, is left out. */
void batch_begin(struct batch *batch, const struct task *task, const struct range *ranges,
		 size_t count);
void batch_end(struct batch *batch);

/* Each is false if it has to be done directly. The batch may be NULL. */
bool batch_read(struct batch *batch, uint64_t address, void *data, size_t size);
bool batch_write(struct batch *batch, uint64_t address, const void *data, size_t size);
