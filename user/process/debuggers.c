#include "process/debuggers.h"

#include "inject/leak_checker.h"
#include "linux/procfs.h"
#include "process/clone.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"

#include <linux/sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The caller stays at its stop, which is handled again whenever a task has gone. */
static void hold_until_detached(struct tracer *tracer, struct task *caller, struct process *process,
				const char *reason)
{
	process_detach(tracer, process, reason);
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (task->process != process || task == caller || task->state == TASK_HELD ||
		    !task_can_stop(task))
			continue;
		if (!task_has_status(task))
			task_interrupt(task);
		task_set_state(caller, TASK_HELD);
	}
	if (caller->state == TASK_HELD)
		arrput(tracer->tasks.queued, caller->tid);
}

/* By the id that the caller knows it by. */
static struct task *find_target(struct tracer *tracer, const struct task *caller, int id)
{
	uint64_t namespace = procfs_pid_namespace(caller->tid);
	if (!namespace || namespace == procfs_pid_namespace(getpid()))
		return task_find(tracer, id);
	for (size_t i = 0; i < hmlenu(tracer->tasks.by_id); i++) {
		struct task *task = tracer->tasks.by_id[i].value;
		if (procfs_pid_namespace(task->tid) == namespace &&
		    procfs_status(task->tid).own_id == id)
			return task;
	}
	return NULL;
}

void debuggers_hand_over(struct tracer *tracer, struct task *task, const struct registers *regs)
{
	if (registers_syscall_number(regs) == SYS_clone &&
	    registers_syscall_arg(regs, 0) & CLONE_UNTRACED) {
		hold_until_detached(tracer, task, task->process, NULL);
	} else if (registers_syscall_number(regs) == SYS_ptrace &&
		   registers_syscall_arg(regs, 0) == PTRACE_TRACEME) {
		AUTO(free) char *path = procfs_program_path(task->tid);
		tracer_warn(tracer, "a child of %s was not followed: it is under a debugger",
			    path ? path : "a process");
		process_detach(tracer, task->process, NULL);
	} else if (registers_syscall_number(regs) == SYS_ptrace &&
		   (registers_syscall_arg(regs, 0) == PTRACE_ATTACH ||
		    registers_syscall_arg(regs, 0) == PTRACE_SEIZE)) {
		struct task *target =
			find_target(tracer, task, (int)registers_syscall_arg(regs, 1));
		if (target && target->process != task->process)
			hold_until_detached(tracer, task, target->process,
					    "it is under a debugger");
	}
}

bool debuggers_take_clone(struct tracer *tracer, struct task *task)
{
	struct registers regs;
	if (task->process->space->leak_checker != LEAK_CHECKER_REPORTS ||
	    !task_registers(task, &regs) || registers_syscall_number(&regs) != SYS_clone ||
	    (uint32_t)registers_syscall_arg(&regs, 0) != LEAK_CHECKER_FLAGS)
		return false;
	hold_until_detached(tracer, task, task->process, NULL);
	if (task->state != TASK_HELD)
		clone_let_go(tracer, task);
	return true;
}
