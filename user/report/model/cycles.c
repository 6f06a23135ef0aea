#include "report/model/cycles.h"

#include <string.h>
#include <sys/param.h>

/* In depth-first order, a context is in a cycle if a call at or below it leads to it or above. */
uint32_t *cycles_find(const struct profile *profile)
{
	size_t count = arrlenu(profile->contexts);
	uint32_t *heads = memset(xcalloc(count, sizeof(*heads)), 0xff, count * sizeof(*heads));
	for (size_t i = count - 1; i > ROOT_CONTEXT; i--) {
		FOR_EACH(call, profile->contexts[i].callees) {
			uint32_t reach = call_is_recursive(profile, i, call) ? call->callee
									     : heads[call->callee];
			if (reach <= i)
				heads[i] = MIN(heads[i], reach);
		}
	}
	for (size_t i = ROOT_CONTEXT + 1; i < count; i++)
		if (heads[i] < i)
			heads[i] = heads[profile->contexts[i].parent];
	return heads;
}

struct cycle *cycles_new(const struct profile *profile)
{
	AUTO(free) uint32_t *heads = cycles_find(profile);
	struct cycle *cycles = NULL;
	for (size_t i = 0; i < arrlenu(profile->procs); i++)
		arrput(cycles, (struct cycle){ .proc = i });
	for (size_t i = 0; i < arrlenu(profile->contexts); i++) {
		const struct context *context = &profile->contexts[i];
		if (heads[i] != NO_INDEX && context->proc != profile->contexts[heads[i]].proc)
			arrput(cycles[profile->contexts[heads[i]].proc].members, context->proc);
		FOR_EACH(call, context->callees) {
			if (heads[call->callee] == NO_INDEX)
				continue;
			struct cycle *cycle = &cycles[profile->contexts[heads[call->callee]].proc];
			if (call_is_recursive(profile, i, call))
				cycle->recursive_calls =
					count_add(cycle->recursive_calls, call->count);
			else if (heads[call->callee] == call->callee)
				cycle->entries = count_add(cycle->entries, call->count);
		}
	}
	return cycles;
}

void cycles_free(struct cycle *cycles)
{
	FOR_EACH(cycle, cycles)
		arrfree(cycle->members);
	arrfree(cycles);
}
