/*
 * Without the step, the loader sets the registers to what the handler should see before the kernel
 * saves them, and leaves the note in the thread's area. It then knows neither where the frame is,
 * nor what it returns to. The first it looks for if it has to; for the second it trusts the streak.
 */
#include "process/unwatched.h"

#include "arch/x86_64/machine.h"
#include "inject/mappings.h"
#include "inject/thread_areas.h"
#include "process/dispositions.h"
#include "process/restorer.h"
#include "process/syscalls/restart.h"
#include "process/tripwire.h"
#include "tracee/batch.h"
#include "tracee/ptrace.h"

enum {
	TRUSTED_STREAK = 16,
	MOST_FRAME_SIZE = 32 << 10,	/* With the largest register file. */
	MOST_HANDLER_STACK = 256 << 10, /* That is searched, on an alternate stack. */
	FRAME_ALIGNMENT = 16,
};

/* How often in a row a signal's handler has returned unwatched, and to what. */
struct streak {
	int signal;
	uint32_t length;
	uint64_t restorer;
};

static struct streak *streak_of(struct task *task, int signal)
{
	FOR_EACH(streak, task->streaks)
		if (streak->signal == signal)
			return streak;
	arrput(task->streaks, (struct streak){ .signal = signal });
	return &arrlast(task->streaks);
}

uint64_t unwatched_trusted_restorer(struct task *task, int signal)
{
	const struct streak *streak = streak_of(task, signal);
	return streak->length == TRUSTED_STREAK ? streak->restorer : 0;
}

/* A routine needs its anchor back. A child of vfork has no state of its own. */
static bool may_go_unwatched(const struct task *task, uint64_t ip)
{
	return !arrlenu(task->signal_frames) && !task->lender && task->thread != NO_INDEX &&
	       ip - task->process->space->runtime >= runtime_size();
}

bool unwatched_begin(const struct tracer *tracer, const struct task *task,
		     const struct signal_frame *frame)
{
	struct thread_state *state = thread_state_of(tracer, task);
	struct interrupted_state interrupted = frame->interrupted;
	interrupted.note = restorer_note(task, frame);
	if (!frame->has_note || frame->is_fault || !may_go_unwatched(task, frame->real_ip) ||
	    !space_write(task->process->space,
			 task->area.address + offsetof(struct thread_area, interrupted),
			 &interrupted, sizeof(interrupted)))
		return false;
	state->unwatched_frame = frame->context;
	state->has_returned = false;
	return true;
}

/* The frame would overwrite what a copy has put aside below the shown stack pointer. */
static bool may_show_early(struct task *task, const struct signal_frame *frame,
			   const struct registers *regs)
{
	return frame->location.sp == registers_sp(regs) &&
	       space_word(task->process->space, frame->restorer) == RESTORER_HOOK &&
	       tripwire_prepare(task, regs);
}

static bool show_early(struct tracer *tracer, struct task *task, const struct streak *streak,
		       struct registers regs, bool is_traced)
{
	struct signal_frame frame = { .context = UNSEEN_FRAME,
				      .location = location_of_task(tracer, task, &regs, BY_SIGNAL),
				      .restorer = streak->restorer,
				      .signal = streak->signal,
				      .has_note = true,
				      .is_unwatched = true };
	if (is_traced ? !may_show_early(task, &frame, &regs)
		      : frame.location.ip != registers_pc(&regs))
		return false;
	signal_set_state_aside(tracer, task, &frame, &regs);
	if (!unwatched_begin(tracer, task, &frame)) {
		thread_state_of(tracer, task)->flow = frame.interrupted.flow;
		return false;
	}
	arrput(task->signal_frames, frame);
	if (!is_traced)
		return true;
	location_restore_callers(task, &frame.location, &regs);
	registers_set_pc(&regs, frame.location.ip);
	registers_set_tripwire(&regs);
	task_set_registers(task, &regs);
	return true;
}

bool unwatched_is_guarded(const struct task *task)
{
	struct registers regs;
	return !restart_is_pending(task) && task_registers(task, &regs) &&
	       mapping_at(task->process->space, registers_pc(&regs));
}

bool unwatched_deliver(struct tracer *tracer, struct task *task, int signal)
{
	const struct streak *streak = streak_of(task, signal);
	struct registers regs;
	if (streak->length < TRUSTED_STREAK || !task_registers(task, &regs) ||
	    !may_go_unwatched(task, registers_pc(&regs)) || restart_is_due(&regs) ||
	    registers_area(&regs) != task->area.address)
		return false;
	bool is_traced = mapping_at(task->process->space, registers_pc(&regs));
	struct range ranges[] = { range_from(task->area.address, sizeof(struct thread_area)),
				  range_from(streak->restorer, sizeof(uint64_t)),
				  range_from(registers_sp(&regs), BATCH_RANGE_SIZE) };
	struct batch batch;
	batch_begin(&batch, task, ranges, is_traced ? COUNT_OF(ranges) : 1);
	bool is_shown = show_early(tracer, task, streak, regs, is_traced);
	batch_end(&batch);
	return is_shown;
}

