/*
 * Notices uprobes that the kernel has taken away. An attachment finds its process through the main
 * thread. Once that thread has ended, the kernel removes the process's uprobes as soon as any other
 * attachment to them is closed, and says nothing. So the loader looks whether the breakpoint bytes
 * are still there.
 *
 * A program that copies its code to huge pages copies those bytes too. The kernel no longer knows
 * them there, and sends SIGTRAP, at which the loader takes them out.
 */
#include "arch/x86_64/machine.h"
#include "backend/bpf/internal.h"

#include <sys/syscall.h>

/* If the memory has gone, the probe may have been lost, and is taken to be. */
static bool is_lost(const struct space *space, uint64_t address)
{
	uint8_t byte;
	return !space_read(space, address, &byte, 1) || byte != BREAKPOINT;
}

/* A lost probe on a call hides the callee's frame as well, so no function of the file is sure. */
static void lose_probed_functions(struct tracer *tracer, struct mapping *mapping)
{
	const struct plan *plan = mapping->plan;
	for (uint32_t index = 0; index < arrlenu(plan->file->program->graphs); index++)
		if (!plan_promotes(plan, index))
			maps_lose_function(tracer->backend,
					   plan->request.first_function_id + index);
	mapping->has_lost_probes = true;
}

static void check_mapping(struct tracer *tracer, const struct space *space, struct mapping *mapping)
{
	struct plan *plan = mapping->plan;
	FOR_EACH(vaddr, plan->probes.vaddrs) {
		if (hmgeti(plan->removed_probes, *vaddr) >= 0 ||
		    !is_lost(space, mapping->bias + *vaddr))
			continue;
		lose_probed_functions(tracer, mapping);
		tracer_warn(tracer,
			    "the kernel dropped the uprobes of %s after a main thread ended",
			    plan->file->image->path);
		return;
	}
}

void lost_uprobes_check(struct tracer *tracer, const struct process *process)
{
	const struct space *space = process->space;
	const struct bpf_process *own = process->backend_data;
	if (!own || !own->has_outlived_main_thread)
		return;
	FOR_EACH(mapping, space->mappings)
		check_mapping(tracer, space, mapping);
	if (space->probed_linker && is_lost(space, space->linker_probe))
		tracer_warn(tracer,
			    "libraries that were opened after a main thread ended may be missing");
}

static bool is_last_to_end(const struct tracer *tracer, const struct task *task)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *other = tracer->tasks.by_id[i].value;
		if (other != task && other->process == task->process && !other->is_ending)
			return false;
	}
	return true;
}

void lost_uprobes_note_exit(struct tracer *tracer, const struct task *task)
{
	struct process *process = task->process;
	struct bpf_process *own = bpf_process_of(process);
	struct registers regs;
	if (task->tid == process->pid && process->tasks > 1 && task_registers(task, &regs))
		own->has_outlived_main_thread = registers_syscall_number(&regs) == SYS_exit;
	if (own->has_outlived_main_thread && is_last_to_end(tracer, task)) {
		lost_uprobes_check(tracer, process);
		own->has_outlived_main_thread = false;
	}
}

/* The mapping with a probe at that address, or NULL. */
static struct mapping *mapping_with_probe(const struct space *space, uint64_t address)
{
	FOR_EACH(mapping, space->mappings)
		FOR_EACH(vaddr, mapping->plan->probes.vaddrs)
			if (mapping->bias + *vaddr == address)
				return mapping;
	return NULL;
}

static bool put_byte_back(const struct space *space, const struct mapping *mapping, uint64_t vaddr)
{
	const uint8_t *original = image_bytes(mapping->plan->file->image, vaddr, 1);
	return original && *original != BREAKPOINT &&
	       space_write(space, mapping->bias + vaddr, original, 1);
}

bool lost_uprobes_take_trap(struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs))
		return false;
	uint64_t address = registers_pc(&regs) - BREAKPOINT_SIZE;
	struct mapping *mapping = mapping_with_probe(space, address);
	if (!mapping || !put_byte_back(space, mapping, address - mapping->bias))
		return false;
	if (!mapping->has_lost_probes) {
		FOR_EACH(vaddr, mapping->plan->probes.vaddrs)
			put_byte_back(space, mapping, *vaddr);
		lose_probed_functions(tracer, mapping);
		tracer_warn(
			tracer,
			"a program moved the code of %s to other pages, where uprobes do not work",
			mapping->plan->file->image->path);
	}
	registers_set_pc(&regs, address);
	task_set_registers(task, &regs);
	return true;
}
