/*
 * The first traced code may come with a library, when other threads are busy in the allocator. A
 * patch covers several instructions, so they are stopped for it, and moved out of its way.
 */
#include "process/allocators.h"

#include "inject/hooks.h"
#include "process/stop_world.h"
#include "tracee/ptrace.h"

void allocators_follow(struct tracer *tracer, struct task *task)
{
	struct space *space = task->process->space;
	if (!tracer->job.heap_gib || !space->has_traced_code || task->is_ending)
		return;
	hooks_map_stubs(tracer, task);
	if (task->process->tasks == 1 && space->users == 1) {
		hooks_patch(space);
	} else if (hooks_are_waiting(space)) {
		task_interrupt(task); /* So that it runs none of the library's code meanwhile. */
		tracer->tasks.has_queued = true;
	}
}

static bool is_waiting(const struct task *task)
{
	return hooks_are_waiting(task->process->space);
}

static void step_aside(const struct task *task)
{
	struct registers regs;
	if (!task_registers(task, &regs))
		return;
	registers_set_pc(&regs, hooks_step_aside(task->process->space, registers_pc(&regs)));
	task_set_registers(task, &regs);
}

void allocators_patch_waiting(struct tracer *tracer)
{
	if (!tracer->job.heap_gib)
		return;
	world_stop_tasks(tracer, is_waiting);
	const struct task_entry *tasks = tracer->tasks.by_id;
	for (size_t i = 0; i < hmlenu(tasks); i++)
		if (is_waiting(tasks[i].value))
			step_aside(tasks[i].value);
	for (size_t i = 0; i < hmlenu(tasks); i++)
		hooks_patch(tasks[i].value->process->space);
}
