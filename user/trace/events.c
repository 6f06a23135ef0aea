#include "trace/events.h"

#include "kernel/procfs.h"
#include "shared/runtime.h"
#include "trace/births.h"
#include "trace/control.h"
#include "trace/debuggers.h"
#include "trace/dropped.h"
#include "trace/exec.h"
#include "trace/install.h"
#include "trace/mappings.h"
#include "trace/restart.h"
#include "trace/retire.h"
#include "trace/sampling.h"
#include "trace/signals.h"
#include "trace/tasks.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Its state and links stay, so what it does until it ends is still counted. */
static void let_go(struct tracer *tracer, struct task *task, int signal)
{
	restart_end(task);
	signal_release_frames(tracer, task);
	ptrace(PTRACE_DETACH, task->tid, 0, signal);
	task_forget(tracer, task);
}

static void resume(struct tracer *tracer, struct task *task, int signal)
{
	struct thread_state *state = task_state(tracer, task);
	/* If it has been killed meanwhile, its last stop is still to be reported. */
	if (task->has_status || (!task->is_ending && task_is_at_exit(task)))
		return;
	if (task->process->is_leaving && !task->is_ending) {
		/* A stop that BPF has asked for must be taken away first. */
		if (!state || state->stop_reason == STOP_NONE || task->was_kept) {
			let_go(tracer, task, signal);
			return;
		}
		task->was_kept = true;
	}
	bool watches_calls = arrlenu(task->signal_frames) || task->process->may_ptrace ||
			     task->was_kept || restart_is_pending(task);
	task_die_with_tracer(task, task->continued.done || signal_hides_place(task));
	ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0, signal);
}

void events_break_at_task(struct tracer *tracer, const struct task *task,
			  enum interruption interruption)
{
	struct user_regs_struct regs;
	if (!task->process->space->has_traced_code || task->is_ending)
		return;
	signal_break_frames(tracer, task);
	if (!task_registers(task, &regs)) {
		tracer_warn(
			tracer,
			"a thread was killed at an unknown place, so the counts in the function "
			"that it was running may be off by one");
		return;
	}
	struct spot spot = spot_find(tracer, task, &regs, interruption);
	spot_break(tracer, &spot, 1, false);
}

static void warn_of_lowered_limit(struct tracer *tracer, const struct task *task)
{
	if (task->tid != task->process->pid || !task->process->space->private_memory ||
	    !task_has_memory_limit(task))
		return;
	AUTO(free) char *path = procfs_program_path(task->tid);
	tracer_warn(tracer,
		    "%s limited its own memory, of which promotion reserves gigabytes; if it ran "
		    "out, use --engine uprobe",
		    path ? path : "a process");
}

static void on_exit_stop(struct tracer *tracer, struct task *task)
{
	unsigned long status = 0;
	ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &status);
	if (task->crash.signal && WIFSIGNALED(status) &&
	    (int)WTERMSIG(status) == task->crash.signal)
		arrput(tracer->crashes, task->crash);
	births_adopt_unreported(tracer, task);
	warn_of_lowered_limit(tracer, task);
	dropped_note_exit(tracer, task);
	if (task->is_ending)
		signal_break_frames(tracer, task);
	events_break_at_task(tracer, task, BY_DEATH);
	arrfree(task->signal_frames);
	task->is_ending = true;
	task_return_state(tracer, task);
}

/* The target is on the stack, under the routine's return address and the skipped red zone. */
static void on_stray_jump(struct tracer *tracer, const struct task *task)
{
	const struct space *space = task->process->space;
	struct user_regs_struct regs;
	if (!task_registers(task, &regs) ||
	    regs.rip != space->runtime + runtime_symbol(SYMBOL_STRAY_TRAP) + 1)
		return;
	struct spot left = spot_find(tracer, task, &regs, BY_SIGNAL);
	spot_break(tracer, &left, 1, true);
	regs.rip = space_word(space, regs.rsp + 8);
	regs.rsp = left.sp;
	spot_move(tracer, task, &left, &regs);
	task_set_registers(task, &regs);
}

/* The linker also reports before it unmaps a library, which is the last chance to look at that. */
static void on_library_change(struct tracer *tracer, struct task *task)
{
	mappings_update(tracer, task);
	dropped_check(tracer, task->process);
}

/* False if the signal is not BPF's. */
static bool on_requested_stop(struct tracer *tracer, struct task *task, int signal)
{
	struct thread_state *state = task_state(tracer, task);
	siginfo_t info;
	if ((signal != STOP_SIGNAL && signal != SIGSTOP) ||
	    ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code != SI_KERNEL)
		return false;
	uint32_t reason =
		state ? __atomic_exchange_n(&state->stop_reason, STOP_NONE, __ATOMIC_RELAXED)
		      : STOP_NONE;
	if (reason == STOP_LIBRARIES && !task->process->is_leaving)
		on_library_change(tracer, task);
	else if (reason == STOP_STRAY_JUMP)
		on_stray_jump(tracer, task);
	else if (reason == STOP_RETIRE)
		retire_probe(task->process->space, state->stop_address);
	return reason != STOP_NONE || signal == SIGSTOP;
}

