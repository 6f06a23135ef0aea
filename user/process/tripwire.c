#include "process/tripwire.h"

#include "tracee/ptrace.h"

#include <sys/ptrace.h>

static bool is_our_fault(const siginfo_t *info)
{
	return info->si_signo == SIGSEGV && info->si_code == SI_KERNEL;
}

/* A fault that is blocked would take away the program's handler for it. */
bool tripwire_prepare(struct task *task, const struct registers *regs)
{
	task->tripwire.regs = *regs;
	return !(task_signal_mask(task) & SIGNAL_BIT(SIGSEGV)) &&
	       !ptrace(PTRACE_GETSIGINFO, task->tid, 0, &task->tripwire.info);
}

/* An interruption can come between the fault and its stop. */
static bool has_faulted(const struct task *task)
{
	siginfo_t info;
	struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	bool is_known = !ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info);
	for (; is_known && !is_our_fault(&info); next.off++)
		is_known = ptrace(PTRACE_PEEKSIGINFO, task->tid, &next, &info) == 1;
	return is_known;
}

bool tripwire_undo(struct task *task)
{
	struct registers regs;
	if (!task_registers(task, &regs) || !registers_have_tripwire(&regs))
		return false;
	task->tripwire.has_faulted = has_faulted(task);
	task_set_registers(task, &task->tripwire.regs);
	return true;
}

int tripwire_take_fault(struct task *task, int signal)
{
	if (signal != SIGSEGV || !task->tripwire.has_faulted)
		return signal;
	task->tripwire.has_faulted = false;
	ptrace(PTRACE_SETSIGINFO, task->tid, 0, &task->tripwire.info);
	return task->tripwire.info.si_signo;
}
