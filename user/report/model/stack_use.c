#include "report/model/stack_use.h"

#include "report/model/cycles.h"

uint64_t stack_bytes_of(const struct proc *proc)
{
	uint64_t bytes;
	return __builtin_mul_overflow(proc->calls, proc->frame_size, &bytes) ? COUNT_MAX : bytes;
}

struct stack_totals stack_totals_of(const struct profile *profile)
{
	struct stack_totals totals = { 0 };
	FOR_EACH(proc, profile->procs) {
		totals.frames = count_add(totals.frames, proc->calls);
		totals.bytes = count_add(totals.bytes, stack_bytes_of(proc));
	}
	AUTO(cycles_free) struct cycle *cycles = cycles_new(profile);
	FOR_EACH(cycle, cycles) {
		totals.cycle_entries = count_add(totals.cycle_entries, cycle->entries);
		totals.recursive_calls = count_add(totals.recursive_calls, cycle->recursive_calls);
	}
	return totals;
}
