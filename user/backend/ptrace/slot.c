/*
 * The slot is room for one instruction in a process, where none of its own code runs. The vDSO is
 * executable, takes no system call to get, and its first section header is blank.
 */
#include "backend/ptrace/internal.h"

#include "linux/procfs.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

uint64_t slot_of(const struct process *process)
{
	struct space *space = process->space;
	if (space->slot)
		return space->slot;
	uint64_t vdso = procfs_auxiliary(process->pid, AT_SYSINFO_EHDR);
	uint64_t headers = vdso ? space_word(space, vdso + offsetof(Elf64_Ehdr, e_shoff)) : 0;
	return space->slot = headers ? vdso + headers : 0;
}

bool slot_is_usable(const struct task *task, int signal)
{
	siginfo_t info;
	struct registers regs;
	if (signal || task_has_status(task) || ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info))
		return false;
	/* The task may have run on since its latest wait status, as it does after exec. */
	int status = W_STOPCODE(info.si_code);
	if (info.si_signo != SIGTRAP || info.si_code <= SI_KERNEL)
		return !stop_event(task->status) || stop_event(task->status) == PTRACE_EVENT_STOP;
	if (is_syscall_stop(status))
		return task_registers(task, &regs) && !registers_enter_syscall(&regs);
	return stop_event(status) == PTRACE_EVENT_STOP;
}

bool slot_injection_begin(struct injection *injection, struct tracer *tracer, struct task *task)
{
	if (task_has_status(task))
		return false;
	if (task->process->space->runtime)
		return injection_begin(injection, tracer, task);
	uint64_t slot = slot_of(task->process);
	*injection = (struct injection){ .tracer = tracer,
					 .task = task,
					 .syscall_address = slot,
					 .signal_mask = task_signal_mask(task) };
	if (!slot || !task_registers(task, &injection->regs) ||
	    !space_write(task->process->space, slot, syscall_code, SYSCALL_SIZE))
		return false;
	injection->is_open = true;
	task_die_with_tracer(task, true);
	task_set_signal_mask(task, ~0ULL);
	return true;
}

void slot_injection_end(struct injection *injection)
{
	const struct registers *regs = &injection->regs;
	injection_end(injection);
	/* Only on the way through such a stop does the kernel restart an interrupted call. */
	if (injection->task->was_interrupted ||
	    (registers_syscall_number(regs) >= 0 && registers_syscall_result(regs) < 0))
		task_interrupt(injection->task);
}

uint64_t injection_put(const struct injection *injection, const void *data, size_t size)
{
	uint64_t scratch = registers_sp(&injection->regs) - RED_ZONE - size;
	return space_write(injection->task->process->space, scratch, data, size) ? scratch : 0;
}

bool injection_set_action(struct injection *injection, int signal, struct signal_action action)
{
	uint64_t given = injection_put(injection, &action, sizeof(action));
	return given && !INJECT(injection, SYS_rt_sigaction, signal, given, 0, sizeof(action.mask));
}

void signal_action_set(struct tracer *tracer, struct task *task, int signal,
		       struct signal_action action)
{
	struct injection injection;
	if (!slot_injection_begin(&injection, tracer, task))
		return;
	injection_set_action(&injection, signal, action);
	slot_injection_end(&injection);
}

void signal_action_get(struct tracer *tracer, struct task *task, int signal,
		       struct signal_action *action)
{
	struct injection injection;
	if (!slot_injection_begin(&injection, tracer, task))
		return;
	uint64_t answer = injection_put(&injection, action, sizeof(*action));
	if (answer &&
	    !INJECT(&injection, SYS_rt_sigaction, signal, 0, answer, sizeof(action->mask)))
		space_read(task->process->space, answer, action, sizeof(*action));
	slot_injection_end(&injection);
}
