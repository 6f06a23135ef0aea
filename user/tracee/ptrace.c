#include "tracee/ptrace.h"

#include "arch/x86_64/syscall.h"
#include "linux/procfs.h"
#include "shared/runtime.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	OPTIONS = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
		  PTRACE_O_TRACEVFORKDONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT |
		  PTRACE_O_TRACESYSGOOD,
	MAX_ERRNO = 4095,
};

bool space_read(const struct space *space, uint64_t address, void *data, size_t size)
{
	return pread(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool space_write(const struct space *space, uint64_t address, const void *data, size_t size)
{
	return pwrite(space->memory, data, size, (off_t)address) == (ssize_t)size;
}

uint64_t space_word(const struct space *space, uint64_t address)
{
	uint64_t word;
	return space_read(space, address, &word, sizeof(word)) ? word : 0;
}

bool task_registers(const struct task *task, struct user_regs_struct *regs)
{
	return !ptrace(PTRACE_GETREGS, task->tid, 0, regs);
}

void task_set_registers(const struct task *task, const struct user_regs_struct *regs)
{
	ptrace(PTRACE_SETREGS, task->tid, 0, regs);
}

int task_copy_descriptor(const struct task *task, int fd)
{
	AUTO(close) int process = (int)syscall(SYS_pidfd_open, task->process->pid, 0);
	return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

bool task_seize(int tid)
{
	return !ptrace(PTRACE_SEIZE, tid, 0, OPTIONS);
}

void task_interrupt(struct task *task)
{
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
	if (task->dies_with_tracer != dies)
		ptrace(PTRACE_SETOPTIONS, task->tid, 0, OPTIONS | (dies ? PTRACE_O_EXITKILL : 0));
	task->dies_with_tracer = dies;
}

bool is_syscall_stop(int status)
{
	return WIFSTOPPED(status) && WSTOPSIG(status) == (SIGTRAP | 0x80);
}

bool is_signal_stop(int status)
{
	return WIFSTOPPED(status) && !stop_event(status) && !is_syscall_stop(status);
}

int wait_for_status(int tid, int options, int *status)
{
	for (;;) {
		siginfo_t info = { 0 };
		if (waitid(tid < 0 ? P_ALL : P_PID, tid, &info, WEXITED | WNOWAIT | options))
			return -1;
		*status = W_STOPCODE(info.si_status);
		if (!info.si_pid || (info.si_code == CLD_TRAPPED && is_signal_stop(*status)) ||
		    waitpid(info.si_pid, status, WNOHANG) > 0)
			return info.si_pid;
	}
}

void task_queue_status(struct tracer *tracer, struct task *task, int status)
{
	task->status = status;
	task->has_status = tracer->has_unhandled_status = true;
}

void task_collect_status(struct tracer *tracer, struct task *task)
{
	int status;
	if (!task->has_status && wait_for_status(task->tid, 0, &status) > 0)
		task_queue_status(tracer, task, status);
}

/* Only SIGSTOP and SIGKILL can come between. */
static bool run_to_syscall_stop(struct tracer *tracer, struct task *task, bool *was_stopped)
{
	while (!task->has_status && !ptrace(PTRACE_SYSCALL, task->tid, 0, 0)) {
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
	return run_to_syscall_stop(tracer, task, &was_stopped);
}

bool injection_begin(struct injection *injection, struct tracer *tracer, struct task *task)
{
	const uint64_t all_signals = ~0ULL;
	const struct space *space = task->process->space;
	*injection = (struct injection){ .tracer = tracer, .task = task };
	if (!task_registers(task, &injection->regs) ||
	    ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(all_signals), &injection->signal_mask))
		return false;
	if (!space->runtime &&
	    !space_read(space, injection->regs.rip, injection->covered, SYSCALL_SIZE))
		return false;
	task_die_with_tracer(task, true);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all_signals), &all_signals);
	injection->syscall_address = space->runtime
					     ? space->runtime + runtime_symbol(SYMBOL_SYSCALL)
					     : injection->regs.rip;
	if (space->runtime || space_write(space, injection->regs.rip, syscall_code, SYSCALL_SIZE))
		return true;
	injection_end(injection);
	return false;
}

int64_t inject(struct injection *injection, long number, const uint64_t arguments[6])
{
	struct user_regs_struct regs = injection->regs;
	regs.rip = injection->syscall_address;
	regs.orig_rax = -1;
	regs.rax = number;
	regs.rdi = arguments[0];
	regs.rsi = arguments[1];
	regs.rdx = arguments[2];
	regs.r10 = arguments[3];
	regs.r8 = arguments[4];
	regs.r9 = arguments[5];
	task_set_registers(injection->task, &regs);
	for (int stop = 0; stop < 2; stop++) {
		if (!run_to_syscall_stop(injection->tracer, injection->task,
					 &injection->was_stopped)) {
			errno = ESRCH;
			return -1;
		}
	}
	int64_t result = task_registers(injection->task, &regs) ? (int64_t)regs.rax : -ESRCH;
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

void injection_use_runtime(struct injection *injection)
{
	const struct space *space = injection->task->process->space;
	if (injection->syscall_address == injection->regs.rip)
		space_write(space, injection->regs.rip, injection->covered, SYSCALL_SIZE);
	injection->syscall_address = space->runtime + runtime_symbol(SYMBOL_SYSCALL);
}

void injection_end(struct injection *injection)
{
	struct task *task = injection->task;
	injection_use_runtime(injection);
	task_set_registers(task, &injection->regs);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(injection->signal_mask),
	       &injection->signal_mask);
	task_die_with_tracer(task, false);
	if (injection->was_stopped && !task->has_status)
		tgkill(task->process->pid, task->tid, SIGSTOP);
}

bool task_forbids_injection(const struct tracer *tracer, const struct task *task)
{
	return procfs_status(task->tid).seccomp_filters > tracer->own_filters;
}
