/*
 * To inject a call, the loader points the task at a system call instruction, loads the registers,
 * and runs it through the call's two stops. The runtime has such an instruction. Until the runtime
 * is mapped, one is written over the program's first instruction, where no other thread exists yet.
 */
#include "inject/syscalls.h"

#include "linux/procfs.h"

#include <errno.h>
#include <sys/ptrace.h>

enum {
	MAX_ERRNO = 4095
};

bool injection_begin(struct injection *injection, struct tracer *tracer, struct task *task)
{
	const uint64_t all_signals = ~0ULL;
	const struct space *space = task->process->space;
	TASK_ASSERT(task, task->state == TASK_STOPPED || task_has_status(task));
	*injection = (struct injection){ .tracer = tracer, .task = task };
	if (!task_registers(task, &injection->regs) ||
	    ptrace(PTRACE_GETSIGMASK, task->tid, sizeof(all_signals), &injection->signal_mask))
		return false;
	if (!space->runtime &&
	    !space_read(space, registers_pc(&injection->regs), injection->covered, SYSCALL_SIZE))
		return false;
	injection->is_open = true;
	task_die_with_tracer(task, true);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(all_signals), &all_signals);
	injection->syscall_address = space->runtime
					     ? space->runtime + runtime_symbol(SYMBOL_SYSCALL)
					     : registers_pc(&injection->regs);
	if (space->runtime ||
	    space_write(space, registers_pc(&injection->regs), syscall_code, SYSCALL_SIZE))
		return true;
	injection->syscall_address = 0; /* Nothing was covered, so nothing is put back. */
	injection_end(injection);
	return false;
}

struct error *injection_open(struct injection *injection)
{
	if (injection->is_open)
		return NULL;
	if (task_has_status(injection->task))
		return error_new("its process was interrupted as it began");
	if (task_forbids_injection(injection->tracer, injection->task))
		return error_new("its process has a seccomp filter");
	return injection_begin(injection, injection->tracer, injection->task)
		       ? NULL
		       : error_from_errno("its process cannot be changed");
}

int64_t inject(struct injection *injection, long number, const uint64_t arguments[SYSCALL_ARGS])
{
	struct registers regs = injection->regs;
	registers_set_pc(&regs, injection->syscall_address);
	task_log(injection->task, "runs injected system call %ld", number);
	registers_leave_syscall(&regs);
	registers_set_next_syscall(&regs, number);
	for (int i = 0; i < SYSCALL_ARGS; i++)
		registers_set_syscall_arg(&regs, i, arguments[i]);
	task_set_registers(injection->task, &regs);
	for (int stop = 0; stop < 2; stop++) {
		if (!task_run_to_syscall_stop(injection->tracer, injection->task,
					      &injection->was_stopped)) {
			errno = ESRCH;
			return -1;
		}
	}
	int64_t result =
		task_registers(injection->task, &regs) ? registers_syscall_result(&regs) : -ESRCH;
	if (result >= 0 || result < -MAX_ERRNO)
		return result;
	errno = (int)-result;
	return -1;
}

void injection_use_runtime(struct injection *injection)
{
	const struct space *space = injection->task->process->space;
	if (injection->syscall_address == registers_pc(&injection->regs))
		space_write_or_warn(space, registers_pc(&injection->regs), injection->covered,
				    SYSCALL_SIZE, "its first instruction");
	injection->syscall_address = space->runtime + runtime_symbol(SYMBOL_SYSCALL);
}

void injection_end(struct injection *injection)
{
	struct task *task = injection->task;
	if (!injection->is_open)
		return;
	injection->is_open = false;
	injection_use_runtime(injection);
	task_set_registers(task, &injection->regs);
	ptrace(PTRACE_SETSIGMASK, task->tid, sizeof(injection->signal_mask),
	       &injection->signal_mask);
	task_die_with_tracer(task, false);
	if (injection->was_stopped && !task_has_status(task))
		tgkill(task->process->pid, task->tid, SIGSTOP);
}

bool task_forbids_injection(const struct tracer *tracer, const struct task *task)
{
	return procfs_status(task->tid).seccomp_filters > tracer->job.own_filters;
}
