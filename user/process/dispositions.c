#include "process/dispositions.h"

#include "arch/x86_64/machine.h"
#include "arch/x86_64/syscall.h"
#include "inject/mappings.h"
#include "process/unwatched.h"
#include "tracee/ptrace.h"

#include <string.h>
#include <sys/syscall.h>

enum {
	SIGACTION_REACH = 512
};

/* The function that hands a restorer to the kernel follows it. It may use the red zone. */
static void hook(struct space *space, uint64_t restorer)
{
	uint8_t code[SIGACTION_REACH];
	space->has_sought_sigaction = true;
	if (mapping_at(space, restorer) || !space_read(space, restorer, code, sizeof(code)))
		return;
	size_t end = jump_before_syscall(code, sizeof(code), restorer, SYS_rt_sigaction,
					 space->runtime + runtime_symbol(SYMBOL_SIGACTION));
	uint64_t call = restorer + end;
	if (end && !memchr(code + end - JUMP_SIZE, BREAKPOINT, JUMP_SIZE) &&
	    space_write(space, space->runtime + runtime_symbol(SYMBOL_SIGACTION_END), &call,
			sizeof(call)) &&
	    space_write(space, call - JUMP_SIZE, code + end - JUMP_SIZE, JUMP_SIZE))
		space->sigaction_call = call;
}

/* Whether every change from now on will leave the mark, and none is under way. */
static bool sees_changes(const struct task *task, const struct registers *regs)
{
	const struct space *space = task->process->space;
	return task->process->tasks == 1 && space->users == 1 &&
	       !space->memory_habits.may_forbid_growth && !arrlenu(task->signal_frames) &&
	       registers_area(regs) == task->area.address &&
	       registers_pc(regs) - space->runtime >= runtime_size() &&
	       registers_pc(regs) != space->sigaction_call;
}

/* In traced code, the task is moved for the handler. After a wait, it might have to wait on. */
static bool is_harmless_to_err(const struct task *task, const struct registers *regs)
{
	return !mapping_at(task->process->space, registers_pc(regs)) &&
	       (registers_syscall_number(regs) < 0 || !registers_syscall_result(regs));
}

struct dispositions dispositions_of(struct tracer *tracer, struct task *task, int signal)
{
	struct space *space = task->process->space;
	struct thread_state *state = thread_state_of(tracer, task);
	struct known_handlers *known = &task->handlers;
	uint64_t bit = SIGNAL_BIT(signal), restorer = unwatched_trusted_restorer(task, signal);
	struct registers regs;
	if (!restorer || !state || !task_registers(task, &regs) || !sees_changes(task, &regs))
		return procfs_dispositions(&tracer->tasks.dispositions, task->tid, signal);
	if (__atomic_exchange_n(&state->sets_actions, false, __ATOMIC_RELAXED))
		dispositions_forget(task);
	if (known->lasting & bit && is_harmless_to_err(task, &regs))
		return (struct dispositions){ .caught = bit };
	struct dispositions found =
		procfs_dispositions(&tracer->tasks.dispositions, task->tid, signal);
	if (space->sigaction_call) {
		known->lasting |= known->seen & found.caught & bit;
		known->seen |= found.caught & bit;
	} else if (!space->has_sought_sigaction && is_harmless_to_err(task, &regs)) {
		hook(space, restorer);
	}
	return found;
}

void dispositions_check(struct tracer *tracer, struct task *task, int signal)
{
	uint64_t bit = SIGNAL_BIT(signal);
	if (task->handlers.lasting & bit && !thread_state_of(tracer, task)->sets_actions &&
	    !(procfs_dispositions(&tracer->tasks.dispositions, task->tid, signal).caught & bit))
		tracer_warn(tracer,
			    "a program stopped catching signal %d behind its C library's back, so "
			    "some calls may hang under the root; sums are exact",
			    signal);
	dispositions_forget(task);
}
