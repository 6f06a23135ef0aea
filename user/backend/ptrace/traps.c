/*
 * Tells the backend's signals from the program's: a breakpoint in a file or in the runtime, the
 * runtime's own signal, and a sample.
 */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/machine.h"
#include "linux/procfs.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#define STOPPING_SIGNALS                                                                           \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(RUNTIME_SIGNAL) | SIGNAL_BIT(SAMPLE_SIGNAL))

static bool is_at_symbol(const struct space *space, uint64_t address, unsigned int symbol)
{
	return space->runtime && address == space->runtime + runtime_symbol(symbol);
}

static void write_symbol(const struct space *space, unsigned int symbol, uint8_t byte)
{
	if (space->runtime)
		space_write_or_warn(space, space->runtime + runtime_symbol(symbol), &byte, 1,
				    "the runtime's code");
}

void traps_mind_filters(struct process *process)
{
	struct ptrace_process *own = ptrace_process_of(process);
	if (own->is_silent || !process->space->memory_habits.may_forbid_growth)
		return;
	own->is_silent = own->has_breakpoints = true;
	write_symbol(process->space, SYMBOL_IS_SILENT, true);
}

void traps_disarm(const struct space *space)
{
	write_symbol(space, SYMBOL_LIBRARY_BREAKPOINT, NOP);
	write_symbol(space, SYMBOL_STRAY_BREAKPOINT, NOP);
	write_symbol(space, SYMBOL_IS_SILENT, true);
}

/* From here on, the program does not get the signal if covtrace dies. */
static void take_signal_away(struct tracer *tracer, struct task *task)
{
	int status;
	if (waitpid(task->tid, &status, WNOHANG) > 0 && !is_signal_stop(status))
		task_queue_status(tracer, task, status);
}

static void move_pc(const struct task *task, uint64_t from, uint64_t to)
{
	struct registers regs;
	if (!task_registers(task, &regs) || registers_pc(&regs) != from)
		return;
	registers_set_pc(&regs, to);
	task_set_registers(task, &regs);
}

/* False if the task has been killed meanwhile. */
static bool hide_breakpoint(struct tracer *tracer, struct task *task)
{
	struct sigtrap_state state = sigtrap_recall(task);
	take_signal_away(tracer, task);
	sigtrap_restore(tracer, task, &state);
	return !task_has_status(task);
}

/* The handler expects the task where a uprobe would leave it. */
static void serve_stray_jump(struct tracer *tracer, struct task *task, uint64_t pc,
			     trap_handler *handler)
{
	uint64_t shown =
		task->process->space->runtime + runtime_symbol(SYMBOL_STRAY_TRAP) + BREAKPOINT_SIZE;
	move_pc(task, pc, shown);
	handler(tracer, task, TRAP_STRAY_JUMP);
	move_pc(task, shown, pc);
}

static void serve_breakpoint(struct tracer *tracer, struct task *task, struct registers regs,
			     struct hit *hit, trap_handler *handler)
{
	const struct breakpoint *breakpoint = hit->breakpoint;
	struct ptrace_task *own = ptrace_task_of(task);
	struct sigtrap_state state = sigtrap_recall(task);
	enum trap_reason reason = breakpoint ? TRAP_NONE : TRAP_LIBRARIES;
	registers_set_pc(&regs, registers_pc(&regs) - BREAKPOINT_SIZE);
	if (breakpoint && breakpoint->probe)
		reason = counting_hit(tracer, task, &regs, breakpoint->probe);
	if (breakpoint && breakpoint->region)
		tracer->backend->settings->is_paused = !breakpoint->region->starts;
	if (breakpoint && breakpoint->is_test_hook && thread_state_of(tracer, task)) {
		thread_state_of(tracer, task)->trap_address = registers_pc(&regs);
		reason = TRAP_TEST_HOOK;
	}
	step_over(tracer, task, hit->code, &regs);
	own->after_hit = regs;
	own->was_killed_in_hit = !task_set_registers(task, &regs);
	sigtrap_restore(tracer, task, &state);
	if (reason != TRAP_NONE && !task_has_status(task))
		handler(tracer, task, reason);
}

