/*
 * Handles each wait status by its kind, and then resumes the task. A status that was collected
 * early, as while waiting for another task, is queued on its task and handled here before any new
 * one. A task stops at system calls only while there is a reason: a signal handler is running, a
 * call is being restarted, or it may be about to use ptrace itself or to look for a debugger.
 */
#include "process/events.h"

#include "inject/memory.h"
#include "inject/witnesses.h"
#include "linux/procfs.h"
#include "process/allocators.h"
#include "process/clone.h"
#include "process/debuggers.h"
#include "process/exec.h"
#include "process/sampling.h"
#include "process/signals.h"
#include "process/syscalls/restart.h"
#include "process/syscalls/tracer_pid.h"
#include "process/tasks.h"
#include "process/traps.h"
#include "process/tripwire.h"
#include "process/unwatched.h"
#include "tracee/ptrace.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* Its thread state and probes stay, so what it does until it ends is still counted. */
static void detach(struct tracer *tracer, struct task *task, int signal)
{
	restart_end(task);
	signal_release_frames(tracer, task);
	task_resume(task, PTRACE_DETACH, signal);
	task_keep_detached(tracer, task);
}

static void resume(struct tracer *tracer, struct task *task, int signal)
{
	if (task_has_status(task))
		return;
	/* If it has been killed meanwhile, its last stop is still to be reported. */
	if (!task->is_ending && task_is_at_exit(task)) {
		task_set_state(task, TASK_RUNNING);
		return;
	}
	/* A pending trap must be taken before detaching, or the program would get its signal. */
	bool detaches = task->process->is_detaching && !task->is_ending;
	const struct backend_ops *backend = tracer->backend->ops;
	if (detaches && backend->prepare_detach)
		backend->prepare_detach(tracer, task, signal);
	if (detaches && !task_has_status(task) && !task->tripwire.has_faulted &&
	    !backend->has_pending_trap(tracer, task)) {
		detach(tracer, task, signal);
		return;
	}
	bool is_watched = backend->prepare_resume && backend->prepare_resume(tracer, task, signal);
	if (task_has_status(task))
		return;
	task_set_state(task, detaches ? TASK_STOPPING : TASK_RUNNING);
	bool watches_calls = is_watched || signal_needs_watching(task) ||
			     debuggers_may_come(task->process) || task->process->is_detaching ||
			     restart_is_pending(task) || tracer_pid_may_be_read(task);
	task_die_with_tracer(task, task->continued.done || signal_hides_pc(task));
	task_resume(task, watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, signal);
}

void events_break_at_task(struct tracer *tracer, struct task *task, enum interruption interruption)
{
	struct registers regs;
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
	const struct backend_ops *backend = tracer->backend->ops;
	if (backend->rewind_trap && backend->rewind_trap(tracer, task, &regs))
		interruption = BY_SIGNAL;
	struct code_location location = location_of_task(tracer, task, &regs, interruption);
	location_add_break(tracer, &location, 1, false);
}

static void warn_of_lowered_limit(struct tracer *tracer, const struct task *task)
{
	const struct space_memory *mapped = &task->process->space->mapped;
	if (task->tid != task->process->pid || !mapped->has_advance ||
	    memory_limit(task) / 2 > mapped->arena + mapped->areas + mapped->store)
		return;
	AUTO(free) char *path = procfs_program_path(task->tid);
	tracer_warn(tracer,
		    "%s has a limit on its memory, much of which promotion has reserved; if it ran "
		    "out, use --engine uprobe",
		    path ? path : "a process");
}

static void on_exit_stop(struct tracer *tracer, struct task *task)
{
	unsigned long status = 0;
	ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &status);
	if (task->crash.signal && WIFSIGNALED(status) &&
	    (int)WTERMSIG(status) == task->crash.signal)
		arrput(tracer->observed.crashes, task->crash);
	clone_follow_unreported(tracer, task);
	warn_of_lowered_limit(tracer, task);
	if (task->tid == task->process->pid && task->process->space->users == 1) {
		witnesses_check(tracer, task);
		witnesses_check_writes(tracer, task);
	}
	tracer->backend->ops->note_exit(tracer, task);
	if (task->is_ending)
		signal_break_frames(tracer, task);
	events_break_at_task(tracer, task, BY_DEATH);
	arrfree(task->signal_frames);
	task->is_ending = true;
	task_return_thread_state(tracer, task);
}

/* Only the end of a main thread tells anything, so any other is spared that last report. */
static bool let_thread_end(struct tracer *tracer, struct task *task)
{
	if (task->tid == task->process->pid || task_has_status(task) ||
	    !task_resume(task, PTRACE_DETACH, 0))
		return false;
	task_remove(tracer, task);
	return true;
}

