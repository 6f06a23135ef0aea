/*
 * Tells the backend's signals from the program's: a breakpoint in a file or in the runtime, a fault
 * of the runtime's guarded read, and a sample.
 */
#include "backend/ptrace/internal.h"

#include "arch/x86_64/machine.h"
#include "linux/procfs.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

static const struct runtime_trap {
	unsigned int breakpoint;
	unsigned int uprobe_site; /* The handler expects the task just after it. */
	enum trap_reason reason;
	bool leaves_sigtrap_state;
} runtime_traps[] = {
	{ SYMBOL_LIBRARY_BREAKPOINT, SYMBOL_LIBRARY_TRAP, TRAP_LIBRARIES, true },
	{ SYMBOL_STRAY_BREAKPOINT, SYMBOL_STRAY_TRAP, TRAP_STRAY_JUMP, false },
};

static bool is_at_symbol(const struct space *space, uint64_t address, unsigned int symbol)
{
	return space->runtime && address == space->runtime + runtime_symbol(symbol);
}

void traps_disarm(const struct space *space)
{
	for (size_t i = 0; i < COUNT_OF(runtime_traps) && space->runtime; i++)
		space_write_or_warn(space,
				    space->runtime + runtime_symbol(runtime_traps[i].breakpoint),
				    &(uint8_t){ NOP }, 1, "the runtime's code");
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

static void serve_runtime(struct tracer *tracer, struct task *task, const struct registers *regs,
			  const struct runtime_trap *trap, trap_handler *handler)
{
	const struct space *space = task->process->space;
	uint64_t shown = space->runtime + runtime_symbol(trap->uprobe_site) + BREAKPOINT_SIZE;
	struct sigtrap_state state;
	take_signal_away(tracer, task);
	if (!trap->leaves_sigtrap_state ||
	    !space_read(space, registers_sp(regs) - SIGTRAP_STATE_DEPTH, &state, sizeof(state)))
		state = sigtrap_recall(task);
	sigtrap_restore(tracer, task, &state);
	if (task_has_status(task))
		return;
	if (trap->reason != TRAP_STRAY_JUMP) {
		handler(tracer, task, trap->reason);
		return;
	}
	move_pc(task, registers_pc(regs), shown);
	handler(tracer, task, trap->reason);
	move_pc(task, shown, registers_pc(regs));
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
	for (size_t i = 0; i < COUNT_OF(runtime_traps); i++) {
		if (is_at_symbol(space, address, runtime_traps[i].breakpoint)) {
			serve_runtime(tracer, task, regs, &runtime_traps[i], handler);
			return true;
		}
	}
	if (!breakpoints_find(tracer, space, address, &hit))
		return false;
	serve_breakpoint(tracer, task, *regs, &hit, handler);
	return true;
}

static bool take_failed_read(const struct task *task, struct registers *regs)
{
	const struct space *space = task->process->space;
	if (!is_at_symbol(space, registers_pc(regs), SYMBOL_GUARDED_READ))
		return false;
	registers_set_pc(regs, space_word(space, registers_sp(regs)));
	registers_set_sp(regs, registers_sp(regs) + RETURN_ADDRESS_SIZE);
	registers_set_syscall_result(regs, 0);
	task_set_registers(task, regs);
	return true;
}

bool traps_take(struct tracer *tracer, struct task *task, int signal, trap_handler *handler)
{
	siginfo_t info;
	struct registers regs;
	if ((signal != SIGTRAP && signal != SIGSEGV && signal != SIGBUS &&
	     signal != SAMPLE_SIGNAL) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code <= 0)
		return false;
	if (signal == SAMPLE_SIGNAL)
		return sampler_take(tracer, task, &info);
	if (!task_registers(task, &regs))
		return false;
	if (signal != SIGTRAP)
		return take_failed_read(task, &regs);
	return info.si_code == SI_KERNEL && take_breakpoint(tracer, task, &regs, handler);
}

bool traps_are_pending(const struct tracer *tracer, const struct task *task)
{
	(void)tracer;
	struct task_status status = procfs_status(task->tid);
	return status.pending & ~status.blocked & (SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SAMPLE_SIGNAL));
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
	bool was_sent_there = own && registers_pc(&own->after_hit) == registers_pc(regs) &&
			      registers_sp(&own->after_hit) == registers_sp(regs);
	if (!(procfs_status(task->tid).pending & SIGNAL_BIT(SIGTRAP)) &&
	    (!task_is_at_exit(task) || was_sent_there || byte != BREAKPOINT))
		return false;
	registers_set_pc(regs, address);
	return true;
}
