#include "process/syscalls/restart.h"

#include "base/clock.h"
#include "process/syscalls/sockets.h"
#include "process/syscalls/transfers.h"
#include "tracee/ptrace.h"

#include <errno.h>
#include <linux/io_uring.h>
#include <sys/socket.h>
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

/* A call on a socket fails with EINTR only if the socket has a time-out. */
static struct timeout socket_timeout(struct tracer *tracer, struct task *task,
				     const struct registers *regs)
{
	const long number = registers_syscall_number(regs);
	bool sends = number == SYS_write || number == SYS_writev || number == SYS_sendto ||
		     number == SYS_sendmsg || number == SYS_sendmmsg || number == SYS_connect;
	bool receives = number == SYS_read || number == SYS_readv || number == SYS_recvfrom ||
			number == SYS_recvmsg || number == SYS_recvmmsg || number == SYS_accept ||
			number == SYS_accept4;
	if (!sends && !receives)
		return (struct timeout){ 0 };
	return (struct timeout){ socket_timeout_of(tracer, task,
						   (int)registers_syscall_arg(regs, 0),
						   sends ? SO_SNDTIMEO : SO_RCVTIMEO),
				 number == SYS_connect ? -EINPROGRESS : -EAGAIN };
}

/* A time that is absolute needs no care. */
static struct timeout ring_timeout(const struct task *task, const struct registers *regs)
{
	const uint64_t is_absolute = 1 << 5;
	if ((registers_syscall_arg(regs, 3) & (IORING_ENTER_EXT_ARG | is_absolute)) !=
	    IORING_ENTER_EXT_ARG)
		return (struct timeout){ 0 };
	uint64_t field =
		registers_syscall_arg(regs, 4) + offsetof(struct io_uring_getevents_arg, ts);
	return (struct timeout){ seconds_at(task, space_word(task->process->space, field)),
				 -ETIME };
}

static struct timeout timeout_of(struct tracer *tracer, struct task *task,
				 const struct registers *regs)
{
	switch (registers_syscall_number(regs)) {
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (struct timeout){ (int)registers_syscall_arg(regs, 3) / 1e3, 0 };
	case SYS_epoll_pwait2:
		return (struct timeout){ seconds_at(task, registers_syscall_arg(regs, 3)), 0 };
	case SYS_io_getevents:
		return (struct timeout){ seconds_at(task, registers_syscall_arg(regs, 4)), 0 };
	case SYS_rt_sigtimedwait:
		return (struct timeout){ seconds_at(task, registers_syscall_arg(regs, 2)),
					 -EAGAIN };
	case SYS_semtimedop:
		return (struct timeout){ seconds_at(task, registers_syscall_arg(regs, 3)),
					 -EAGAIN };
	case SYS_io_uring_enter:
		return ring_timeout(task, regs);
	default:
		return socket_timeout(tracer, task, regs);
	}
}

/*
 * Turns the registers at the end of the last part into those of the whole call. A part that has
 * moved nothing has met an error, an end or a time-out, which another would only meet again.
 */
static void finish(struct task *task, struct registers *regs)
{
	struct continued_call call = task->continued;
	task->continued = (struct continued_call){ 0 };
	if (!call.done)
		return;
	uint64_t moved = registers_pc(regs) == call.end && registers_syscall_result(regs) > 0
				 ? registers_syscall_result(regs)
				 : 0;
	*regs = call.transfer;
	registers_set_syscall_result(regs, (int64_t)(call.done + moved));
	if (!moved)
		registers_leave_syscall(regs);
}

static void continue_wait(struct tracer *tracer, struct task *task, struct registers *regs)
{
	struct timeout timeout = timeout_of(tracer, task, regs);
	registers_set_syscall_result(regs, -RESTART_UNLESS_HANDLED);
	if (timeout.seconds <= 0)
		return;
	if (!task->continued.deadline) {
		task->continued.end = registers_pc(regs);
		task->continued.deadline = clock_now() + timeout.seconds;
	} else if (clock_now() >= task->continued.deadline) {
		registers_set_syscall_result(regs, timeout.result);
		finish(task, regs);
	}
}

static bool continue_transfer(const struct tracer *tracer, struct task *task,
			      struct registers transfer, uint64_t done)
{
	struct registers part;
	if (!transfer_next_part(tracer, task, &transfer, done, &part))
		return false;
	task->continued = (struct continued_call){ .end = registers_pc(&transfer),
						   .done = done,
						   .transfer = transfer };
	registers_rewind_syscall(&part);
	registers_leave_syscall(&part);
	task_die_with_tracer(task, true);
	task_set_registers(task, &part);
	return true;
}

bool restart_is_due(const struct registers *regs)
{
	return registers_syscall_number(regs) >= 0 && registers_syscall_result(regs) <= -RESTART;
}

void restart_call(struct tracer *tracer, struct task *task)
{
	struct registers regs;
	if (!task_registers(task, &regs) || registers_syscall_number(&regs) < 0 ||
	    registers_syscall_number(&regs) == SYS_close)
		return;
	if (registers_syscall_result(&regs) > 0) {
		continue_transfer(tracer, task, regs, registers_syscall_result(&regs));
	} else if (registers_syscall_result(&regs) == -EINTR) {
		continue_wait(tracer, task, &regs);
		task_set_registers(task, &regs);
	}
}

void restart_follow(const struct tracer *tracer, struct task *task)
{
	const struct continued_call *call = &task->continued;
	struct registers regs;
	if (!restart_is_pending(task) || !task_registers(task, &regs))
		return;
	int64_t result = registers_pc(&regs) == call->end ? registers_syscall_result(&regs) : 0;
	if (result == -ENOSYS || result == -RESTART || result == -EINTR)
		return;
	bool is_part_whole = call->done && (uint64_t)result == registers_syscall_arg(&regs, 2);
	if (!is_part_whole || !continue_transfer(tracer, task, call->transfer, call->done + result))
		restart_end(task);
}

void restart_end(struct task *task)
{
	struct registers regs;
	if (!restart_is_pending(task) || !task_registers(task, &regs))
		return;
	finish(task, &regs);
	task_set_registers(task, &regs);
}

void restart_cancel(struct task *task)
{
	struct registers regs;
	if (!task_registers(task, &regs) || registers_syscall_number(&regs) < 0 ||
	    (registers_syscall_result(&regs) != -EINTR && registers_syscall_result(&regs) <= 0))
		return;
	finish(task, &regs);
	registers_leave_syscall(&regs);
	task_set_registers(task, &regs);
}
