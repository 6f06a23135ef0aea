#include "tracee/batch.h"

#include "tracee/task.h"

#include <string.h>
#include <sys/param.h>

void batch_begin(struct batch *batch, const struct task *task, const struct range *ranges,
		 size_t count)
{
	struct iovec ours[BATCH_RANGES], theirs[BATCH_RANGES];
	for (size_t i = 0; i < count; i++) {
		size_t size = MIN(ranges[i].end - ranges[i].start, BATCH_RANGE_SIZE);
		ours[i] = (struct iovec){ batch->bytes[i], size };
		theirs[i] = (struct iovec){ remote(ranges[i].start), size };
	}
	batch->space = task->process->space;
	batch->tid = task->tid;
	batch->range_count = batch->write_count = 0;
	batch->space->batch = batch;
	ssize_t left = process_vm_readv(task->tid, ours, count, theirs, count, 0);
	for (size_t i = 0; i < count && left > 0; left -= (ssize_t)ours[i++].iov_len) {
		uint64_t size = MIN((size_t)left, ours[i].iov_len);
		batch->ranges[batch->range_count++] =
			(struct range){ ranges[i].start, ranges[i].start + size };
	}
}

/* Also lets go of the ranges. */
static void flush(struct batch *batch)
{
	size_t count = batch->write_count, total = 0;
	batch->range_count = batch->write_count = 0;
	for (size_t i = 0; i < count; i++)
		total += batch->written[i].iov_len;
	if (!count || process_vm_writev(batch->tid, batch->written, count, batch->destinations,
					count, 0) == (ssize_t)total)
		return;
	for (size_t i = 0; i < count; i++)
		space_write_or_warn(batch->space, (uintptr_t)batch->destinations[i].iov_base,
				    batch->written[i].iov_base, batch->written[i].iov_len,
				    "a thread's state");
}

void batch_end(struct batch *batch)
{
	flush(batch);
	batch->space->batch = NULL;
}

/* NULL unless one range has all of it. If one has a part, the batch is over. */
static uint8_t *find(struct batch *batch, uint64_t address, size_t size)
{
	for (size_t i = 0; batch && i < batch->range_count; i++) {
		struct range range = batch->ranges[i];
		if (range_holds(range, address) && size <= range.end - address)
			return &batch->bytes[i][address - range.start];
		if (address < range.end && address + size > range.start)
			flush(batch);
	}
	return NULL;
}

bool batch_read(struct batch *batch, uint64_t address, void *data, size_t size)
{
	const uint8_t *bytes = find(batch, address, size);
	if (bytes)
		memcpy(data, bytes, size);
	return bytes;
}

bool batch_write(struct batch *batch, uint64_t address, const void *data, size_t size)
{
	if (batch && batch->write_count == BATCH_WRITES)
		flush(batch);
	uint8_t *bytes = find(batch, address, size);
	if (!bytes || !memcmp(bytes, data, size))
		return bytes;
	batch->written[batch->write_count] = (struct iovec){ memcpy(bytes, data, size), size };
	batch->destinations[batch->write_count++] = (struct iovec){ remote(address), size };
	return true;
}
