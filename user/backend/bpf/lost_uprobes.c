#include "backend/bpf/lost_uprobes.h"

#include "arch/x86_64/machine.h"
#include "tracee/ptrace.h"

#include <sys/syscall.h>

/* Or may have been, if the memory has gone. */
static bool is_lost(const struct space *space, uint64_t address)
{
	uint8_t byte;
	return !space_read(space, address, &byte, 1) || byte != BREAKPOINT;
}

/* A lost probe on a call hides the callee's frame as well, so no function of the file is sure. */
static void check_mapping(struct tracer *tracer, const struct space *space,
			  const struct mapping *mapping)
{
	struct plan *plan = mapping->plan;
	FOR_EACH(vaddr, plan->probes.vaddrs) {
		if (hmgeti(plan->removed_probes, *vaddr) >= 0 ||
		    !is_lost(space, mapping->bias + *vaddr))
			continue;
		for (uint32_t function_index = 0;
		     function_index < arrlenu(plan->file->program->graphs); function_index++)
			if (!plan_promotes(plan, function_index))
				kernel_lose_function(tracer->kernel,
						     plan->request.first_function_id +
							     function_index);
		tracer_warn(tracer,
			    "the kernel dropped the uprobes of %s after a main thread ended",
			    plan->file->image->path);
		return;
	}
}

void lost_uprobes_check(struct tracer *tracer, const struct process *process)
{
	const struct space *space = process->space;
	if (!process->has_outlived_first_thread)
		return;
	FOR_EACH(mapping, space->mappings)
		if (mapping->plan)
			check_mapping(tracer, space, mapping);
	if (space->probed_linker && is_lost(space, space->linker_probe))
		tracer_warn(tracer,
			    "libraries that were opened after a main thread ended may be missing");
}

static bool is_last_to_end(const struct tracer *tracer, const struct task *task)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		const struct task *other = tracer->tasks[i].value;
		if (other != task && other->process == task->process && !other->is_ending)
			return false;
	}
	return true;
}

void lost_uprobes_note_exit(struct tracer *tracer, const struct task *task)
{
	struct process *process = task->process;
	struct user_regs_struct regs;
	if (task->tid == process->pid && process->tasks > 1 && task_registers(task, &regs))
		process->has_outlived_first_thread = regs.orig_rax == SYS_exit;
	if (process->has_outlived_first_thread && is_last_to_end(tracer, task)) {
		lost_uprobes_check(tracer, process);
		process->has_outlived_first_thread = false;
	}
}
