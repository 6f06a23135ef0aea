#include "tracee/ptrace.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		  PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
		  PTRACE_O_TRACESYSGOOD,
};

/* Those of the task that was last asked about, until it is resumed or has a new status. */
static struct {
	int tid;
	struct registers regs;
} known;

bool task_registers(const struct task *task, struct registers *regs)
{
	if (known.tid != task->tid)
		known.tid = ptrace(PTRACE_GETREGS, task->tid, 0, &known.regs.raw) ? 0 : task->tid;
	if (known.tid)
		*regs = known.regs;
	return known.tid;
}

bool task_set_registers(const struct task *task, const struct registers *regs)
{
	known.tid = 0;
	return !ptrace(PTRACE_SETREGS, task->tid, 0, &regs->raw);
}

bool task_resume(const struct task *task, int request, int signal)
{
	known.tid = 0;
	return !ptrace(request, task->tid, 0, signal);
}

uint64_t task_signal_mask(const struct task *task)
{
	uint64_t mask = 0;
	ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(mask), &mask);
	return mask;
}

void task_set_signal_mask(const struct task *task, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(mask), &mask);
}

int task_copy_descriptor(const struct task *task, int fd)
{
	AUTO(close) int process = (int)syscall(SYS_pidfd_open, task->process->pid, 0);
	return process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

bool task_seize(int tid)
{
	return !ptrace(PTRACE_SEIZE, tid, 0, OPTIONS);
}

void task_interrupt(struct task *task)
{
	task_log(task, "is interrupted");
	task->was_interrupted = !ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
}

bool task_is_at_exit(const struct task *task)
{
	siginfo_t info;
	return ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) ||
	       info.si_code == (SIGTRAP | PTRACE_EVENT_EXIT << 8);
}

void task_die_with_tracer(struct task *task, bool dies)
{
	int extra = dies ? PTRACE_O_EXITKILL : 0;
	if (task->extra_options != extra)
		ptrace(PTRACE_SETOPTIONS, task->tid, 0, OPTIONS | extra);
	task->extra_options = extra;
}

bool is_syscall_stop(int status)
{
	return WIFSTOPPED(status) && WSTOPSIG(status) == (SIGTRAP | 0x80);
}

bool is_signal_stop(int status)
{
	return WIFSTOPPED(status) && !stop_event(status) && !is_syscall_stop(status);
}

bool take_status(const siginfo_t *seen, int *status)
{
	known.tid = 0;
	*status = W_STOPCODE(seen->si_status);
	return (seen->si_code == CLD_TRAPPED && is_signal_stop(*status)) ||
	       waitpid(seen->si_pid, status, WNOHANG) > 0;
}

int wait_for_status(int tid, int options, int *status)
{
	for (;;) {
		siginfo_t info = { 0 };
		if (waitid(tid < 0 ? P_ALL : P_PID, tid, &info, WEXITED | WNOWAIT | options))
			return -1;
		if (!info.si_pid || take_status(&info, status))
			return info.si_pid;
	}
}

void task_queue_status(struct tracer *tracer, struct task *task, int status)
{
	known.tid = 0;
	task->status = status;
	task_set_state(task, TASK_QUEUED);
	arrput(tracer->tasks.queued, task->tid);
	tracer->tasks.has_queued = true;
}

void task_collect_status(struct tracer *tracer, struct task *task)
{
	int status;
	if (!task_has_status(task) && wait_for_status(task->tid, 0, &status) > 0)
		task_queue_status(tracer, task, status);
}

/* Only SIGSTOP and SIGKILL can come between. */
bool task_run_to_syscall_stop(struct tracer *tracer, struct task *task, bool *was_stopped)
{
	while (!task_has_status(task) && task_resume(task, PTRACE_SYSCALL, 0)) {
		int status;
		if (waitpid(task->tid, &status, __WALL) != task->tid)
			return false;
		if (is_syscall_stop(status))
			return true;
		if (!WIFSTOPPED(status) || stop_event(status) == PTRACE_EVENT_EXIT) {
			task_queue_status(tracer, task, status);
			task->is_ending = true;
		}
		*was_stopped |= WSTOPSIG(status) != SIGTRAP;
	}
	return false;
}

bool task_finish_exec(struct tracer *tracer, struct task *task)
{
	bool was_stopped = false;
	return task_run_to_syscall_stop(tracer, task, &was_stopped);
}
