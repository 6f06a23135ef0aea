/*
 * Gives code that has been reached its original bytes back.
 *
 * A probe goes when its own byte is put back, which removes it from this process alone. Promoted
 * blocks are harder, since their patches change while tasks may be standing in them. So the tasks
 * of the process are stopped, each is moved to an address that means the same before and after, and
 * then the copy and the patches are written anew. A process with a task that cannot be moved waits
 * for the next round.
 */
#include "promote/unpatch.h"
#include "inject/copies.h"
#include "inject/mappings.h"
#include "once/internal.h"
#include "process/restorer.h"
#include "process/stop_world.h"
#include "tracee/ptrace.h"

#include <string.h>

void unpatch_probe(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = mapping_at(space, address);
	const uint8_t *original =
		mapping ? image_bytes(mapping->plan->file->image, address - mapping->bias, 1)
			: NULL;
	if (original && space_write(space, address, original, 1))
		hmputs(mapping->plan->removed_probes,
		       ((struct address_entry){ address - mapping->bias }));
}

static bool has_old_patches(const struct mapping *mapping)
{
	return mapping->copy.end && mapping->version != mapping->plan->promotion->version;
}

static bool space_has_old_patches(const struct space *space)
{
	FOR_EACH(mapping, space->mappings)
		if (has_old_patches(mapping))
			return true;
	return false;
}

static bool find_new_marks(struct tracer *tracer)
{
	FOR_EACH(entry, tracer->files.plans) {
		struct plan *plan = *entry;
		if (plan->marks && plan->promotion->pieces)
			promotion_retire_marks(plan->promotion,
					       arena_at(tracer->backend->arena, plan->marks,
							plan->promotion->mark_count));
	}
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++)
		if (space_has_old_patches(tracer->tasks.by_id[i].value->process->space))
			return true;
	return false;
}

/* Of the bytes that a task is about to run, only the distance of a branch may have been changed. */
static bool is_original(const struct code_location *location, const struct insn *current,
			const uint8_t *bytes)
{
	const struct insn *insn = &location_graph(location)->insns[location->insn];
	const uint8_t *original = image_bytes(location->plan->file->image, insn->vaddr, insn->size);
	if (insn->vaddr != location->ip - location->bias || insn->size != current->size)
		return false;
	return !memcmp(bytes, original, insn->flow == FLOW_BRANCH ? 1 : insn->size);
}

/* An address that means the same as `ip`, both with the old patches and with the new. */
static uint64_t lasting_address(const struct space *space, uint64_t ip)
{
	for (int jumps = 0; jumps < MAX_HOPS + 3; jumps++) {
		const struct mapping *mapping = mapping_at(space, ip);
		uint8_t bytes[LONGEST_INSN];
		struct insn current;
		if (!mapping || !has_old_patches(mapping))
			return ip;
		if (range_holds(mapping->copy, ip))
			return copy_skip_relay(space, mapping, ip);
		if (!space_read(space, ip, bytes, sizeof(bytes)) ||
		    !insn_decode(bytes, sizeof(bytes), ip, &current))
			return ip;
		struct code_location location = location_at(space, ip);
		bool is_known = location.plan && is_original(&location, &current, bytes);
		if (is_known && plan_promotes(location.plan, location.function_index))
			return mapping->copy.start + promotion_find_start(location.plan->promotion,
									  location.function_index,
									  location.insn)
							     ->offset;
		if (location.plan && !plan_promotes(location.plan, location.function_index))
			return ip;
		if (current.flow != FLOW_JUMP && !(location.plan && current.is_padding))
			return ip;
		ip = current.flow == FLOW_JUMP ? current.target : ip + current.size;
	}
	return ip;
}

/* The copy is always right, and leads back at the next unpatched block. */
static void move_out_of_original(struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs))
		return;
	uint64_t ip = lasting_address(space, registers_pc(&regs));
	if (ip == registers_pc(&regs))
		return;
	registers_set_pc(&regs, ip);
	task_set_registers(task, &regs);
}

/*
 * A task cannot be moved out of a system call, which the kernel may restart by stepping back, nor
 * while a signal frame holds an address that is about to change. A parent in vfork is not moved at
 * all.
 */
static bool can_be_moved(const struct tracer *tracer, const struct task *task)
{
	struct registers regs;
	if (task->is_ending || task->borrower)
		return true;
	if (!task_has_status(task) || task->entering.signal || task->continued.done ||
	    !task_registers(task, &regs))
		return false;
	const struct backend_ops *backend = tracer->backend->ops;
	if (backend->rewind_trap && backend->rewind_trap(tracer, task, &regs))
		return false;
	FOR_EACH(frame, task->signal_frames)
		if (lasting_address(task->process->space, frame->real_ip) != frame->real_ip)
			return false;
	return registers_syscall_number(&regs) < 0 ||
	       lasting_address(task->process->space, registers_pc(&regs)) == registers_pc(&regs);
}

static void unpatch_blocks(struct tracer *tracer)
{
	AUTO(arrfree) const struct space **busy = NULL;
	AUTO(arrfree) struct task **tasks = NULL;
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		const struct task *task = tracer->tasks.by_id[i].value;
		if (space_has_old_patches(task->process->space) &&
		    (task->process->is_detaching || !can_be_moved(tracer, task)))
			arrput(busy, task->process->space);
	}
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		bool is_ready = space_has_old_patches(task->process->space) &&
				task_has_status(task) && !task->is_ending;
		FOR_EACH(space, busy)
			is_ready &= *space != task->process->space;
		if (is_ready)
			arrput(tasks, task);
	}
	FOR_EACH(task, tasks)
		move_out_of_original(*task);
	FOR_EACH(task, tasks) {
		task_die_with_tracer(*task, true);
		FOR_EACH(mapping, (*task)->process->space->mappings)
			if (has_old_patches(mapping))
				copy_renew((*task)->process->space, mapping);
		restorer_renew((*task)->process->space);
		task_die_with_tracer(*task, false);
	}
}

static bool needs_new_patches(const struct task *task)
{
	return space_has_old_patches(task->process->space);
}

void unpatch_reached_blocks(struct tracer *tracer)
{
	if (!find_new_marks(tracer))
		return;
	world_stop_tasks(tracer, needs_new_patches);
	unpatch_blocks(tracer);
}