static bool take_breakpoint(struct tracer *tracer, struct task *task, const struct registers *regs,
			    trap_handler *handler)
{
	const struct space *space = task->process->space;
	uint64_t address = registers_pc(regs) - BREAKPOINT_SIZE;
	struct hit hit;
	if (is_at_symbol(space, address, SYMBOL_LIBRARY_BREAKPOINT)) {
		if (hide_breakpoint(tracer, task))
			handler(tracer, task, TRAP_LIBRARIES);
	} else if (is_at_symbol(space, address, SYMBOL_STRAY_BREAKPOINT)) {
		if (hide_breakpoint(tracer, task))
			serve_stray_jump(tracer, task, registers_pc(regs), handler);
	} else if (space->memory >= 0 && breakpoints_find(tracer, space, address, &hit)) {
		serve_breakpoint(tracer, task, *regs, &hit, handler);
	} else {
		return false;
	}
	return true;
}

static bool is_where_it_was_sent(const struct task *task, const struct registers *regs)
{
	const struct ptrace_task *own = task->backend_data;
	return own && registers_pc(&own->after_hit) == registers_pc(regs) &&
	       registers_sp(&own->after_hit) == registers_sp(regs);
}

/* A breakpoint's signal merges with one that was pending already, which must then be sent anew. */
static bool take_merged_breakpoint(struct tracer *tracer, struct task *task,
				   const struct registers *regs, trap_handler *handler)
{
	const struct ptrace_task *own = ptrace_task_of(task);
	bool was_blocked = own->is_watched && own->signal_mask & SIGNAL_BIT(SIGTRAP);
	if ((is_where_it_was_sent(task, regs) && !was_blocked) ||
	    !take_breakpoint(tracer, task, regs, handler))
		return false;
	tgkill(task->process->pid, task->tid, SIGTRAP);
	return true;
}

static bool take_runtime_signal(struct tracer *tracer, struct task *task,
				const struct registers *regs, trap_handler *handler)
{
	if (!is_at_symbol(task->process->space, registers_pc(regs), SYMBOL_HAS_SIGNALLED))
		return false;
	take_signal_away(tracer, task);
	if (!task_has_status(task))
		handler(tracer, task, TRAP_LIBRARIES);
	return true;
}

bool traps_take(struct tracer *tracer, struct task *task, int signal, trap_handler *handler)
{
	siginfo_t info;
	struct registers regs;
	if (!(STOPPING_SIGNALS & SIGNAL_BIT(signal)) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || !task_registers(task, &regs))
		return false;
	switch (signal) {
	case SIGTRAP:
		if (info.si_code <= 0)
			return take_merged_breakpoint(tracer, task, &regs, handler);
		return info.si_code == SI_KERNEL && take_breakpoint(tracer, task, &regs, handler);
	case RUNTIME_SIGNAL:
		return info.si_code == SI_TKILL &&
		       take_runtime_signal(tracer, task, &regs, handler);
	default:
		return sampler_take(tracer, task, &info, &regs);
	}
}

static bool is_due(const struct task *task, uint64_t signals)
{
	struct task_status status = procfs_status(task->tid);
	return status.pending & ~status.blocked & signals;
}

bool traps_are_pending(const struct tracer *tracer, const struct task *task)
{
	(void)tracer;
	return is_due(task, STOPPING_SIGNALS);
}

/*
 * Just after a breakpoint, a task has either hit it, or run the one byte that it covers, or jumped
 * there. A task that lives shows the first by its pending signal. One that was killed may have
 * taken that already.
 */
bool traps_rewind(const struct tracer *tracer, const struct task *task, struct registers *regs)
{
	const struct ptrace_task *own = task->backend_data;
	uint64_t address = registers_pc(regs) - BREAKPOINT_SIZE;
	struct hit hit;
	if (own && own->was_killed_in_hit) {
		*regs = own->after_hit;
		return false;
	}
	if (!breakpoints_find(tracer, task->process->space, address, &hit))
		return false;
	uint8_t byte = 0;
	space_read(task->process->space, address, &byte, 1);
	if (!is_due(task, SIGNAL_BIT(SIGTRAP)) &&
	    (!task_is_at_exit(task) || is_where_it_was_sent(task, regs) || byte != BREAKPOINT))
		return false;
	registers_set_pc(regs, address);
	return true;
}
