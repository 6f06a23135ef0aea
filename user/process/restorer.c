#include "process/restorer.h"

#include "arch/x86_64/machine.h"
#include "linux/unwinder.h"
#include "shared/runtime.h"
#include "tracee/ptrace.h"

#include <ucontext.h>

_Static_assert(offsetof(struct signal_context, note) ==
		       offsetof(ucontext_t, uc_mcontext.__reserved1),
	       "The note must lie in the reserved words");
_Static_assert(sizeof(struct signal_context) <= offsetof(ucontext_t, uc_sigmask), "And end there");

static const uint64_t hook_code = RESTORER_HOOK;

/* This is the first handler to use it, so no other thread is running it. */
static bool hook(const struct task *task, uint64_t restorer)
{
	struct space *space = task->process->space;
	uint64_t code = space_word(space, restorer);
	if (code != RESTORER_CODE || restorer == space->restorer)
		return code == RESTORER_HOOK;
	space->restorer = restorer;
	space->is_restorer_hooked = unwinder_knows_signal_frame(task->tid, restorer) &&
				    space_write(space, restorer, &hook_code, sizeof(hook_code));
	return space->is_restorer_hooked;
}

struct return_note restorer_note(const struct task *task, const struct signal_frame *frame)
{
	return (struct return_note){
		.context = remote(frame->context),
		.area = remote(task->area.address),
		.promoted_context = remote(frame->promoted_context),
		.shown_sp = frame->location.sp,
		.shown_ip = frame->location.ip,
		.real_sp = frame->real_sp,
		.real_ip = frame->real_ip,
	};
}

bool restorer_leave_note(const struct task *task, const struct signal_frame *frame)
{
	struct return_note note = restorer_note(task, frame);
	return hook(task, frame->restorer) &&
	       space_write(task->process->space,
			   frame->context + offsetof(struct signal_context, note), &note,
			   sizeof(note));
}

bool restorer_is_running(const struct task *task, const struct signal_frame *frame)
{
	const struct space *space = task->process->space;
	struct registers regs;
	if (!task_registers(task, &regs))
		return false;
	uint64_t ip = registers_pc(&regs);
	if (ip - space->runtime < runtime_size())
		ip = space_word(space, registers_sp(&regs));
	return ip - frame->restorer <= RESTORER_SIZE;
}

void restorer_renew(const struct space *space)
{
	if (space->is_restorer_hooked && space_word(space, space->restorer) == RESTORER_CODE)
		space_write_or_warn(space, space->restorer, &hook_code, sizeof(hook_code),
				    "the restorer's hook");
}
