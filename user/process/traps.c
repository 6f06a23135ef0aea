#include "process/traps.h"

#include "backend/bpf/lost_uprobes.h"
#include "inject/mappings.h"
#include "linux/procfs.h"
#include "once/unpatch.h"
#include "process/location.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

/* The target is on the stack, under the routine's return address and the skipped red zone. */
static void on_stray_jump(struct tracer *tracer, const struct task *task)
{
	const struct space *space = task->process->space;
	struct user_regs_struct regs;
	if (!task_registers(task, &regs) ||
	    regs.rip != space->runtime + runtime_symbol(SYMBOL_STRAY_TRAP) + 1)
		return;
	struct code_location left = location_of_task(tracer, task, &regs, BY_SIGNAL);
	location_add_break(tracer, &left, 1, true);
	regs.rip = space_word(space, regs.rsp + 8);
	regs.rsp = left.sp;
	location_jump(tracer, task, &left, &regs);
	task_set_registers(task, &regs);
}

/* The linker also reports before it unmaps a library, which is the last chance to look at that. */
static void on_library_change(struct tracer *tracer, struct task *task)
{
	mappings_update(tracer, task);
	lost_uprobes_check(tracer, task->process);
}

static void serve(struct tracer *tracer, struct task *task, uint32_t reason)
{
	if (reason == TRAP_LIBRARIES && !task->process->is_detaching)
		on_library_change(tracer, task);
	else if (reason == TRAP_PROBE_DONE)
		unpatch_probe(task->process->space, task_state(tracer, task)->trap_address);
}

/* The rescuer's note goes after the signal, and before the task can be sent another. */
static void take_sigstop_away(struct tracer *tracer, struct task *task)
{
	int status;
	if (!task->has_status && waitpid(task->tid, &status, WNOHANG) > 0 &&
	    !is_signal_stop(status))
		task_queue_status(tracer, task, status);
	if (task->thread != NO_INDEX)
		kernel_bind_task(tracer->kernel, task->tid, task->thread);
}

bool trap_handle(struct tracer *tracer, struct task *task, int signal)
{
	struct thread_state *state = task_state(tracer, task);
	siginfo_t info;
	/* Another signal can come first, and its handler must find the jump made. */
	if (state && state->trap_reason == TRAP_STRAY_JUMP)
		on_stray_jump(tracer, task);
	if ((signal != TRAP_SIGNAL && signal != SIGSTOP) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code != SI_KERNEL)
		return false;
	uint32_t reason =
		state ? __atomic_exchange_n(&state->trap_reason, TRAP_NONE, __ATOMIC_RELAXED)
		      : TRAP_NONE;
	serve(tracer, task, reason);
	if (signal == SIGSTOP)
		take_sigstop_away(tracer, task);
	return reason != TRAP_NONE || signal == SIGSTOP;
}

bool trap_is_pending(const struct tracer *tracer, const struct task *task)
{
	const struct thread_state *state = task_state(tracer, task);
	struct task_status status = procfs_status(task->tid);
	uint64_t due = status.pending & ~status.blocked;
	return due & SIGNAL_BIT(SIGSTOP) ||
	       (due & SIGNAL_BIT(TRAP_SIGNAL) && state && state->trap_reason != TRAP_NONE);
}
