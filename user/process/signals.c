/*
 * A task with a caught signal is single-stepped into the handler. There the kernel has built the
 * signal frame, and the loader replaces the copy's address in it by the original one. It then
 * watches the task's system calls. At sigreturn it puts the real address back, or follows the
 * handler's change of it. If the stack shows that the handler was left by longjmp, the interrupted
 * code gets a break.
 */
#include "process/signals.h"

#include "arch/x86_64/machine.h"
#include "inject/memory.h"
#include "inject/thread_areas.h"
#include "linux/procfs.h"
#include "process/dispositions.h"
#include "process/restorer.h"
#include "process/shadow_stack.h"
#include "process/syscalls/restart.h"
#include "process/unwatched.h"
#include "shared/runtime.h"
#include "tracee/batch.h"
#include "tracee/ptrace.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>

static bool may_be_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

static bool is_fault(const siginfo_t *info)
{
	return info->si_code > 0 && may_be_fault(info->si_signo);
}

static bool is_ignored_by_default(int signal)
{
	return signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
}

static bool stops_by_default(int signal)
{
	return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* A fault with no handler is certain to kill, so a core file may as well show the original code. */
static void prepare_death(struct tracer *tracer, struct task *task, const siginfo_t *info)
{
	struct registers regs;
	if (!task_registers(task, &regs))
		return;
	struct code_location location =
		location_of_task(tracer, task, &regs, is_fault(info) ? BY_FAULT : BY_SIGNAL);
	task->crash = tracer->job.strategy->find_crash(tracer, task, &location, info->si_signo);
	if (!is_fault(info))
		return;
	location_add_break(tracer, &location, 1, true);
	location_restore_callers(task, &location, &regs);
	task->is_ending = true;
	registers_set_pc(&regs, location.ip);
	registers_set_sp(&regs, location.sp);
	task_set_registers(task, &regs);
}

static enum delivery prepare_default(struct tracer *tracer, struct task *task,
				     const siginfo_t *info)
{
	if (stops_by_default(info->si_signo))
		return DELIVERY_PLAIN;
	prepare_death(tracer, task, info);
	return is_fault(info) || task->process->tasks == 1 ? DELIVERY_PLAIN : DELIVERY_STEPPED;
}

/* These two give the address of the instruction, which may be in a copy or a uprobe's slot. */
static void correct_fault_address(struct tracer *tracer, const struct task *task, siginfo_t *info)
{
	struct registers regs;
	if (!is_fault(info) || (info->si_signo != SIGILL && info->si_signo != SIGFPE) ||
	    !task_registers(task, &regs))
		return;
	info->si_addr = remote(location_of_task(tracer, task, &regs, BY_FAULT).ip);
	ptrace(PTRACE_SETSIGINFO, task->tid, 0, info);
}

enum delivery signal_prepare_delivery(struct tracer *tracer, struct task *task, int signal)
{
	bool is_guarded = !may_be_fault(signal) && unwatched_is_guarded(task);
	if (is_guarded && unwatched_deliver(tracer, task, signal))
		return DELIVERY_PLAIN;
	struct dispositions status = dispositions_of(tracer, task, signal);
	uint64_t bit = SIGNAL_BIT(signal);
	bool is_caught = status.caught & bit;
	/* Untraced, an ignored signal is dropped when it is sent, and wakes nobody. */
	if (!is_caught && (status.ignored & bit || is_ignored_by_default(signal))) {
		restart_call(tracer, task);
		return DELIVERY_DROPPED;
	}
	restart_end(task);
	siginfo_t info = { .si_signo = signal };
	if (!task->process->space->has_traced_code ||
	    (may_be_fault(signal) && ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info)))
		return DELIVERY_PLAIN;
	if (shadow_stack_has_faulted(&info))
		tracer_warn(tracer,
			    "a program faulted on its shadow stack, which covtrace does not "
			    "keep up; run it without one");
	task->entering.is_fault = is_fault(&info);
	if (!is_caught)
		return prepare_default(tracer, task, &info);
	correct_fault_address(tracer, task, &info);
	return is_fault(&info) || is_guarded || !unwatched_deliver(tracer, task, signal)
		       ? DELIVERY_STEPPED
		       : DELIVERY_PLAIN;
}

static void abandon_frame(struct tracer *tracer, struct task *task, size_t index)
{
	const struct signal_frame *frame = &task->signal_frames[index];
	if (!frame->is_inherited)
		location_add_break(tracer, &frame->location, 1, frame->is_fault);
	arrdel(task->signal_frames, index);
}

static void write_pc_and_sp(const struct space *space, uint64_t context, uint64_t ip, uint64_t sp)
{
	uint64_t registers = context + offsetof(struct signal_context, registers);
	space_write_or_warn(space, registers + offsetof(struct saved_registers, sp),
			    (uint64_t[]){ sp, ip }, 16, "a signal frame");
}

