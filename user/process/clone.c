/*
 * Follows fork, vfork and clone. A new thread gets a tree of contexts and an area of its own. A
 * forked child has a copy of its parent's area, and gets a new tree and its own probes. A child of
 * vfork borrows everything from its parent, which sleeps meanwhile.
 *
 * The kernel reports the child's first stop and the parent's event in either order, and a parent
 * that is killed may never report at all.
 */
#include "process/clone.h"
#include "process/dispositions.h"

#include "cases/owners.h"
#include "inject/mappings.h"
#include "inject/probes.h"
#include "inject/thread_areas.h"
#include "linux/procfs.h"
#include "process/signals.h"
#include "process/tasks.h"
#include "tracee/ptrace.h"
#include "tracee/space.h"

#include <linux/sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LEAST_STACK = 16 << 10,
};

struct clone_call {
	uint64_t flags;
	struct range stack; /* Empty if the child goes on with its parent's. */
};

/* clone tells only the top. A thread library's stack is a mapping with a guard below it. */
static struct range stack_below(const struct task *parent, uint64_t top)
{
	if (!top)
		return (struct range){ 0 };
	uint64_t start = procfs_guarded_start(parent->tid, space_maps(parent), top - 1);
	return (struct range){ start ? start : top - LEAST_STACK, top };
}

static struct clone_call read_clone_call(const struct task *parent, const struct registers *regs)
{
	struct clone_args args = { 0 };
	switch (registers_syscall_number(regs)) {
	case SYS_clone:
		return (struct clone_call){ registers_syscall_arg(regs, 0),
					    stack_below(parent, registers_syscall_arg(regs, 1)) };
	case SYS_clone3:
		space_read(parent->process->space, registers_syscall_arg(regs, 0), &args,
			   CLONE_ARGS_SIZE_VER0);
		return (struct clone_call){ args.flags,
					    { args.stack, args.stack + args.stack_size } };
	case SYS_vfork:
		return (struct clone_call){ .flags = CLONE_VM | CLONE_VFORK };
	default:
		return (struct clone_call){ 0 };
	}
}

static struct process *process_of_child(struct tracer *tracer, const struct task *parent, int tid,
					uint64_t flags)
{
	if (flags & CLONE_THREAD)
		return parent->process;
	struct space *space =
		flags & CLONE_VM ? parent->process->space : space_fork(tracer, parent, tid);
	space->users += !!(flags & CLONE_VM);
	struct process *process = process_new(tid, space, parent->process->label);
	process->may_ptrace = parent->process->may_ptrace;
	process->unhooked_stops = parent->process->unhooked_stops;
	process->is_detaching = parent->process->is_detaching;
	return process;
}

/* The parent sleeps until the child has called exec or ended. */
static void borrow_state(struct tracer *tracer, struct task *child, struct task *parent)
{
	child->lender = parent;
	parent->borrower = child;
	child->thread = parent->thread;
	child->tree = parent->tree;
	child->area = parent->area;
	child->stack = parent->stack;
	if (child->thread != NO_INDEX)
		tracer->backend->ops->bind_task(tracer->backend, child);
}

static void inherit_state(struct injection *injection, const struct task *parent)
{
	struct tracer *tracer = injection->tracer;
	struct task *child = injection->task;
	child->stack = parent->stack;
	child->area = parent->area;
	task_take_thread_state(tracer, child);
	if (thread_state_of(tracer, child) && thread_state_of(tracer, parent))
		thread_state_of(tracer, child)->flow = thread_state_of(tracer, parent)->flow;
	FOR_EACH(frame, parent->signal_frames) {
		arrput(child->signal_frames, *frame);
		arrlast(child->signal_frames).is_inherited = true;
	}
}

/*
 * A library may bring traced code at any time, and then every thread needs an area. So a process
 * gets its memory with its second thread at the latest, while both are stopped.
 */
static void prepare_for_threads(struct injection *injection, struct task *parent)
{
	struct registers regs;
	if (mappings_reserve_memory(injection) && task_registers(parent, &regs)) {
		area_take(injection, parent);
		registers_set_area(&regs, area_assign(injection->tracer, parent));
		task_set_registers(parent, &regs);
	}
}

static void start_thread(struct injection *injection, struct task *parent, struct range stack)
{
	struct task *child = injection->task;
	prepare_for_threads(injection, parent);
	child->stack = (struct range){ stack.start, stack.end & ~15ULL };
	if (child->process->space->private_memory)
		area_take(injection, child);
	task_take_thread_state(injection->tracer, child);
}

/* Whether another task has opened a traced file since this one's last fork. */
static bool may_have_raced(struct task *parent)
{
	const struct space *space = parent->process->space;
	bool has_raced = parent->seen_mappings != space->mappings_added;
	parent->seen_mappings = space->mappings_added;
	return has_raced;
}

/* Gives a new thread or a forked child all that it counts with. */
static void equip_child(struct tracer *tracer, struct task *parent, struct task *child,
			const struct clone_call *clone_call, struct registers *regs)
{
	struct injection injection = { .tracer = tracer, .task = child };
	bool is_thread = clone_call->flags & CLONE_VM;
	/* With any other status, it stays queued, and calls cannot be injected. */
	if (WIFSTOPPED(child->status) && WSTOPSIG(child->status) == SIGTRAP &&
	    !task_is_at_exit(child))
		task_set_state(child, TASK_STOPPED);
	if (is_thread)
		start_thread(&injection, parent, clone_call->stack);
	else
		inherit_state(&injection, parent);
	mappings_keep_up(&injection);
	injection_end(&injection);
	if (!is_thread && may_have_raced(parent))
		mappings_settle_fork(tracer, child);
	task_set_state(child, TASK_QUEUED);
	if (child->process->space->private_memory)
		registers_set_area(regs, is_thread
						 ? area_assign(tracer, child)
						 : area_inherit(tracer, child, registers_sp(regs)));
}

