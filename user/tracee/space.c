#include "tracee/space.h"

#include "linux/procfs.h"

#include <fcntl.h>

struct space *space_new(struct tracer *tracer, int pid)
{
	struct space *space = xcalloc(1, sizeof(*space));
	space->id = ++tracer->spaces;
	space->users = 1;
	space->memory = procfs_open(pid, "mem", O_RDWR);
	return space;
}

static bool space_has_frames(const struct tracer *tracer, const struct space *space)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks) && !space->has_frames; i++) {
		const struct task *task = tracer->tasks[i].value;
		if (task->process->space == space && task_state(tracer, task) &&
		    task_state(tracer, task)->has_frames)
			return true;
	}
	return space->has_frames;
}

struct space *space_fork(struct tracer *tracer, const struct task *parent, int child)
{
	const struct space *original = parent->process->space;
	struct space *space = space_new(tracer, child);
	FOR_EACH(mapping, original->mappings)
		arrput(space->mappings, *mapping);
	FOR_EACH(area, original->areas)
		arrput(space->areas, *area);
	space->has_traced_code = original->has_traced_code;
	space->has_frames = space_has_frames(tracer, original);
	space->runtime = original->runtime;
	space->thread_states = original->thread_states;
	space->restorer = original->restorer;
	space->is_restorer_hooked = original->is_restorer_hooked;
	space->private_memory = original->private_memory;
	space->areas_end = original->areas_end;
	space->probed_linker = original->probed_linker;
	space->linker_probe = original->linker_probe;
	space->obstacle = original->obstacle ? xstrdup(original->obstacle) : NULL;
	if (space->has_frames)
		kernel_copy_frames(tracer->kernel, original->id, space->id);
	return space;
}

void space_release(struct tracer *tracer, struct space *space)
{
	if (--space->users)
		return;
	if (space->has_frames)
		kernel_drop_frames(tracer->kernel, space->id);
	auto_close(&space->memory);
	arrfree(space->mappings);
	arrfree(space->areas);
	arrfree(space->free_areas);
	free(space->obstacle);
	free(space);
}
