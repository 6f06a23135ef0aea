#include "trace/crashes.h"

#include "kernel/unwinder.h"
#include "trace/control.h"

enum {
	MOST_FRAMES = 256
};

struct caller_search {
	const struct space *space;
	unsigned int frames;
	struct spot call;
};

/* The call that returns to this address; its plan is NULL in untraced code. */
static struct spot call_before(const struct space *space, uint64_t return_address)
{
	return spot_at(space, return_address - 1);
}

static int visit_frame(Dwfl_Frame *frame, void *argument)
{
	struct caller_search *search = argument;
	Dwarf_Addr ip;
	bool was_interrupted;
	if (search->frames++ == MOST_FRAMES || !dwfl_frame_pc(frame, &ip, &was_interrupted))
		return DWARF_CB_ABORT;
	search->call =
		was_interrupted ? spot_at(search->space, ip) : call_before(search->space, ip);
	return search->call.plan ? DWARF_CB_ABORT : DWARF_CB_OK;
}

/* Without contexts no call is on record, so the stack is unwound, by the files' own tables. */
static struct spot unwind_to_traced_code(const struct task *task)
{
	struct caller_search search = { .space = task->process->space };
	AUTO(dwfl_end) Dwfl *dwfl = unwinder_open(task->tid);
	if (dwfl)
		dwfl_getthread_frames(dwfl, task->tid, visit_frame, &search);
	return search.call;
}

/* After a call to where there is no code, nothing can be unwound, but the return address is on top.
 */
static struct spot innermost_traced_call(const struct task *task, const struct spot *spot)
{
	const struct space *space = task->process->space;
	uint8_t code;
	if (!space_read(space, spot->ip, &code, sizeof(code)))
		return call_before(space, space_word(space, spot->sp));
	return unwind_to_traced_code(task);
}

static struct crash_record crash_at(const struct spot *spot, uint32_t context, int signal)
{
	const struct graph *graph = spot_graph(spot);
	return (struct crash_record){ signal, context, spot_function_id(spot), NO_INDEX,
				      graph->insns[spot->insn].vaddr };
}

struct crash_record crash_find(struct tracer *tracer, const struct task *task,
			       const struct spot *spot, int signal)
{
	if (tracer->counting == COUNT_ONCE) {
		struct spot traced = spot->plan ? *spot : innermost_traced_call(task, spot);
		return traced.plan ? crash_at(&traced, 0, signal)
				   : (struct crash_record){ .signal = signal };
	}
	if (spot->plan)
		return crash_at(spot, spot_running_context(tracer, spot), signal);
	const struct thread_state *state = task_state(tracer, task);
	uint64_t call = state ? state->flow.open_call : UNKNOWN_CALL;
	return (struct crash_record){ signal, CALL_CONTEXT(call), NO_FUNCTION, CALL_SITE(call), 0 };
}
