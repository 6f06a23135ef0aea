#include "inject/witnesses.h"

#include "arch/x86_64/machine.h"
#include "inject/mappings.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/uio.h>

void witnesses_add(struct mapping *mapping, uint64_t address, const uint8_t *text,
		   const uint8_t *original, size_t size)
{
	for (size_t at = 0; at < size; at++) {
		/* With --once, a probe may go. */
		if (text[at] == original[at] || text[at] == BREAKPOINT)
			continue;
		arrput(mapping->witnesses, ((struct witness){ address + at, original[at] }));
		at = ((address + at) | ~PAGE_MASK) - address;
	}
}

void witnesses_replace(struct mapping *mapping, uint64_t address, const uint8_t *text, size_t size)
{
	const uint8_t *original =
		image_bytes(mapping->plan->file->image, address - mapping->bias, size);
	for (size_t i = arrlenu(mapping->witnesses); original && i-- > 0;) {
		uint64_t offset = mapping->witnesses[i].address - address;
		if (offset < size && text[offset] == original[offset]) {
			arrdelswap(mapping->witnesses, i);
			witnesses_add(mapping, address, text, original, size);
		}
	}
}

/* The caller frees the array. */
static struct witness *witnesses_of_probes(const struct mapping *mapping)
{
	struct plan *plan = mapping->plan;
	struct witness *witnesses = NULL;
	FOR_EACH(vaddr, plan->probes.vaddrs) {
		uint64_t address = mapping->bias + *vaddr;
		if ((witnesses && !((arrlast(witnesses).address ^ address) & PAGE_MASK)) ||
		    hmgeti(plan->removed_probes, *vaddr) >= 0)
			continue;
		const uint8_t *original = image_bytes(plan->file->image, *vaddr, 1);
		if (original && *original != BREAKPOINT)
			arrput(witnesses, ((struct witness){ address, *original }));
	}
	return witnesses;
}

/* Memory that cannot be read proves nothing. */
static bool is_any_undone(int tid, const struct witness *witnesses)
{
	for (size_t first = 0; first < arrlenu(witnesses); first += IOV_MAX) {
		size_t count = MIN(arrlenu(witnesses) - first, IOV_MAX);
		struct iovec places[IOV_MAX];
		uint8_t bytes[IOV_MAX];
		for (size_t i = 0; i < count; i++)
			places[i] = (struct iovec){ remote(witnesses[first + i].address), 1 };
		ssize_t read =
			process_vm_readv(tid, &(struct iovec){ bytes, count }, 1, places, count, 0);
		for (ssize_t i = 0; i < read; i++)
			if (bytes[i] == witnesses[first + i].original)
				return true;
	}
	return false;
}

static void lose_file(struct tracer *tracer, const struct plan *plan, bool promoted_too)
{
	for (uint32_t index = 0; index < plan->function_count; index++)
		if (promoted_too || !plan_promotes(plan, index))
			tracer->backend->ops->lose_function(
				tracer->backend, plan->request.first_function_id + index);
	tracer_warn(tracer,
		    "a program put back the original code of %s, as madvise or mmap can, so counts "
		    "were lost",
		    plan->file->image->path);
}

static bool lacks_probes(int tid, const struct mapping *mapping)
{
	AUTO(arrfree) struct witness *witnesses = witnesses_of_probes(mapping);
	return is_any_undone(tid, witnesses);
}

bool witnesses_are_missing(int tid, const struct mapping *mapping)
{
	return is_any_undone(tid, mapping->witnesses) ||
	       (mapping->has_breakpoints && lacks_probes(tid, mapping));
}

void witnesses_check(struct tracer *tracer, const struct task *task)
{
	if (task->process->is_detaching)
		return;
	FOR_EACH(mapping, task->process->space->mappings) {
		if (mapping->plan->file->is_incomplete)
			continue;
		bool has_lost_patches = is_any_undone(task->tid, mapping->witnesses);
		if (has_lost_patches ||
		    (!mapping->has_lost_probes && lacks_probes(task->tid, mapping)))
			lose_file(tracer, mapping->plan, has_lost_patches);
	}
}

void witnesses_check_writes(struct tracer *tracer, const struct task *task)
{
	const struct space *space = task->process->space;
	if (!space->memory_habits.may_rewrite || !space->private_memory)
		return;
	AUTO(procfs_mappings_free)
	struct code_mapping *written = procfs_written_mappings(task->tid);
	FOR_EACH(code, written) {
		const struct mapping *mapping = mapping_at(space, code->start);
		if (mapping && mapping->witnesses && mapping->inode == code->inode)
			tracer_warn(tracer,
				    "the code of %s was made writable, but its copies ignore "
				    "changes such as a test's stubs; leave replaced functions out "
				    "with --skip-function",
				    mapping->plan->file->image->path);
	}
}