/* The rescuer's note goes after the signal, and before the task can be sent another. */
static void take_signal_away(struct tracer *tracer, struct task *task, int signal)
{
	int status;
	if (signal == SIGSTOP && task->thread != NO_INDEX) {
		if (!task->has_status && waitpid(task->tid, &status, WNOHANG) > 0 &&
		    !is_signal_stop(status))
			task_keep_status(tracer, task, status);
		kernel_bind_task(tracer->kernel, task->tid, task->thread);
	}
	resume(tracer, task, 0);
}

static void on_signal(struct tracer *tracer, struct task *task, int signal)
{
	if (on_requested_stop(tracer, task, signal)) {
		take_signal_away(tracer, task, signal);
	} else if (!task->process->is_leaving && signal_arrives(tracer, task, signal)) {
		task->entering_signal = signal;
		ptrace(PTRACE_SINGLESTEP, task->tid, 0, signal);
	} else {
		resume(tracer, task, signal);
	}
}

static void on_syscall_stop(struct tracer *tracer, struct task *task)
{
	struct user_regs_struct regs;
	restart_follow(tracer, task);
	/* This stop has used the interruption up. Another has the kernel look at the result again.
	 */
	if (task->was_interrupted) {
		restart_call(tracer, task);
		task_interrupt(task);
	}
	/* On entry, the kernel has put this in rax. */
	if (!task_registers(task, &regs) || (int64_t)regs.rax != -ENOSYS)
		return;
	if (arrlenu(task->signal_frames))
		signal_watch_call(tracer, task, &regs);
	if (task->process->may_ptrace)
		debuggers_make_way(tracer, task, &regs);
}

static void on_group_stop(struct tracer *tracer, struct task *task)
{
	if (task->process->is_leaving) {
		resume(tracer, task, 0);
		return;
	}
	ptrace(PTRACE_LISTEN, task->tid, 0, 0);
	tracer->first_is_stopped |= task->process->pid == tracer->first_pid;
}

static void on_event(struct tracer *tracer, struct task *task, int event)
{
	switch (event) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		task_is_born(tracer, task);
		break;
	case PTRACE_EVENT_VFORK_DONE:
		if (task->borrower)
			task_return_state(tracer, task->borrower);
		break;
	case PTRACE_EVENT_EXEC:
		task_executes(tracer, task);
		break;
	case PTRACE_EVENT_EXIT:
		on_exit_stop(tracer, task);
		break;
	default:
		if (task->was_interrupted)
			restart_call(tracer, task);
		task->was_interrupted = false;
		tracer->first_is_stopped &= task->process->pid != tracer->first_pid;
		break;
	}
	resume(tracer, task, 0);
}

static void on_stop(struct tracer *tracer, struct task *task, int status)
{
	int signal = WSTOPSIG(status), event = stop_event(status);
	bool was_stepped = task->entering_signal && signal == SIGTRAP && !event;
	task->entering_signal = 0;
	task->status = status;
	task->has_status = task->is_awaited = task->is_held = false;
	if (was_stepped) {
		signal_enters_handler(tracer, task);
		resume(tracer, task, 0);
	} else if (is_syscall_stop(status)) {
		on_syscall_stop(tracer, task);
		resume(tracer, task, 0);
	} else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		on_group_stop(tracer, task);
	} else if (event) {
		on_event(tracer, task, event);
	} else {
		on_signal(tracer, task, signal);
	}
}

void events_handle_status(struct tracer *tracer, int tid, int status)
{
	struct task *task = task_find(tracer, tid);
	sampling_collect(tracer);
	if (WIFSTOPPED(status)) {
		if (task)
			on_stop(tracer, task, status);
		else
			births_note_early(tracer, tid, status);
		return;
	}
	if (tid == tracer->first_pid && !tracer->first_has_ended) {
		tracer->first_has_ended = true;
		tracer->first_status = status;
	}
	if (task) {
		events_break_at_task(tracer, task, BY_DEATH);
		if (tid == task->process->pid)
			births_release_orphans(tracer, false);
		task_remove(tracer, task);
	}
}

void events_handle_kept(struct tracer *tracer, bool (*is_wanted)(const struct task *))
{
	AUTO(arrfree) int *tids = NULL;
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
		if (tracer->tasks[i].value->has_status)
			arrput(tids, tracer->tasks[i].key);
	FOR_EACH(tid, tids) {
		struct task *task = task_find(tracer, *tid);
		if (task && task->has_status && (!is_wanted || is_wanted(task)))
			events_handle_status(tracer, *tid, task->status);
	}
}

bool events_handle(struct tracer *tracer)
{
	/* A busy tree must not keep the loop from its signals and timers. */
	enum {
		MOST_AT_ONCE = 256
	};
	for (int handled = 0; handled < MOST_AT_ONCE; handled++) {
		int status;
		while (tracer->has_unhandled_status) {
			tracer->has_unhandled_status = false;
			events_handle_kept(tracer, NULL);
		}
		if (!hmlenu(tracer->tasks))
			births_release_orphans(tracer, true);
		int tid = wait_for_status(-1, WNOHANG, &status);
		if (tid <= 0)
			return tid == 0;
		events_handle_status(tracer, tid, status);
	}
	raise(SIGCHLD);
	return true;
}
