/*
 * A compiler may work out several tests at once, as for a range, and make one jump for all. That
 * jump has the last test's position, which need not have been reached. So flow into the jump counts
 * only up to the first test, and each of its two ways counts for what that outcome implies.
 */
#include "statements/solver/solver.h"

static bool is_jumpless_before(const struct solver *solver, uint32_t test, uint32_t end)
{
	const struct node *node = &solver->function->nodes[test];
	return !solver->facts[test].branch_count && !node->is_loop_test && end > test &&
	       (end < node->post_dominator || node->post_dominator < test);
}

/* The visit of the first test that shares the jump at the slice's end, or 0. One test that has no
 * code either was more likely known beforehand. */
static size_t first_combined(const struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t end = arrlast(solver->visits).node;
	size_t first = 0, count = 0;
	bool has_code = false;
	for (size_t i = arrlenu(solver->visits) - 1; i-- > 1;) {
		uint32_t node = solver->visits[i].node;
		if (count && node < nodes[end].first_sibling)
			break;
		if (nodes[node].kind == NODE_TEST) {
			if (!is_jumpless_before(solver, node, end))
				break;
			has_code |= solver->facts[node].has_code;
			first = i;
			count++;
		}
		if (solver->facts[node].call_count)
			break;
	}
	return has_code || count > 1 ? first : 0;
}

static bool has_two_arms(const struct solver *solver, const struct fork *fork)
{
	for (uint32_t i = fork->first_out; i != NO_INDEX; i = solver->states[i].next_out)
		if (solver->states[i].arm == NO_INDEX)
			return false;
	return fork->first_out != NO_INDEX;
}

static void enter(struct solver *solver, struct fork *fork)
{
	size_t first = first_combined(solver);
	if (!first)
		return;
	const struct visit *test = &solver->visits[first];
	if (!fork->is_combined && !test->doubt && has_two_arms(solver, fork) &&
	    solver->states[fork->first_in].next_in == NO_INDEX) {
		fork->first_test = test->node;
		arrtruncate(solver->visits, first + 1);
	}
	fork->is_combined = true;
	for (size_t i = first + 1; i < arrlenu(solver->visits); i++)
		solver->visits[i].is_weak = true;
}

static unsigned cost_within(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	const struct fork *fork = &solver->forks[solver->current->from];
	if (solver->function->nodes[node].kind == NODE_WAYPOINT)
		return 0;
	uint32_t last_arm = node_successor(solver->function, fork->node, 1);
	return node > fork->first_test && node <= last_arm && !solver->facts[node].call_count
		       ? 0
		       : LOST_COST;
}

/* Replaces the visit of the arm by the ways from the first test to where that arm leads. */
static void leave(struct solver *solver, const struct fork *fork)
{
	struct visit arm = solver->visits[1];
	solver->visits[1].is_weak = true;
	if (fork->first_test == NO_INDEX || !solver->function->nodes[arm.node].edge_count)
		return;
	arrclear(solver->passed);
	solver->finder.cost = cost_within;
	bool is_found =
		paths_between(&solver->finder, fork->first_test,
			      node_successor(solver->function, arm.node, 0), &solver->passed);
	solver->finder.cost = solver_passing_cost;
	if (!is_found || arrlenu(solver->passed) < 2)
		return;
	arrinsn(solver->visits, 1, arrlenu(solver->passed) - 2);
	for (size_t i = 0; i + 1 < arrlenu(solver->passed); i++) {
		arm.node = solver->passed[i].node;
		arm.doubt = solver->passed[i].is_certain ? DOUBT_NONE : DOUBT_NO_JUMP;
		solver->visits[1 + i] = arm;
	}
}

void solver_share_jumps(struct solver *solver, const struct slice_state *state)
{
	struct fork *from = state->from == NO_INDEX ? NULL : &solver->forks[state->from];
	struct fork *to = state->to == NO_INDEX ? NULL : &solver->forks[state->to];
	if (to && to->is_own_branch && arrlenu(solver->visits))
		enter(solver, to);
	if (from && from->is_combined && state->arm != NO_INDEX)
		leave(solver, from);
	else if (from && to && from->node == to->node)
		to->is_combined |= from->is_combined;
}