/* Sets the frame's address, if it begins in that stretch of a stack. */
static bool search_stack(const struct task *task, struct signal_frame *frame, uint64_t start,
			 uint64_t size)
{
	uint64_t words[PAGE_SIZE / sizeof(uint64_t)];
	for (uint64_t page = start & PAGE_MASK; page < start + size; page += PAGE_SIZE) {
		if (!space_read(task->process->space, page, words, sizeof(words)))
			continue;
		for (size_t i = 1; i < COUNT_OF(words); i += FRAME_ALIGNMENT / sizeof(*words)) {
			uint64_t address = page + i * sizeof(*words);
			struct handler_stack stack;
			/* On the way out, a call from the restorer has taken its place. */
			if (address < start || words[i] - frame->restorer > RESTORER_SIZE ||
			    !space_read(task->process->space, address, &stack, sizeof(stack)) ||
			    stack.saved.registers.sp != frame->location.sp)
				continue;
			frame->context = address + RETURN_ADDRESS_SIZE;
			frame->alternate_stack = alternate_stack_of(&stack.saved, frame->context);
			return true;
		}
	}
	return false;
}

/*
 * The runtime names a frame that the handler has changed. Any other lies above the handler's stack
 * pointer, which on the spare stack is the routine's, or if it has left or switched stacks, below
 * the old one.
 */
static bool find_frame(const struct task *task, struct signal_frame *frame, uint64_t hint)
{
	struct registers regs;
	if (hint != UNSEEN_FRAME) {
		frame->context = hint;
		return true;
	}
	if (!task_registers(task, &regs))
		return false;
	uint64_t sp = registers_sp(&regs);
	if (area_has_stack_at(task, sp) &&
	    search_stack(task, frame,
			 space_word(task->process->space, task->area.address + AREA_ANCHOR),
			 MOST_HANDLER_STACK))
		return true;
	return search_stack(task, frame, sp - RETURN_ADDRESS_SIZE, MOST_HANDLER_STACK) ||
	       search_stack(task, frame, frame->location.sp - MOST_FRAME_SIZE, MOST_FRAME_SIZE);
}

static void extend_streak(struct streak *streak, uint64_t restorer)
{
	if (streak->restorer != restorer)
		streak->length = 0;
	streak->restorer = restorer;
	streak->length += streak->length < TRUSTED_STREAK;
}

/* There was no handler after all, so the signal may be killing the task. */
static void withdraw_frame(struct tracer *tracer, struct task *task)
{
	struct signal_frame frame = arrpop(task->signal_frames);
	thread_state_of(tracer, task)->flow = frame.interrupted.flow;
	task->crash = tracer->job.strategy->find_crash(tracer, task, &frame.location, frame.signal);
	dispositions_forget(task);
}

void unwatched_note_return(struct task *task, const struct signal_frame *frame)
{
	struct streak *streak = streak_of(task, frame->signal);
	if (frame->streak > streak->length && streak->restorer == frame->restorer)
		streak->length = frame->streak;
}

void unwatched_catch_up(struct tracer *tracer, struct task *task)
{
	struct thread_state *state = thread_state_of(tracer, task);
	struct signal_frame *frame = task->signal_frames;
	if (!arrlenu(task->signal_frames) || !frame->is_unwatched || !state)
		return;
	struct streak *streak = streak_of(task, frame->signal);
	uint64_t hint = state->unwatched_frame;
	frame->is_unwatched = false;
	state->unwatched_frame = 0;
	if (state->has_returned && !restorer_is_running(task, frame)) {
		extend_streak(streak, frame->restorer);
		arrsetlen(task->signal_frames, 0);
		return;
	}
	frame->streak = streak->length;
	streak->length = 0;
	if (frame->context == UNSEEN_FRAME && tripwire_undo(task)) {
		withdraw_frame(tracer, task);
		return;
	}
	dispositions_check(tracer, task, frame->signal);
	if (frame->context != UNSEEN_FRAME)
		return;
	if (find_frame(task, frame, hint)) {
		frame->has_note = restorer_leave_note(task, frame);
		return;
	}
	/* It has been left by longjmp, and overwritten. */
	location_add_break(tracer, &frame->location, 1, false);
	arrsetlen(task->signal_frames, 0);
}
