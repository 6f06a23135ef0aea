#include "trace/events.h"

#include "shared/runtime.h"
#include "trace/births.h"
#include "trace/control.h"
#include "trace/mappings.h"
#include "trace/procfs.h"
#include "trace/restart.h"
#include "trace/retire.h"
#include "trace/sampling.h"
#include "trace/signals.h"
#include "trace/tasks.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void process_leave_now(struct tracer *tracer, struct process *process,
			      const struct task *caller, const char *reason);

/* Its state and links stay, so what it does until it ends is still counted. */
static void let_go(struct tracer *tracer, struct task *task, int signal)
{
	if (task->written)
		restart_finish_write(task, true);
	signal_release_frames(tracer, task);
	ptrace(PTRACE_DETACH, task->tid, 0, signal);
	task_forget(tracer, task);
}

static void resume(struct tracer *tracer, struct task *task, int signal)
{
	struct thread_state *state = task_state(tracer, task);
	if (task->has_status)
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
			     task->was_kept || task->written;
	ptrace(watches_calls ? PTRACE_SYSCALL : PTRACE_CONT, task->tid, 0, signal);
}

/* Flow ends wherever the task is. */
static void break_at_task(struct tracer *tracer, const struct task *task, int count,
			  enum interruption interruption)
{
	struct user_regs_struct regs;
	if (!task->process->space->has_traced_code || task->is_ending)
		return;
	signal_break_frames(tracer, task, count);
	if (!task_registers(task, &regs)) {
		tracer_warn(
			tracer,
			"a thread was killed at an unknown place, so the counts in the function "
			"that it was running may be off by one");
		return;
	}
	struct spot spot = spot_find(tracer, task, &regs, interruption);
	spot_break(tracer, &spot, count, false);
}

static void on_exit_stop(struct tracer *tracer, struct task *task)
{
	unsigned long status = 0;
	ptrace(PTRACE_GETEVENTMSG, task->tid, 0, &status);
	if (task->crash.signal && WIFSIGNALED(status) &&
	    (int)WTERMSIG(status) == task->crash.signal)
		arrput(tracer->crashes, task->crash);
	if (task->is_ending)
		signal_break_frames(tracer, task, 1);
	break_at_task(tracer, task, 1, BY_DEATH);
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

/* False if the SIGSTOP is not BPF's. */
static bool on_requested_stop(struct tracer *tracer, struct task *task)
{
	struct thread_state *state = task_state(tracer, task);
	siginfo_t info;
	if (ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) || info.si_code != SI_KERNEL)
		return false;
	uint32_t reason =
		state ? __atomic_exchange_n(&state->stop_reason, STOP_NONE, __ATOMIC_RELAXED)
		      : STOP_NONE;
	if (reason == STOP_LIBRARIES && !task->process->is_leaving)
		mappings_update(tracer, task);
	else if (reason == STOP_STRAY_JUMP)
		on_stray_jump(tracer, task);
	else if (reason == STOP_RETIRE)
		retire_probe(task->process->space, state->stop_address);
	return true;
}

static void on_signal(struct tracer *tracer, struct task *task, int signal)
{
	if (signal == SIGSTOP && on_requested_stop(tracer, task)) {
		resume(tracer, task, 0);
	} else if (!task->process->is_leaving && signal_arrives(tracer, task, signal)) {
		task->entering_signal = signal;
		ptrace(PTRACE_SINGLESTEP, task->tid, 0, signal);
	} else {
		resume(tracer, task, signal);
	}
}

/* A task can have only one tracer. */
static void make_way_for_tracer(struct tracer *tracer, struct task *task,
				const struct user_regs_struct *regs)
{
	if (regs->orig_rax == SYS_clone && regs->rdi & CLONE_UNTRACED) {
		process_leave_now(tracer, task->process, task, NULL);
	} else if (regs->orig_rax == SYS_ptrace && regs->rdi == PTRACE_TRACEME) {
		process_leave(tracer, task->process, "it is under a debugger");
	} else if (regs->orig_rax == SYS_ptrace &&
		   (regs->rdi == PTRACE_ATTACH || regs->rdi == PTRACE_SEIZE)) {
		struct task *target = task_find(tracer, (int)regs->rsi);
		if (target && target->process != task->process)
			process_leave_now(tracer, target->process, task, "it is under a debugger");
	}
}