static void on_signal(struct tracer *tracer, struct task *task, int signal)
{
	enum delivery delivery = DELIVERY_PLAIN;
	if (trap_handle(tracer, task, signal))
		delivery = DELIVERY_DROPPED;
	else if (!task->process->is_detaching)
		delivery = signal_prepare_delivery(tracer, task, signal);
	if (delivery != DELIVERY_STEPPED) {
		resume(tracer, task, delivery == DELIVERY_PLAIN ? signal : 0);
		return;
	}
	task->entering.signal = signal;
	task_set_state(task, TASK_RUNNING);
	task_resume(task, PTRACE_SINGLESTEP, signal);
}

static void on_syscall_stop(struct tracer *tracer, struct task *task)
{
	struct registers regs;
	restart_follow(tracer, task);
	if (tracer_pid_may_be_read(task))
		tracer_pid_hide(task);
	/* This stop has consumed the interruption. Only a new one makes the kernel restart the
	 * call.
	 */
	if (task->was_interrupted) {
		restart_call(tracer, task);
		task_interrupt(task);
	}
	if (!task_registers(task, &regs) || !registers_enter_syscall(&regs))
		return;
	if (arrlenu(task->signal_frames))
		signal_watch_call(tracer, task, &regs);
	if (debuggers_may_come(task->process))
		debuggers_hand_over(tracer, task, &regs);
}

static void on_group_stop(struct tracer *tracer, struct task *task)
{
	restart_cancel(task);
	if (task->process->is_detaching) {
		resume(tracer, task, 0);
		return;
	}
	task_set_state(task, TASK_RUNNING);
	task_resume(task, PTRACE_LISTEN, 0);
	tracer->tasks.first.is_stopped |= task->process->pid == tracer->tasks.first.pid;
}

static void on_event(struct tracer *tracer, struct task *task, int event)
{
	switch (event) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		if (!debuggers_take_clone(tracer, task))
			clone_follow(tracer, task);
		break;
	case PTRACE_EVENT_VFORK_DONE:
		if (task->borrower)
			task_return_thread_state(tracer, task->borrower);
		break;
	case PTRACE_EVENT_EXEC:
		exec_follow(tracer, task);
		break;
	case PTRACE_EVENT_EXIT:
		on_exit_stop(tracer, task);
		if (let_thread_end(tracer, task))
			return;
		break;
	default:
		task->was_interrupted = false;
		restart_call(tracer, task); /* An interruption, or a SIGCONT to any thread. */
		tracer->tasks.first.is_stopped &= task->process->pid != tracer->tasks.first.pid;
		break;
	}
	resume(tracer, task, 0);
}

static void on_stop(struct tracer *tracer, struct task *task, int status)
{
	int signal = WSTOPSIG(status), event = stop_event(status);
	int entered_signal = signal == SIGTRAP && !event ? task->entering.signal : 0;
	task->entering.signal = 0;
	task->status = status;
	task_set_state(task, TASK_STOPPED);
	unwatched_catch_up(tracer, task);
	if (entered_signal) {
		signal_enters_handler(tracer, task, entered_signal);
		resume(tracer, task, 0);
	} else if (is_syscall_stop(status)) {
		on_syscall_stop(tracer, task);
		resume(tracer, task, 0);
	} else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		on_group_stop(tracer, task);
	} else if (event) {
		on_event(tracer, task, event);
	} else {
		on_signal(tracer, task, tripwire_take_fault(task, signal));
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
			clone_note_early_stop(tracer, tid, status);
		return;
	}
	if (tid == tracer->tasks.first.pid && !tracer->tasks.first.has_ended) {
		tracer->tasks.first.has_ended = true;
		tracer->tasks.first.status = status;
	}
	if (task) {
		events_break_at_task(tracer, task, BY_DEATH);
		if (tid == task->process->pid)
			clone_detach_orphans(tracer, false);
		task_remove(tracer, task);
	}
}

void events_handle_queued(struct tracer *tracer, bool (*is_wanted)(const struct task *))
{
	AUTO(arrfree) int *tids = TAKE(tracer->tasks.queued);
	FOR_EACH(tid, tids) {
		struct task *task = task_find(tracer, *tid);
		if (!task || !task_has_status(task))
			continue;
		if (!is_wanted || is_wanted(task))
			events_handle_status(tracer, *tid, task->status);
		else
			arrput(tracer->tasks.queued, *tid);
	}
}

void events_catch_up(struct tracer *tracer)
{
	while (tracer->tasks.has_queued) {
		tracer->tasks.has_queued = false;
		allocators_patch_waiting(tracer);
		events_handle_queued(tracer, NULL);
	}
	if (!hmlenu(tracer->tasks.by_id))
		clone_detach_orphans(tracer, true);
}

void events_give_each_a_turn(struct tracer *tracer)
{
	AUTO(arrfree) int *tids = task_ids(&tracer->tasks);
	events_catch_up(tracer);
	FOR_EACH(tid, tids) {
		int status;
		if (task_find(tracer, *tid) && wait_for_status(*tid, WNOHANG, &status) > 0)
			events_handle_status(tracer, *tid, status);
		events_catch_up(tracer);
	}
}
