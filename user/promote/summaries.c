/*
 * Untraced code that calls back twice must find the same call open each time. So a function that it
 * may call puts back, before it returns, the open call that it found. The functions under that one
 * need not: their callers are copies, which open a call of their own before anyone looks.
 */
#include "promote/summaries.h"

#include "binary/allocators.h"
#include "promote/refusals.h"
#include "promote/writer.h"

/* The duty passes on to whatever the function leaves for by a tail call. */
static void demand_closing(struct promotion *promotion, uint32_t first)
{
	AUTO(arrfree) uint32_t *pending = NULL;
	arrput(pending, first);
	while (arrlenu(pending)) {
		uint32_t index = arrpop(pending);
		if (promotion->functions[index].must_close_calls)
			continue;
		promotion->functions[index].must_close_calls = true;
		FOR_EACH(site, promotion->request.program->graphs[index].sites)
			if (site->is_tail && site->kind == SITE_DIRECT)
				arrput(pending, site->callee);
	}
}

/* It may start a coroutine by a return, which finds whatever call is open. */
static bool may_switch_stacks(const struct graph *graph)
{
	return graph->switches_stacks || graph->is_loose ||
	       (graph->irregular && !graph->unreadable);
}

static bool calls_switch_of_stacks(const struct graph *graphs)
{
	FOR_EACH(graph, graphs)
		FOR_EACH(site, graph->sites)
			if (site->kind == SITE_DIRECT && may_switch_stacks(&graphs[site->callee]))
				return true;
	return false;
}

/* One that reads its return address may return twice, as setjmp does, from anywhere. */
static bool leaves_call_open(const struct promotion *promotion, uint32_t index)
{
	const struct graph *graph = &promotion->request.program->graphs[index];
	bool closes = promotion->functions[index].must_close_calls;
	FOR_EACH(site, graph->sites)
		if ((site->is_tail || (!closes && !site->never_returns)) &&
		    (!site_is_linked(promotion, site) ||
		     promotion->functions[site->callee].leaves_call_open))
			return true;
	return graph->reads_return_address || (!closes && graph->is_resumed_from_afar);
}

/*
 * When a signal interrupts such a function, the loader walks up through those like it and puts
 * the original return addresses in. It can do that where their frames hang on sp, and their calls
 * are made in the copy, which one that never returns is not.
 */
static bool is_self_contained(const struct promotion *promotion, const struct graph *graph)
{
	FOR_EACH(site, graph->sites)
		if (!site_is_linked(promotion, site) || site->never_returns ||
		    !promotion->functions[site->callee].is_self_contained)
			return false;
	return !graph->reads_return_address && !graph->calls_off_sp;
}

/*
 * A leaf makes no call that returns, and leaves a register alone. Its context lives there, so the
 * thread's stays that of the caller, which has nothing to look up when the leaf returns. Before a
 * call, such as to throw, it takes its place as any other function.
 */
static bool is_leaf(const struct promotion *promotion, const struct graph *graph)
{
	const struct graph_liveness *liveness = &promotion->liveness[graph->index];
	regset busy = graph->writes;
	if (!promotion->is_promoted[graph->index] || promotion->strategy->keeps_original_calls ||
	    graph->reads_return_address || graph->is_resumed_from_afar || graph->jumps_indirectly ||
	    graph->is_hook || liveness->unusual_arguments & REGSET_FLAGS)
		return false;
	FOR_EACH(site, graph->sites)
		if (site->is_tail || !site->never_returns)
			return false;
	for (uint32_t b = 0; b < graph->block_count; b++)
		busy |= liveness->blocks[b].at_start | liveness->blocks[b].at_end;
	return !(busy & REG_BIT(REG_CALL_SCRATCH)) &&
	       !(promotion->request.heap_gib &&
		 image_allocator_at(promotion->request.program->image, graph->function->entry));
}

/*
 * A caller that takes its context from the callee's waits for that one, and so each call for the
 * one before. That shows where the callee is tiny, or where a table's jump or a leaf takes the
 * register, so that the context comes back by way of memory. The caller's own slot is then the
 * quicker way.
 */
static bool delays_caller(const struct promotion *promotion, const struct graph *graph)
{
	enum {
		TINY_SIZE = 64
	};
	struct range body = graph->function->parts[0];
	FOR_EACH(site, graph->sites)
		if (site_calls_leaf(promotion, graph->index, site))
			return true;
	return graph->jumps_indirectly || body.end - body.start <= TINY_SIZE;
}

/* A tail call leaves another context behind, and under a hook the thread may change trees. */
static bool hands_context_back(const struct promotion *promotion, const struct graph *graph)
{
	const struct promoted_function *function = &promotion->functions[graph->index];
	FOR_EACH(site, graph->sites)
		if (site->is_tail && !site->never_returns)
			return false;
	return !function->refusal && !function->is_leaf && function->has_linked_callers &&
	       !graph->reads_return_address && !graph->is_hook &&
	       !promotion->strategy->keeps_original_calls && !delays_caller(promotion, graph) &&
	       !(promotion->liveness[graph->index].at_return & REG_BIT(REG_CALL_SCRATCH));
}

static bool update_summary(void *state, uint32_t index)
{
	struct promotion *promotion = state;
	struct promoted_function *function = &promotion->functions[index];
	bool now_leaves = !function->leaves_call_open && leaves_call_open(promotion, index);
	bool now_shows = function->is_self_contained &&
			 !is_self_contained(promotion, &promotion->request.program->graphs[index]);
	function->leaves_call_open |= now_leaves;
	function->is_self_contained &= !now_shows;
	return now_leaves || now_shows;
}

void summarize_functions(struct promotion *promotion, const struct callers *callers)
{
	const struct graph *graphs = promotion->request.program->graphs;
	promotion->closes_every_call = calls_switch_of_stacks(graphs);
	FOR_EACH(function, promotion->functions) {
		function->must_close_calls = function->leaves_call_open = false;
		function->is_self_contained = !function->refusal;
		function->is_leaf = is_leaf(promotion, &graphs[function - promotion->functions]);
	}
	for (uint32_t index = 0; index < arrlenu(graphs); index++) {
		if (graphs[index].address_escapes || promotion->closes_every_call)
			demand_closing(promotion, index);
		FOR_EACH(site, graphs[index].sites) {
			if (site->callee != NO_INDEX)
				promotion->functions[site->callee].has_linked_callers = true;
			if (site->kind == SITE_DIRECT && !promotion->is_promoted[index])
				demand_closing(promotion, site->callee);
		}
	}
	callers_propagate(callers, update_summary, promotion);
	FOR_EACH(graph, graphs)
		promotion->functions[graph->index].hands_context_back =
			hands_context_back(promotion, graph);
}