static void on_syscall_stop(struct tracer *tracer, struct task *task)
{
	struct user_regs_struct regs;
	if (task->written)
		restart_finish_write(task, false);
	/* On entry, the kernel has put this in rax. */
	if (!task_registers(task, &regs) || (int64_t)regs.rax != -ENOSYS)
		return;
	if (arrlenu(task->signal_frames))
		signal_watch_call(tracer, task, &regs);
	if (task->process->may_ptrace)
		make_way_for_tracer(tracer, task, &regs);
}

/* A shell that stops the job must see covtrace stop, too. */
static void on_group_stop(struct tracer *tracer, struct task *task, int signal)
{
	if (task->process->is_leaving) {
		resume(tracer, task, 0);
		return;
	}
	ptrace(PTRACE_LISTEN, task->tid, 0, 0);
	if (task->tid == tracer->first_pid && signal != SIGSTOP && tracer->was_told_to_stop)
		raise(SIGSTOP);
	tracer->was_told_to_stop = false;
}

static void on_event(struct tracer *tracer, struct task *task, int event)
{
	switch (event) {
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
	case PTRACE_EVENT_CLONE:
		task_is_born(tracer, task);
		break;
	case PTRACE_EVENT_EXEC:
		task_executes(tracer, task);
		break;
	case PTRACE_EVENT_EXIT:
		on_exit_stop(tracer, task);
		break;
	default:
		if (task->was_interrupted)
			restart_call(task);
		task->was_interrupted = false;
		break;
	}
	resume(tracer, task, 0);
}

static void on_stop(struct tracer *tracer, struct task *task, int status)
{
	int signal = WSTOPSIG(status), event = stop_event(status);
	bool was_stepped = task->entering_signal && signal == SIGTRAP && !event;
	task->entering_signal = 0;
	if (was_stepped) {
		signal_enters_handler(tracer, task);
		resume(tracer, task, 0);
	} else if (is_syscall_stop(status)) {
		on_syscall_stop(tracer, task);
		resume(tracer, task, 0);
	} else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
		on_group_stop(tracer, task, signal);
	} else if (event) {
		on_event(tracer, task, event);
	} else {
		on_signal(tracer, task, signal);
	}
}

static void on_status(struct tracer *tracer, int tid, int status)
{
	struct task *task = task_find(tracer, tid);
	sampling_collect(tracer);
	if (WIFSTOPPED(status)) {
		if (task)
			on_stop(tracer, task, status);
		else
			arrput(tracer->early_tasks, ((struct early_task){ tid, status }));
		return;
	}
	if (tid == tracer->first_pid && !tracer->first_has_ended) {
		tracer->first_has_ended = true;
		tracer->first_status = status;
	}
	if (task) {
		break_at_task(tracer, task, 1, BY_DEATH);
		task_remove(tracer, task);
	}
}

static void handle_collected(struct tracer *tracer)
{
	while (tracer->has_unhandled_status) {
		AUTO(arrfree) int *tids = NULL;
		tracer->has_unhandled_status = false;
		for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
			if (tracer->tasks[i].value->has_status)
				arrput(tids, tracer->tasks[i].key);
		FOR_EACH(tid, tids) {
			struct task *task = task_find(tracer, *tid);
			if (!task || !task->has_status)
				continue;
			task->has_status = false;
			on_status(tracer, *tid, task->status);
		}
	}
}

/* Their parents were killed before they could report them. */
static void release_orphans(struct tracer *tracer)
{
	FOR_EACH(early, tracer->early_tasks)
		ptrace(PTRACE_DETACH, early->tid, 0, 0);
	arrfree(tracer->early_tasks);
}

bool events_handle(struct tracer *tracer)
{
	/* A busy tree must not keep the loop from its signals and timers. */
	enum {
		MOST_AT_ONCE = 256
	};
	for (int handled = 0; handled < MOST_AT_ONCE; handled++) {
		int status;
		handle_collected(tracer);
		if (!hmlenu(tracer->tasks))
			release_orphans(tracer);
		int tid = waitpid(-1, &status, __WALL | WNOHANG);
		if (tid <= 0)
			return tid == 0;
		on_status(tracer, tid, status);
	}
	raise(SIGCHLD);
	return true;
}

