/*
 * A loop with a constant number of rounds is often unrolled, or becomes a call of memset. Its
 * counts follow from that of its start, whatever is left of its code.
 */
#include "statements/deduction/deduction.h"

struct multiple {
	uint32_t node;
	uint32_t factor;
	uint64_t old_total;
};

static bool may_have_run(const struct solver *solver, uint32_t node)
{
	return solver->facts[node].total || solver->facts[node].doubt;
}

/* A way out of the loop that was never taken keeps a test from having a post-dominator in it. */
static uint32_t next_in_round(const struct solver *solver, uint32_t index)
{
	const struct source_function *function = solver->function;
	const struct node *node = &function->nodes[index];
	if (node->kind != NODE_TEST || node->is_loop_test)
		return node->post_dominator;
	uint32_t a = node_successor(function, index, 0), b = node_successor(function, index, 1);
	if (may_have_run(solver, a) == may_have_run(solver, b))
		return node->post_dominator;
	return may_have_run(solver, a) ? a : b;
}

/* The nodes that every round passes once, and the test with its arms. */
static struct multiple *find_multiples(const struct solver *solver, uint32_t test)
{
	const struct source_function *function = solver->function;
	const struct node *nodes = function->nodes;
	uint32_t rounds = nodes[test].rounds, body = node_successor(function, test, 0);
	struct multiple *multiples = NULL;
	arrput(multiples, ((struct multiple){ test, .factor = rounds + 1 }));
	arrput(multiples, ((struct multiple){ body, .factor = rounds }));
	arrput(multiples, ((struct multiple){ node_successor(function, test, 1), .factor = 1 }));
	for (uint32_t at = next_in_round(solver, body);
	     at != NO_INDEX && at > body && nodes[at].loop_depth >= nodes[test].loop_depth;
	     at = next_in_round(solver, at))
		if (nodes[at].loop_depth <= nodes[test].loop_depth + 1 && !nodes[at].is_loop_test &&
		    nodes[at].kind != NODE_WAYPOINT)
			arrput(multiples, ((struct multiple){ at, .factor = rounds }));
	return multiples;
}

static void count_loop(struct solver *solver, uint32_t test)
{
	AUTO(arrfree) struct multiple *multiples = find_multiples(solver, test);
	solver->stamp++;
	FOR_EACH(multiple, multiples) {
		struct node_facts *facts = &solver->facts[multiple->node];
		facts->slice = solver->stamp;
		multiple->old_total = facts->doubt ? 0 : facts->total;
		facts->total = facts->doubt = 0;
	}
	solver_uncount_stamped(solver);
	for (size_t i = 0, count = arrlenu(solver->shares); i < count; i++) {
		struct node_share start = solver->shares[i];
		if (start.node != test - START_TO_TEST)
			continue;
		FOR_EACH(multiple, multiples) {
			struct slice slice = { .weight = weights_scale(&solver->counts->weights,
								       start.weight,
								       multiple->factor) };
			solver_count(solver, multiple->node, &slice, DOUBT_NONE);
		}
	}
	FOR_EACH(multiple, multiples)
		if (solver->facts[multiple->node].total != multiple->old_total)
			solver_hand_down_again(solver, multiple->node);
}

static bool all_calls_returned(const struct solver *solver)
{
	FOR_EACH(slice, solver->copy->slices)
		if (slice_may_have_run(solver, slice) &&
		    (slice->end == AT_UNKNOWN ||
		     (slice->to != NO_INDEX && !solver->traces->junctions[slice->to].is_branch)))
			return false;
	return true;
}

static bool leads_out(const struct source_function *function, uint32_t node, uint32_t top,
		      uint32_t end)
{
	for (uint32_t i = 0; i < function->nodes[node].edge_count; i++)
		if (node_successor(function, node, i) - top >= end - top)
			return true;
	return false;
}

/* A call may also change the counter, but not in a loop that the compiler could unroll. */
static bool made_all_rounds(const struct solver *solver, uint32_t test)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t body = node_successor(solver->function, test, 1) + 1, end = body;
	while (end < arrlenu(nodes) && nodes[end].loop_depth >= nodes[test].loop_depth)
		end++;
	bool may_call = false;
	for (uint32_t at = body; at < end; at++) {
		const struct node_facts *facts = &solver->facts[at];
		if (may_have_run(solver, at) && leads_out(solver->function, at, test - 1, end))
			return false;
		may_call |= nodes[at].call_count || facts->presence == HAS_CALL;
	}
	bool is_unrolled = !solver->facts[test].branch_count || solver->facts[test].doubt;
	return !may_call ||
	       ((is_unrolled || !solver->catalog->files[solver->copy->match.function->file]
					 .syntax->is_cplusplus) &&
		all_calls_returned(solver));
}

void solver_count_constant_loops(struct solver *solver)
{
	/* Flow that ended within a block may have ended within a loop. */
	if (solver->proc->cuts || solver->proc->evidence.is_unoptimised || solver->copy->is_variant)
		return;
	for (uint32_t test = HEADING_NODE; test < arrlenu(solver->facts); test++) {
		const struct node_facts *start = &solver->facts[test - START_TO_TEST];
		if (solver->function->nodes[test].rounds && start->total && !start->doubt &&
		    made_all_rounds(solver, test))
			count_loop(solver, test);
	}
}
