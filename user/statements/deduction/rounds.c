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

/* The nodes from its top up to `end`. */
struct loop {
	uint32_t top, test, end;
};

static struct loop loop_of(const struct source_function *function, uint32_t test)
{
	const struct node *nodes = function->nodes;
	struct loop loop = { test - 1, test, test };
	while (loop.end < arrlenu(nodes) && nodes[loop.end].loop_depth >= nodes[test].loop_depth)
		loop.end++;
	return loop;
}

static bool is_within(struct loop loop, uint32_t node)
{
	return node >= loop.top && node < loop.end;
}

static bool is_unused_exit(const struct solver *solver, struct loop loop, uint32_t arm)
{
	const struct source_function *function = solver->function;
	uint32_t at = arm;
	while (is_within(loop, at) && function->nodes[at].edge_count == 1 &&
	       !edge_goes_back(at, node_successor(function, at, 0)))
		at = node_successor(function, at, 0);
	return !may_have_run(solver, arm) &&
	       (!is_within(loop, at) || !function->nodes[at].edge_count);
}

/* A way out keeps a test from having a post-dominator in its loop. */
static uint32_t next_in_round(const struct solver *solver, struct loop loop, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	for (int i = 0; i < 2 && node->kind == NODE_TEST && !node->is_loop_test; i++)
		if (is_unused_exit(solver, loop, node_successor(solver->function, index, i)))
			return node_successor(solver->function, index, !i);
	return node->post_dominator;
}

/* The nodes that every round passes once, and the test with its arms. */
static struct multiple *find_multiples(const struct solver *solver, struct loop loop)
{
	uint32_t test = loop.test;
	const struct source_function *function = solver->function;
	const struct node *nodes = function->nodes;
	uint32_t rounds = nodes[test].rounds, body = node_successor(function, test, 0);
	struct multiple *multiples = NULL;
	arrput(multiples, ((struct multiple){ test, .factor = rounds + 1 }));
	arrput(multiples, ((struct multiple){ body, .factor = rounds }));
	arrput(multiples, ((struct multiple){ node_successor(function, test, 1), .factor = 1 }));
	for (uint32_t at = next_in_round(solver, loop, body); at > body && is_within(loop, at);
	     at = next_in_round(solver, loop, at))
		if (nodes[at].loop_depth <= nodes[test].loop_depth + 1 && !nodes[at].is_loop_test &&
		    nodes[at].kind != NODE_WAYPOINT)
			arrput(multiples, ((struct multiple){ at, .factor = rounds }));
	return multiples;
}

static void count_loop(struct solver *solver, struct loop loop)
{
	AUTO(arrfree) struct multiple *multiples = find_multiples(solver, loop);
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
		if (start.node != loop.test - START_TO_TEST)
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

static bool leads_out(const struct source_function *function, struct loop loop, uint32_t node)
{
	for (uint32_t i = 0; i < function->nodes[node].edge_count; i++)
		if (!is_within(loop, node_successor(function, node, i)))
			return true;
	return false;
}

/* In C++ a call may also change the counter, but not in a loop that the compiler could unroll. */
static bool made_all_rounds(const struct solver *solver, struct loop loop)
{
	const struct source_function *function = solver->function;
	bool may_call = false;
	for (uint32_t at = node_successor(function, loop.test, 1) + 1; at < loop.end; at++) {
		if (may_have_run(solver, at) && leads_out(function, loop, at))
			return false;
		may_call |=
			function->nodes[at].call_count || solver->facts[at].presence == HAS_CALL;
	}
	const struct node_facts *test = &solver->facts[loop.test];
	bool keeps_counter = !solver_is_cplusplus(solver) || !test->branch_count || test->doubt;
	return !may_call || (keeps_counter && all_calls_returned(solver));
}

void solver_count_constant_loops(struct solver *solver)
{
	/* Flow that ended within a block may have ended within a loop. */
	if (solver->proc->cuts || solver->proc->evidence.is_unoptimised || solver->copy->is_variant)
		return;
	for (uint32_t test = HEADING_NODE; test < arrlenu(solver->facts); test++) {
		const struct node_facts *start = &solver->facts[test - START_TO_TEST];
		if (!solver->function->nodes[test].rounds || !start->total || start->doubt)
			continue;
		struct loop loop = loop_of(solver->function, test);
		if (made_all_rounds(solver, loop))
			count_loop(solver, loop);
	}
}