/* A parent that waits in vfork cannot stop, and need not. */
static bool can_stop(const struct task *task)
{
	return !task->is_ending && !task->borrower;
}

/* All tasks, if it is empty. */
struct task_choice {
	const struct process *process;
	const struct task *except;
	bool has_old_patches;
};

static bool is_chosen(const struct task_choice *choice, const struct task *task)
{
	return task != choice->except && (!choice->process || task->process == choice->process) &&
	       (!choice->has_old_patches || space_has_old_patches(task->process->space));
}

static void stop_tasks(struct tracer *tracer, const struct task_choice *choice)
{
	for (int phase = 0; phase < 2; phase++) {
		for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
			struct task *task = tracer->tasks[i].value;
			if (!can_stop(task) || task->has_status || !is_chosen(choice, task))
				continue;
			if (phase == 0)
				task->was_interrupted = !ptrace(PTRACE_INTERRUPT, task->tid, 0, 0);
			else if (task->was_interrupted)
				task_collect_status(tracer, task);
		}
	}
}

static void break_at_all(struct tracer *tracer, int count)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++) {
		const struct task *task = tracer->tasks[i].value;
		if (task->has_status && WIFSTOPPED(task->status))
			break_at_task(tracer, task, count, BY_SIGNAL);
	}
}

/* A task that is half-way into a signal has a position only once it is in the handler. */
static bool is_in_transit(const struct task *task)
{
	if (!task->has_status || !WIFSTOPPED(task->status))
		return false;
	return task->entering_signal ||
	       (!stop_event(task->status) && !is_syscall_stop(task->status));
}

void events_freeze(struct tracer *tracer)
{
	enum {
		ATTEMPTS = 64
	};
	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		struct task *moving = NULL;
		stop_tasks(tracer, &(struct task_choice){ 0 });
		for (size_t i = 0; i < hmlenu(tracer->tasks) && !moving; i++)
			if (is_in_transit(tracer->tasks[i].value))
				moving = tracer->tasks[i].value;
		if (!moving)
			break;
		moving->has_status = false;
		on_status(tracer, moving->tid, moving->status);
	}
	stop_tasks(tracer, &(struct task_choice){ 0 });
	for (size_t i = 0; i < hmlenu(tracer->breaks); i++)
		hmputs(tracer->lasting_breaks, tracer->breaks[i]);
	break_at_all(tracer, 1);
	sampling_collect(tracer);
}

void events_retire_marks(struct tracer *tracer)
{
	if (!retire_find_news(tracer))
		return;
	stop_tasks(tracer, &(struct task_choice){ .has_old_patches = true });
	retire_marks(tracer);
}

void events_thaw(struct tracer *tracer)
{
	hmfree(tracer->breaks);
	tracer->breaks = TAKE(tracer->lasting_breaks);
}

static void handle_tasks_of(struct tracer *tracer, const struct process *process,
			    const struct task *except)
{
	for (bool again = true; again;) {
		again = false;
		stop_tasks(tracer, &(struct task_choice){ process, except, false });
		for (size_t i = hmlenu(tracer->tasks); i-- > 0;) {
			struct task *task =
				i < hmlenu(tracer->tasks) ? tracer->tasks[i].value : NULL;
			if (!task || !task->has_status || (process && task->process != process))
				continue;
			task->has_status = false;
			on_status(tracer, task->tid, task->status);
			again = true;
		}
	}
}

/* `caller` is stopped, and is resumed by whoever is handling it. */
static void process_leave_now(struct tracer *tracer, struct process *process,
			      const struct task *caller, const char *reason)
{
	process_leave(tracer, process, reason);
	handle_tasks_of(tracer, process, caller);
}

void events_leave_all(struct tracer *tracer)
{
	for (size_t i = 0; i < hmlenu(tracer->tasks); i++)
		process_leave(tracer, tracer->tasks[i].value->process, NULL);
	handle_tasks_of(tracer, NULL, NULL);
	release_orphans(tracer);
}