/* Whether the task, with its stack pointer there, has left the handler for good. */
static bool is_left(const struct task *task, const struct signal_frame *frame, uint64_t sp)
{
	if (area_has_stack_at(task, sp))
		return false;
	if (frame->alternate_stack.end)
		return !range_holds(frame->alternate_stack, sp) || sp > frame->context;
	if (range_holds(task->stack, sp) && range_holds(task->stack, frame->context) &&
	    sp > frame->context)
		return true;
	uint64_t saved_stack = frame->context + offsetof(struct signal_context, link);
	return space_word(task->process->space, saved_stack) != 0;
}

static void drop_left_frames(struct tracer *tracer, struct task *task, uint64_t sp)
{
	while (arrlenu(task->signal_frames) && is_left(task, &arrlast(task->signal_frames), sp))
		abandon_frame(tracer, task, arrlenu(task->signal_frames) - 1);
}

struct range alternate_stack_of(const struct signal_context *saved, uint64_t context)
{
	struct range stack = { saved->stack_start, saved->stack_start + saved->stack_size };
	return range_holds(stack, context) ? stack : (struct range){ 0 };
}

/* Not if another thread took the handler away meanwhile: then an instruction was stepped. */
static bool is_at_handler(const struct task *task)
{
	siginfo_t info;
	return !ptrace(PTRACE_GETSIGINFO, task->tid, 0, &info) && info.si_code == SIGTRAP;
}

void signal_set_state_aside(struct tracer *tracer, const struct task *task,
			    struct signal_frame *frame, const struct registers *regs)
{
	struct thread_state *state = thread_state_of(tracer, task);
	struct thread_area area;
	frame->real_ip = registers_pc(regs);
	frame->real_sp = registers_sp(regs);
	if (task->process->space->private_memory &&
	    space_read(task->process->space, registers_area(regs), &area,
		       offsetof(struct thread_area, arena))) {
		frame->promoted_context = (uintptr_t)area.context;
		frame->anchor = area.anchor;
		frame->interrupted.side =
			(struct side_window){ .start = area.side.start, .bias = area.side.bias };
	}
	if (!state)
		return;
	frame->interrupted.flow = state->flow;
	state->flow.open_call = CALL_WORD(task->tree.root, SITE_HANDLER);
	state->flow.continuing_frame = 0;
}

static void add_frame(struct tracer *tracer, struct task *task, int signal, struct registers regs)
{
	const struct space *space = task->process->space;
	struct handler_stack stack;
	if (!space_read(space, registers_signal_context(&regs) - RETURN_ADDRESS_SIZE, &stack,
			sizeof(stack)))
		return;
	struct signal_frame frame = { .context = registers_signal_context(&regs),
				      .signal = signal,
				      .restorer = stack.restorer,
				      .is_fault = task->entering.is_fault };
	registers_from_saved(&regs, &stack.saved.registers);
	drop_left_frames(tracer, task, registers_sp(&regs));
	for (size_t i = arrlenu(task->signal_frames); i-- > 0;)
		if (task->signal_frames[i].context == frame.context)
			abandon_frame(tracer, task, i);

	frame.alternate_stack = alternate_stack_of(&stack.saved, frame.context);
	frame.location =
		location_of_task(tracer, task, &regs, frame.is_fault ? BY_FAULT : BY_SIGNAL);
	signal_set_state_aside(tracer, task, &frame, &regs);
	if (space->private_memory && registers_area(&regs) == task->area.address)
		frame.has_note = restorer_leave_note(task, &frame);
	frame.is_unwatched = unwatched_begin(tracer, task, &frame);
	arrput(task->signal_frames, frame);
	task_die_with_tracer(task, signal_hides_pc(task));
	location_restore_callers(task, &frame.location, &regs);
	if (frame.location.ip != registers_pc(&regs))
		write_pc_and_sp(space, frame.context, frame.location.ip, frame.location.sp);
}

void signal_enters_handler(struct tracer *tracer, struct task *task, int signal)
{
	struct registers regs;
	if (!is_at_handler(task) || !task_registers(task, &regs))
		return;
	struct range ranges[] = { range_from(registers_sp(&regs), sizeof(struct handler_stack)),
				  range_from(task->area.address, sizeof(struct thread_area)) };
	struct batch batch;
	batch_begin(&batch, task, ranges, COUNT_OF(ranges));
	add_frame(tracer, task, signal, regs);
	batch_end(&batch);
}

/* A forked child must not go on in a context of its parent's tree. */
static void disown_context(struct tracer *tracer, struct signal_frame *frame,
			   struct registers *regs)
{
	const struct code_location *location = &frame->location;
	if (!location->plan || !plan_promotes(location->plan, location->function_index))
		return;
	location_disown_call(tracer, frame->promoted_context, regs);
	registers_replace_value(regs, frame->promoted_context, SINK_ADDRESS);
	frame->promoted_context = SINK_ADDRESS;
	tracer->backend->ops->lose_function(tracer->backend, location_function_id(location));
}

