/* Finds the traced code to blame for a crash, where no context tells which call is open. */
#include "process/crashes.h"

#include "linux/unwinder.h"
#include "once/internal.h"

enum {
	MOST_FRAMES = 256
};

struct caller_search {
	const struct space *space;
	unsigned int frames;
	struct code_location call;
};

/* The call that returns to this address; its plan is NULL in untraced code. */
static struct code_location call_before(const struct space *space, uint64_t return_address)
{
	return location_at(space, return_address - 1);
}

static int visit_frame(Dwfl_Frame *frame, void *argument)
{
	struct caller_search *search = argument;
	Dwarf_Addr ip;
	bool was_interrupted;
	if (search->frames++ == MOST_FRAMES || !dwfl_frame_pc(frame, &ip, &was_interrupted))
		return DWARF_CB_ABORT;
	search->call =
		was_interrupted ? location_at(search->space, ip) : call_before(search->space, ip);
	return search->call.plan ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Without contexts no call is on record, so the stack is unwound, by the files' own tables. */
static struct code_location unwind_to_traced_code(const struct task *task)
{
	struct caller_search search = { .space = task->process->space };
	AUTO(dwfl_end) Dwfl *dwfl = unwinder_open(task->tid);
	if (dwfl)
		dwfl_getthread_frames(dwfl, task->tid, visit_frame, &search);
	return search.call;
}

/*
 * After a call to where there is no code, nothing can be unwound, but the return address is on top.
 */
static struct code_location innermost_traced_call(const struct task *task,
						  const struct code_location *location)
{
	const struct space *space = task->process->space;
	uint8_t code;
	if (!space_read(space, location->ip, &code, sizeof(code)))
		return call_before(space, space_word(space, location->sp));
	return unwind_to_traced_code(task);
}

struct crash_record once_find_crash(struct tracer *tracer, const struct task *task,
				    const struct code_location *location, int signal)
{
	(void)tracer;
	struct code_location traced =
		location->plan ? *location : innermost_traced_call(task, location);
	return traced.plan ? crash_at(&traced, 0, signal)
			   : (struct crash_record){ .signal = signal };
}
