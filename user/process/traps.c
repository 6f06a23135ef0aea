#include "process/traps.h"

#include "arch/x86_64/machine.h"
#include "cases/hooks.h"
#include "cases/owners.h"
#include "inject/c_library.h"
#include "inject/mappings.h"
#include "inject/thread_areas.h"
#include "process/allocators.h"
#include "process/location.h"
#include "process/signals.h"
#include "process/syscalls/tracer_pid.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"

#include <sys/ptrace.h>

/* The target is on the stack, under the routine's return address and the skipped red zone. */
static void on_stray_jump(struct tracer *tracer, const struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs) ||
	    registers_pc(&regs) !=
		    space->runtime + runtime_symbol(SYMBOL_STRAY_TRAP) + BREAKPOINT_SIZE)
		return;
	struct code_location left = location_of_task(tracer, task, &regs, BY_SIGNAL);
	location_add_break(tracer, &left, 1, true);
	registers_set_pc(&regs, space_word(space, registers_sp(&regs) + RETURN_ADDRESS_SIZE));
	registers_set_sp(&regs, left.sp);
	location_jump(tracer, task, &left, &regs);
	task_set_registers(task, &regs);
}

/* The linker also reports before it unmaps a library, which is the last chance to look at that. */
static void on_library_change(struct tracer *tracer, struct task *task)
{
	mappings_update(tracer, task);
	allocators_follow(tracer, task);
	tracer->backend->ops->check_probes(tracer, task->process);
	owners_note_files(tracer, task);
}

/* False if the task is in no hook. A copy of one uses the dynamic linker's trap. */
static bool on_test_hook(struct tracer *tracer, struct task *task, uint32_t reason)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs))
		return false;
	struct code_location location =
		reason == TRAP_TEST_HOOK
			? location_at(space, thread_state_of(tracer, task)->trap_address)
			: location_of_task(tracer, task, &regs, BY_SIGNAL);
	if (!location.plan || !location_graph(&location)->is_hook)
		return false;
	test_hook_serve(tracer, task, mapping_at(space, location.ip), location.function_index);
	return true;
}

static void serve_runtime(struct tracer *tracer, struct task *task)
{
	struct thread_state *state = thread_state_of(tracer, task);
	mappings_give_memory(tracer, task);
	if (state && !signal_is_being_handled(task, state))
		area_grow_tables(tracer, task);
	if (!state || !state->is_summoned)
		return;
	state->is_summoned = tracer->job.tunes_eagerly;
	if (tracer->job.strategy->serve_summoned)
		tracer->job.strategy->serve_summoned(tracer, task);
}

/* The runtime and the C library's hooks use the linker's trap too. The caller tells them apart. */
static void on_library_trap(struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	bool is_in_runtime = space->runtime && task_registers(task, &regs) &&
			     registers_pc(&regs) - space->runtime < runtime_size();
	uint64_t caller = is_in_runtime ? space_word(space, registers_sp(&regs)) : 0;
	if (caller && location_is_in_routines_trap(space, &regs))
		serve_runtime(tracer, task);
	else if (caller && caller == space->ptrace_hook)
		task->process->calls_ptrace = true;
	else if (c_library_is_open_hook(space, caller))
		tracer_pid_expect_open(task);
	else if (!on_test_hook(tracer, task, TRAP_LIBRARIES) && !task->process->is_detaching)
		on_library_change(tracer, task);
}

static void serve(struct tracer *tracer, struct task *task, uint32_t reason)
{
	const struct strategy *strategy = tracer->job.strategy;
	task_log(task, "traps for reason %u", reason);
	if (reason == TRAP_LIBRARIES)
		on_library_trap(tracer, task);
	else if (reason == TRAP_TEST_HOOK)
		on_test_hook(tracer, task, reason);
	else if (reason == TRAP_STRAY_JUMP)
		on_stray_jump(tracer, task);
	else if (reason == TRAP_PROBE_DONE && strategy->remove_probe)
		strategy->remove_probe(task->process->space,
				       thread_state_of(tracer, task)->trap_address);
}

static bool take_failed_read(const struct task *task, int signal)
{
	const struct space *space = task->process->space;
	siginfo_t info;
	struct registers regs;
	if ((signal != SIGSEGV && signal != SIGBUS) || !space->runtime ||
	    !task_registers(task, &regs))
		return false;
	uint64_t offset = registers_pc(&regs) - space->runtime;
	bool reads_path =
		offset >= runtime_symbol(SYMBOL_OPEN) && offset < runtime_symbol(SYMBOL_MADVISE);
	if ((!reads_path && offset != runtime_symbol(SYMBOL_GUARDED_READ)) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code <= 0)
		return false;
	registers_set_pc(&regs, space_word(space, registers_sp(&regs)));
	registers_set_sp(&regs, registers_sp(&regs) + RETURN_ADDRESS_SIZE);
	if (!reads_path)
		registers_set_syscall_result(&regs, 0);
	task_set_registers(task, &regs);
	return true;
}

bool trap_handle(struct tracer *tracer, struct task *task, int signal)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	/* Another signal can come before the trap's, and its handler must find the jump made. */
	if (state && state->trap_reason == TRAP_STRAY_JUMP)
		on_stray_jump(tracer, task);
	return take_failed_read(task, signal) ||
	       tracer->backend->ops->take_trap(tracer, task, signal, serve);
}
