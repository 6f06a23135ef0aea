/*
 * Hides what a breakpoint does to SIGTRAP. If the thread blocks that signal or the process ignores
 * it, the kernel unblocks it and resets its action before the loader hears of anything. To put both
 * back, the loader must know them beforehand, so it watches the system calls of a process that has
 * breakpoints. As that is slow, it stops once a thread has gone long without a hit.
 */
#include "backend/ptrace/internal.h"

#include "linux/procfs.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

enum {
	PATIENCE = 1000, /* In stops, of which a system call has two. */
};

static const uint64_t DEFAULT = (uintptr_t)SIG_DFL, IGNORE = (uintptr_t)SIG_IGN;

/* A default proves nothing, since another thread may have just hit a breakpoint. */
static void learn_action(struct tracer *tracer, struct task *task)
{
	struct ptrace_process *process = ptrace_process_of(task->process);
	struct task_status status = procfs_status(task->tid);
	process->knows_sigtrap_action = true;
	if (status.ignored & SIGNAL_BIT(SIGTRAP))
		process->sigtrap_action.handler = IGNORE;
	else if (status.caught & SIGNAL_BIT(SIGTRAP) && !task_forbids_injection(tracer, task))
		signal_action_get(tracer, task, SIGTRAP, &process->sigtrap_action);
}

/* False at the start of a call, where no other can be injected. */
static bool note_call(struct task *task)
{
	struct registers regs;
	struct signal_action action;
	if (!task_registers(task, &regs) || !registers_enter_syscall(&regs))
		return true;
	if (registers_syscall_number(&regs) == SYS_rt_sigaction &&
	    (int)registers_syscall_arg(&regs, 0) == SIGTRAP &&
	    space_read(task->process->space, registers_syscall_arg(&regs, 1), &action,
		       sizeof(action)))
		ptrace_process_of(task->process)->sigtrap_action = action;
	return false;
}

bool sigtrap_watch(struct tracer *tracer, struct task *task, int signal)
{
	struct ptrace_process *process = ptrace_process_of(task->process);
	if (!process->has_breakpoints)
		return false;
	struct ptrace_task *own = ptrace_task_of(task);
	bool may_inject = !signal && (!stop_event(task->status) ||
				      stop_event(task->status) == PTRACE_EVENT_STOP);
	if (is_syscall_stop(task->status)) {
		may_inject = note_call(task);
		own->calls_since_hit += own->calls_since_hit < PATIENCE;
	}
	if (!process->knows_sigtrap_action && may_inject)
		learn_action(tracer, task);
	own->is_watched = own->calls_since_hit < PATIENCE;
	if (own->is_watched)
		own->signal_mask = task_signal_mask(task);
	return own->is_watched;
}

/* If the mask has changed unseen, SIGTRAP is taken to go with SIGILL, as when all are blocked. */
struct sigtrap_state sigtrap_recall(struct task *task)
{
	struct ptrace_process *process = ptrace_process_of(task->process);
	struct ptrace_task *own = ptrace_task_of(task);
	uint64_t mask = own->is_watched ? own->signal_mask : task_signal_mask(task);
	if (!own->is_watched && mask == (own->signal_mask & ~SIGNAL_BIT(SIGTRAP)))
		mask = own->signal_mask;
	else if (!own->is_watched && mask & SIGNAL_BIT(SIGILL))
		mask |= SIGNAL_BIT(SIGTRAP);
	process->knows_sigtrap_action &= own->is_watched;
	own->calls_since_hit = 0;
	return (struct sigtrap_state){ process->sigtrap_action, mask };
}

/*
 * This asks no seccomp filter: one that forbids sigaction is rarer than a handler that is needed.
 */
void sigtrap_restore(struct tracer *tracer, struct task *task, const struct sigtrap_state *state)
{
	bool was_blocked = state->mask & SIGNAL_BIT(SIGTRAP);
	bool was_reset = state->action.handler == IGNORE ||
			 (was_blocked && state->action.handler != DEFAULT);
	if (was_blocked)
		task_set_signal_mask(task, task_signal_mask(task) | SIGNAL_BIT(SIGTRAP));
	if (was_reset)
		signal_action_set(tracer, task, SIGTRAP, state->action);
}