static void restore_flow(struct tracer *tracer, const struct task *task,
			 const struct signal_frame *frame, uint64_t area)
{
	const struct space *space = task->process->space;
	if (thread_state_of(tracer, task))
		thread_state_of(tracer, task)->flow = frame->interrupted.flow;
	if (!space->private_memory || area != task->area.address)
		return;
	space_write_or_warn(space, area + AREA_CONTEXT, &frame->promoted_context, sizeof(uint64_t),
			    "a thread's context");
	space_write_or_warn(space, area + AREA_ANCHOR, &frame->anchor, sizeof(uint64_t),
			    "a thread's context");
	space_write_or_warn(space, area + AREA_SIDE_START, &frame->interrupted.side,
			    sizeof(struct side_window), "a thread's context");
}

/* A uprobe counts again when the instruction that faulted is tried again. */
static void resume_in_place(struct tracer *tracer, const struct signal_frame *frame)
{
	struct code_location location = frame->location;
	bool is_promoted = location.plan && plan_promotes(location.plan, location.function_index);
	if (frame->is_inherited || location.began_call) {
		location_add_break(tracer, &location, frame->is_inherited ? -1 : 1, false);
	} else if (location.was_counted && !is_promoted) {
		location_add_break(tracer, &location, 1, false);
		location.was_counted = false;
		location_add_break(tracer, &location, -1, false);
	}
}

static void return_from_handler(struct tracer *tracer, struct task *task, size_t index,
				struct registers regs)
{
	const struct space *space = task->process->space;
	struct signal_frame frame = task->signal_frames[index];
	struct signal_context saved;
	arrdel(task->signal_frames, index);
	if (!space_read(space, frame.context, &saved, sizeof(saved)))
		return;
	registers_from_saved(&regs, &saved.registers);
	if (frame.is_inherited)
		disown_context(tracer, &frame, &regs);
	restore_flow(tracer, task, &frame, registers_area(&regs));
	if ((registers_pc(&regs) == frame.location.ip &&
	     registers_sp(&regs) == frame.location.sp) ||
	    (registers_pc(&regs) == frame.real_ip && registers_sp(&regs) == frame.real_sp)) {
		registers_set_pc(&regs, frame.real_ip);
		registers_set_sp(&regs, frame.real_sp);
		resume_in_place(tracer, &frame);
		unwatched_note_return(task, &frame);
		/* Its entry probe will fire again. */
		if (frame.location.was_counted && thread_state_of(tracer, task) &&
		    frame.location.plan->probes.functions[frame.location.function_index]
				    .entry_insn == frame.location.insn)
			thread_state_of(tracer, task)->flow.continuing_frame =
				frame.interrupted.flow.last_frame;
	} else {
		if (!frame.is_inherited)
			location_add_break(tracer, &frame.location, 1, frame.is_fault);
		location_jump(tracer, task, &frame.location, &regs);
	}
	registers_to_saved(&regs, &saved.registers);
	space_write_or_warn(space, frame.context, &saved, offsetof(struct signal_context, note),
			    "a signal frame");
}

void signal_watch_call(struct tracer *tracer, struct task *task, const struct registers *regs)
{
	if (registers_syscall_number(regs) != SYS_rt_sigreturn) {
		drop_left_frames(tracer, task, registers_sp(regs));
		return;
	}
	for (size_t i = arrlenu(task->signal_frames); i-- > 0;) {
		if (task->signal_frames[i].context == registers_sp(regs)) {
			return_from_handler(tracer, task, i, *regs);
			return;
		}
	}
}

bool signal_hides_pc(const struct task *task)
{
	FOR_EACH(frame, task->signal_frames)
		if (frame->real_ip != frame->location.ip && !frame->has_note)
			return true;
	return false;
}

void signal_break_frames(struct tracer *tracer, struct task *task)
{
	unwatched_catch_up(tracer, task);
	FOR_EACH(frame, task->signal_frames)
		if (!frame->is_inherited)
			location_add_break(tracer, &frame->location, 1, frame->is_fault);
}

/* Nobody will put the context back, and the sink is safe for any code to count in. */
void signal_release_frames(struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs))
		return;
	unwatched_catch_up(tracer, task);
	drop_left_frames(tracer, task, registers_sp(&regs));
	bool is_in_copy = false;
	FOR_EACH(frame, task->signal_frames) {
		struct signal_context saved;
		if (frame->real_ip == frame->location.ip ||
		    !space_read(space, frame->context, &saved, sizeof(saved)) ||
		    (saved.registers.ip != frame->location.ip &&
		     saved.registers.ip != frame->real_ip))
			continue;
		write_pc_and_sp(space, frame->context, frame->real_ip, frame->real_sp);
		is_in_copy = true;
		if (frame->location.plan)
			tracer->backend->ops->lose_function(tracer->backend,
							    location_function_id(&frame->location));
	}
	if (is_in_copy && task->area.address)
		area_blank(task, registers_thread_pointer(&regs));
	signal_break_frames(tracer, task);
	arrfree(task->signal_frames);
}
