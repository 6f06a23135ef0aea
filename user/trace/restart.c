#include "trace/restart.h"

#include "base/clock.h"
#include "trace/control.h"

#include <errno.h>
#include <sys/syscall.h>

/* The kernel's ERESTARTSYS and ERESTARTNOHAND. */
enum {
	RESTART = 512,
	RESTART_UNLESS_HANDLED = 514
};

struct timeout {
	double seconds; /* Not above 0 if there is none. */
	int64_t result; /* Of the call, when the time is up. */
};

static double seconds_at(const struct task *task, uint64_t address)
{
	struct timespec time = { 0 };
	space_read(task->process->space, address, &time, sizeof(time));
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static struct timeout timeout_of(const struct task *task, const struct user_regs_struct *regs)
{
	switch (regs->orig_rax) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (struct timeout){ (int)regs->r10 / 1e3, 0 };
	case SYS_epoll_pwait2:
		return (struct timeout){ seconds_at(task, regs->r10), 0 };
	case SYS_io_getevents:
		return (struct timeout){ seconds_at(task, regs->r8), 0 };
	case SYS_rt_sigtimedwait:
		return (struct timeout){ seconds_at(task, regs->rdx), -EAGAIN };
	case SYS_semtimedop:
		return (struct timeout){ seconds_at(task, regs->r10), -EAGAIN };
	default:
		return (struct timeout){ 0 };
	}
}

static void continue_wait(struct task *task, struct user_regs_struct *regs)
{
	struct timeout timeout = timeout_of(task, regs);
	regs->rax = -RESTART_UNLESS_HANDLED;
	if (timeout.seconds <= 0)
		return;
	if (!restart_is_pending(task)) {
		task->continued =
			(struct continued_call){ .end = regs->rip,
						 .deadline = clock_now() + timeout.seconds };
	} else if (clock_now() >= task->continued.deadline) {
		task->continued = (struct continued_call){ 0 };
		regs->rax = timeout.result;
	}
}

static bool is_short_write(const struct user_regs_struct *regs)
{
	return (regs->orig_rax == SYS_write || regs->orig_rax == SYS_sendto) &&
	       (int64_t)regs->rax > 0 && regs->rax < regs->rdx;
}

static void continue_write(struct task *task, struct user_regs_struct *regs)
{
	task->continued.end = regs->rip;
	task->continued.written += regs->rax;
	regs->rsi += regs->rax;
	regs->rdx -= regs->rax;
	regs->rax = -RESTART_UNLESS_HANDLED;
}

void restart_call(struct task *task)
{
	struct user_regs_struct regs;
	if (!task_registers(task, &regs) || (int64_t)regs.orig_rax < 0 ||
	    regs.orig_rax == SYS_close)
		return;
	if (is_short_write(&regs))
		continue_write(task, &regs);
	else if ((int64_t)regs.rax == -EINTR)
		continue_wait(task, &regs);
	else
		return;
	task_set_registers(task, &regs);
}

void restart_follow(struct task *task, bool is_final)
{
	struct user_regs_struct regs;
	if (!restart_is_pending(task) || !task_registers(task, &regs))
		return;
	struct continued_call call = task->continued;
	int64_t result = regs.rip == call.end ? (int64_t)regs.rax : 0;
	if (!is_final && (result == -ENOSYS || result == -RESTART || result == -EINTR))
		return;
	task->continued = (struct continued_call){ 0 };
	if (!call.written)
		return;
	regs.rip = call.end;
	regs.rax = call.written + (result > 0 ? result : 0);
	regs.rsi -= call.written;
	regs.rdx += call.written;
	task_set_registers(task, &regs);
}