/* Where traced code made the system call itself, the child's flow begins in mid-block. */
static void begin_flow(struct tracer *tracer, const struct task *parent, const struct task *child,
		       const struct registers *parent_regs)
{
	struct code_location location = location_of_task(tracer, parent, parent_regs, BY_SIGNAL);
	struct thread_state *state = thread_state_of(tracer, child);
	if (!location.is_inside || !state)
		return;
	location_add_break(tracer, &location, -1, false);
	state->flow.last_context = location.context;
	state->flow.last_function_id = location_function_id(&location);
}

/*
 * A new thread that is already exiting is resumed: no parent will report it, and its process waits.
 */
void clone_note_early_stop(struct tracer *tracer, int tid, int status)
{
	for (size_t i = arrlenu(tracer->tasks.early); i-- > 0;)
		if (tracer->tasks.early[i].tid == tid)
			arrdelswap(tracer->tasks.early, i);
	if (stop_event(status) == PTRACE_EVENT_EXIT)
		ptrace(PTRACE_CONT, tid, 0, 0);
	else
		arrput(tracer->tasks.early, ((struct early_task){ tid, status }));
}

/* covtrace inherits orphans. It is also the parent that the first process's threads show. */
static bool is_orphan(int tid)
{
	struct task_status status = procfs_status(tid);
	return status.process == tid && status.parent == getpid();
}

void clone_detach_orphans(struct tracer *tracer, bool all)
{
	for (size_t i = arrlenu(tracer->tasks.early); i-- > 0;) {
		int tid = tracer->tasks.early[i].tid;
		if (!all && !is_orphan(tid))
			continue;
		tracer->tasks.has_detached = true;
		if (!ptrace(PTRACE_DETACH, tid, 0, 0))
			tracer_warn(
				tracer,
				"a process was not followed: its parent was killed as it began");
		arrdelswap(tracer->tasks.early, i);
	}
	if (all)
		arrfree(tracer->tasks.early);
}

/* False if the task has not stopped early. */
static bool take_early_stop(struct tracer *tracer, int tid, int *status)
{
	FOR_EACH(early, tracer->tasks.early) {
		if (early->tid == tid) {
			*status = early->status;
			arrdelswap(tracer->tasks.early, early - tracer->tasks.early);
			return true;
		}
	}
	return false;
}

static bool wait_for_first_stop(struct tracer *tracer, struct task *child)
{
	int status;
	if (take_early_stop(tracer, child->tid, &status))
		task_queue_status(tracer, child, status);
	task_collect_status(tracer, child);
	return task_has_status(child);
}

static void follow_child(struct tracer *tracer, struct task *parent, int tid)
{
	struct registers parent_regs, regs;
	if (!task_registers(parent, &parent_regs))
		return;
	struct clone_call clone_call = read_clone_call(parent, &parent_regs);
	struct task *child =
		task_add(tracer, tid, process_of_child(tracer, parent, tid, clone_call.flags));
	child->extra_options = parent->extra_options;
	dispositions_forget(parent);
	owners_inherit(tracer, child, parent);
	if (!wait_for_first_stop(tracer, child)) {
		task_remove(tracer, child);
		return;
	}
	if (!task_registers(child, &regs)) {
		child->is_ending = true;
		return;
	}
	if (clone_call.flags & CLONE_VM && clone_call.flags & CLONE_VFORK)
		borrow_state(tracer, child, parent);
	else
		equip_child(tracer, parent, child, &clone_call, &regs);
	task_set_registers(child, &regs);
	begin_flow(tracer, parent, child, &parent_regs);
	if (child->process == parent->process)
		return;
	probes_inherit(tracer, child->process);
	if (child->process->space->memory < 0)
		tracer_warn(tracer, "a forked child was measured only in part: its memory cannot "
				    "be read; run with CAP_SYS_PTRACE");
}

void clone_follow(struct tracer *tracer, struct task *parent)
{
	unsigned long tid;
	/* At the parent's last stop, the message would be its exit status. */
	if (!ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) && !task_is_at_exit(parent))
		follow_child(tracer, parent, (int)tid);
}

void clone_let_go(struct tracer *tracer, const struct task *parent)
{
	unsigned long tid;
	int status;
	if (!ptrace(PTRACE_GETEVENTMSG, parent->tid, 0, &tid) && !task_is_at_exit(parent) &&
	    (take_early_stop(tracer, (int)tid, &status) ||
	     wait_for_status((int)tid, 0, &status) > 0))
		ptrace(PTRACE_DETACH, tid, 0, 0);
}

void clone_follow_unreported(struct tracer *tracer, struct task *parent)
{
	struct registers regs;
	if (!task_registers(parent, &regs) || (registers_syscall_number(&regs) != SYS_clone &&
					       registers_syscall_number(&regs) != SYS_clone3 &&
					       registers_syscall_number(&regs) != SYS_fork &&
					       registers_syscall_number(&regs) != SYS_vfork))
		return;
	/* In another PID namespace, the result names somebody else. */
	int tid = (int)registers_syscall_result(&regs);
	struct task_status child = procfs_status(tid);
	if (child.parent == parent->process->pid && child.tracer == getpid() && !child.is_dead &&
	    !task_find(tracer, tid))
		follow_child(tracer, parent, tid);
}
