#include "tracee/space.h"

#include "base/search.h"
#include "linux/procfs.h"
#include "tracee/batch.h"
#include "tracee/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct space *space_new(struct tracer *tracer, int pid)
{
	struct space *space = xcalloc(1, sizeof(*space));
	space->id = ++tracer->tasks.space_count;
	space->users = 1;
	space->maps = -1;
	space->observed = &tracer->observed;
	space->memory = procfs_open(pid, "mem", O_RDWR);
	return space;
}

static bool space_has_frames(const struct tracer *tracer, const struct space *space)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id) && !space->has_frames; i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		if (task->process->space == space && thread_state_of(tracer, task) &&
		    thread_state_of(tracer, task)->has_frames)
			return true;
	}
	return space->has_frames;
}

/* The child knows of no closed copy, since another thread may have left that after the fork. */
struct space *space_fork(struct tracer *tracer, const struct task *parent, int child)
{
	const struct space *original = parent->process->space;
	struct space *space = space_new(tracer, child);
	FOR_EACH(mapping, original->mappings) {
		mapping->plan->file->mappings++;
		arrput(space->mappings, *mapping);
		arrlast(space->mappings).witnesses = NULL;
		arrappend(arrlast(space->mappings).witnesses, mapping->witnesses);
	}
	arrappend(space->extents, original->extents);
	for (size_t i = 0; i < hmlenu(original->untraced); i++)
		hmputs(space->untraced, original->untraced[i]);
	FOR_EACH(edit, original->edits)
		arrput(space->edits, *edit);
	space->ptrace_hook = original->ptrace_hook;
	arrappend(space->open_hooks, original->open_hooks);
	space->linker = original->linker;
	space->leak_checker = original->leak_checker;
	FOR_EACH(hooked, original->hooked)
		arrput(space->hooked, *hooked);
	FOR_EACH(area, original->areas)
		arrput(space->areas, *area);
	space->has_traced_code = original->has_traced_code;
	space->has_tight_stacks = original->has_tight_stacks;
	space->has_frames = space_has_frames(tracer, original);
	space->runtime = original->runtime;
	space->thread_states = original->thread_states;
	space->slot = original->slot;
	space->restorer = original->restorer;
	space->is_restorer_hooked = original->is_restorer_hooked;
	space->has_sought_sigaction = original->has_sought_sigaction;
	space->sigaction_call = original->sigaction_call;
	space->private_memory = original->private_memory;
	space->memory_habits = original->memory_habits;
	space->mapped = original->mapped;
	space->areas_end = original->areas_end;
	space->probed_linker = original->probed_linker;
	space->linker_probe = original->linker_probe;
	space->obstacle = original->obstacle ? xstrdup(original->obstacle) : NULL;
	if (space->has_frames)
		tracer->backend->ops->copy_frames(tracer->backend, original->id, space->id);
	return space;
}

int space_maps(const struct task *task)
{
	struct space *space = task->process->space;
	if (space->maps < 0)
		space->maps = procfs_open(task->tid, "maps", O_RDONLY);
	return space->maps;
}

static void add_extent(struct space *space, struct range range)
{
	size_t at = COUNT_BELOW(space->extents, start, range.start);
	arrins(space->extents, at,
	       ((struct extent){ range.start, range.end, arrlenu(space->mappings) }));
}

void space_add_mapping(struct space *space, struct mapping mapping)
{
	FOR_EACH(segment, mapping.plan->file->image->segments)
		if (segment->executable)
			add_extent(space,
				   (struct range){
					   (mapping.bias + segment->memory.start) & PAGE_MASK,
					   (mapping.bias + segment->memory.end + PAGE_SIZE - 1) &
						   PAGE_MASK });
	if (mapping.copy.end)
		add_extent(space, mapping.copy);
	mapping.plan->file->mappings++;
	arrput(space->mappings, mapping);
	space->mappings_added++;
}

static void release_mapping(struct tracer *tracer, struct mapping *mapping)
{
	arrfree(mapping->witnesses);
	file_note_unmapped(&tracer->files, mapping->plan->file);
}

void space_drop_mapping(struct tracer *tracer, struct space *space, size_t index)
{
	size_t kept = 0;
	FOR_EACH(extent, space->extents) {
		if (extent->mapping == index)
			continue;
		extent->mapping -= extent->mapping > index;
		space->extents[kept++] = *extent;
	}
	arrsetlen(space->extents, kept);
	release_mapping(tracer, &space->mappings[index]);
	arrdel(space->mappings, index);
	space->caseless_mappings = 0;
}

void space_release(struct tracer *tracer, struct space *space)
{
	if (--space->users)
		return;
	if (space->has_frames)
		tracer->backend->ops->free_frames(tracer->backend, space->id);
	auto_close(&space->memory);
	auto_close(&space->maps);
	FOR_EACH(mapping, space->mappings)
		release_mapping(tracer, mapping);
	arrfree(space->mappings);
	arrfree(space->extents);
	hmfree(space->untraced);
	arrfree(space->edits);
	arrfree(space->open_hooks);
	arrfree(space->hooked);
	arrfree(space->areas);
	arrfree(space->free_areas);
	free(space->obstacle);
	free(space);
}

bool space_read(const struct space *space, uint64_t address, void *data, size_t size)
{
	return batch_read(space->batch, address, data, size) ||
	       pread(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *data, size_t size)
{
	return !size || batch_write(space->batch, address, data, size) ||
	       pwrite(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

/*
 * The kernel writes 0 bytes once the memory has gone. Memory that never opened was reported then.
 */
void space_write_or_warn(const struct space *space, uint64_t address, const void *data, size_t size,
			 const char *what)
{
	if (batch_write(space->batch, address, data, size))
		return;
	ssize_t written = space->memory < 0 ? 0 : pwrite(space->memory, data, size, (off_t)address);
	if (written && written != (ssize_t)size)
		observations_warn(space->observed,
				  "cannot write %s into a process, so its counts or its behaviour "
				  "may be wrong: %s",
				  what, strerror(written < 0 ? errno : EFAULT));
}

uint64_t space_word(const struct space *space, uint64_t address)
{
	uint64_t word;
	return space_read(space, address, &word, sizeof(word)) ? word : 0;
}
