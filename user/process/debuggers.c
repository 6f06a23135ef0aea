#include "process/debuggers.h"

#include "linux/procfs.h"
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
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		struct task *task = tracer->tasks[i].value;
		if (task->process != process || task == caller || task->is_held ||
		    !task_can_stop(task))
			continue;
		if (!task->has_status)
			task_interrupt(task);
		caller->is_held = caller->has_status = true;
	}
}

/* By the id that the caller knows it by. */
static struct task *find_target(struct tracer *tracer, const struct task *caller, int id)
{
	uint64_t namespace = procfs_pid_namespace(caller->tid);
	if (!namespace || namespace == procfs_pid_namespace(getpid()))
		return task_find(tracer, id);
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		struct task *task = tracer->tasks[i].value;
		if (procfs_pid_namespace(task->tid) == namespace &&
		    procfs_status(task->tid).own_id == id)
			return task;
	}
	return NULL;
}

void debuggers_hand_over(struct tracer *tracer, struct task *task,
			 const struct user_regs_struct *regs)
{
	if (regs->orig_rax == SYS_clone && regs->rdi & CLONE_UNTRACED) {
		hold_until_detached(tracer, task, task->process, NULL);
	} else if (regs->orig_rax == SYS_ptrace && regs->rdi == PTRACE_TRACEME) {
		AUTO(free) char *path = procfs_program_path(task->tid);
		tracer_warn(tracer, "a child of %s was not followed: it is under a debugger",
			    path ? path : "a process");
		process_detach(tracer, task->process, NULL);
	} else if (regs->orig_rax == SYS_ptrace &&
		   (regs->rdi == PTRACE_ATTACH || regs->rdi == PTRACE_SEIZE)) {
		struct task *target = find_target(tracer, task, (int)regs->rsi);
		if (target && target->process != task->process)
			hold_until_detached(tracer, task, target->process,
					    "it is under a debugger");
	}
}
