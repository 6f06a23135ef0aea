/*
 * A BPF program that needs the loader writes the reason into the thread's state, and sends the
 * thread a signal, at which ptrace stops it. The loader serves the trap and discards the signal.
 */
#include "backend/bpf/internal.h"
#include "linux/procfs.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/* Takes the signal from the kernel, and only then clears the flag that the rescuer looks at. */
static void take_sigstop_away(struct tracer *tracer, struct task *task)
{
	int status;
	if (!task_has_status(task) && waitpid(task->tid, &status, WNOHANG) > 0 &&
	    !is_signal_stop(status))
		task_queue_status(tracer, task, status);
	if (task->thread != NO_INDEX)
		maps_bind_task(tracer->backend, task);
}

bool trap_signal_take(struct tracer *tracer, struct task *task, int signal, trap_handler *handler)
{
	struct thread_state *state = thread_state_of(tracer, task);
	siginfo_t info;
	if ((signal != TRAP_SIGNAL && signal != SIGSTOP && signal != SIGTRAP) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code != SI_KERNEL)
		return false;
	if (signal == SIGTRAP)
		return lost_uprobes_take_trap(tracer, task);
	uint32_t reason =
		state ? __atomic_exchange_n(&state->trap_reason, TRAP_NONE, __ATOMIC_RELAXED)
		      : TRAP_NONE;
	if (reason == TRAP_CONTEXTS)
		context_arrays_keep_up(tracer->backend);
	else if (reason != TRAP_NONE)
		handler(tracer, task, reason);
	if (signal == SIGSTOP)
		take_sigstop_away(tracer, task);
	return reason != TRAP_NONE || signal == SIGSTOP;
}

bool trap_signal_is_pending(const struct tracer *tracer, const struct task *task)
{
	const struct thread_state *state = thread_state_of(tracer, task);
	struct task_status status = procfs_status(task->tid);
	uint64_t due = status.pending & ~status.blocked;
	return due & SIGNAL_BIT(SIGSTOP) ||
	       (due & SIGNAL_BIT(TRAP_SIGNAL) && state && state->trap_reason != TRAP_NONE);
}
