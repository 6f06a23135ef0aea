#include "cfg/callers.h"

/* Counts each call at `places[callee]`, and lists the caller there if `callers` is given. */
static void pass_over_calls(const struct program *program, uint32_t *places, uint32_t *callers)
{
	AUTO(free) uint32_t *last_caller = xcalloc(arrlenu(program->graphs), sizeof(*last_caller));
	for (uint32_t g = 0; g < arrlenu(program->graphs); g++) {
		FOR_EACH(site, program->graphs[g].sites) {
			if (site->kind != SITE_DIRECT || last_caller[site->callee] == g + 1)
				continue;
			last_caller[site->callee] = g + 1;
			if (callers)
				callers[places[site->callee]] = g;
			places[site->callee]++;
		}
	}
}

struct callers callers_find(const struct program *program)
{
	size_t count = arrlenu(program->graphs);
	struct callers calls = { .graph_count = count,
				 .starts = xcalloc(count + 2, sizeof(uint32_t)) };
	pass_over_calls(program, calls.starts + 2, NULL);
	for (size_t g = 2; g < count + 2; g++)
		calls.starts[g] += calls.starts[g - 1];
	calls.list = xcalloc(calls.starts[count + 1], sizeof(uint32_t));
	pass_over_calls(program, calls.starts + 1, calls.list);
	return calls;
}

void callers_free(struct callers *callers)
{
	free(callers->starts);
	free(callers->list);
}

void callers_propagate(const struct callers *callers, bool (*update)(void *state, uint32_t graph),
		       void *state)
{
	size_t count = callers->graph_count;
	AUTO(free) bool *is_settled = xcalloc(count, sizeof(bool));
	AUTO(free) uint32_t *queue = xcalloc(count, sizeof(*queue));
	for (uint32_t g = 0; g < count; g++)
		queue[g] = g;
	for (size_t head = 0, tail = count; head < tail; head++) {
		uint32_t callee = queue[head % count];
		is_settled[callee] = true;
		if (!update(state, callee))
			continue;
		FOR_EACH_CALLER(caller, *callers, callee) {
			if (is_settled[*caller])
				queue[tail++ % count] = *caller;
			is_settled[*caller] = false;
		}
	}
}
