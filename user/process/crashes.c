#include "process/crashes.h"

struct crash_record crash_at(const struct code_location *location, uint32_t context, int signal)
{
	const struct graph *graph = location_graph(location);
	return (struct crash_record){ signal, context, location_function_id(location), NO_INDEX,
				      graph->insns[location->insn].vaddr };
}

struct crash_record crash_find(struct tracer *tracer, const struct task *task,
			       const struct code_location *location, int signal)
{
	if (location->plan)
		return crash_at(location, location_running_context(tracer, location), signal);
	const struct thread_state *state = thread_state_of(tracer, task);
	uint64_t call = state ? state->flow.open_call : UNKNOWN_CALL;
	return (struct crash_record){ signal, CALL_CONTEXT(call), NO_FUNCTION, CALL_SITE(call), 0 };
}
