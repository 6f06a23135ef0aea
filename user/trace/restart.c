#include "trace/restart.h"

#include "trace/control.h"

#include <errno.h>
#include <sys/syscall.h>

/* The kernel's ERESTARTSYS and ERESTARTNOHAND. */
enum {
	RESTART = 512,
	RESTART_UNLESS_HANDLED = 514
};

void restart_call(struct task *task)
{
	struct user_regs_struct regs;
	if (!task_registers(task, &regs) || (int64_t)regs.orig_rax < 0 ||
	    regs.orig_rax == SYS_close)
		return;
	int64_t result = (int64_t)regs.rax;
	bool is_short = (regs.orig_rax == SYS_write || regs.orig_rax == SYS_sendto) && result > 0 &&
			regs.rax < regs.rdx;
	if (is_short) {
		task->written += result;
		task->write_end = regs.rip;
		regs.rsi += result;
		regs.rdx -= result;
	}
	if (!is_short && result != -EINTR)
		return;
	regs.rax = -RESTART_UNLESS_HANDLED;
	task_set_registers(task, &regs);
}

void restart_finish_write(struct task *task, bool is_final)
{
	struct user_regs_struct regs;
	if (!task_registers(task, &regs))
		return;
	int64_t result = regs.rip == task->write_end ? (int64_t)regs.rax : 0;
	if (!is_final && (result == -ENOSYS || result == -RESTART))
		return;
	regs.rip = task->write_end;
	regs.rax = task->written + (result > 0 ? result : 0);
	regs.rsi -= task->written;
	regs.rdx += task->written;
	task->written = 0;
	task_set_registers(task, &regs);
}
