/*
 * A compiler may work out several tests at once, as for a range, and make one jump for all. That
 * jump has the position of any one of them. So flow into it counts only up to the first test, and
 * each of its two ways counts for what that outcome implies.
 */
#include "statements/solver/solver.h"

static bool is_jumpless_before(const struct solver *solver, uint32_t test, uint32_t end)
{
	const struct node *node = &solver->function->nodes[test];
	return !solver->facts[test].branch_count && !node->is_loop_test && end > test &&
	       (end < node->post_dominator || node->post_dominator < test);
}

/*
 * The visit of the first test that shares the jump at the slice's end, or 0. One test that has no
 * code either may as well have been known beforehand, and `*is_sure` is then false.
 */
static size_t first_combined(const struct solver *solver, bool *is_sure)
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
	/* The arguments of an inlined call often settle a test. */
	bool may_share = solver->facts[solver->visits[first].node].presence == HAS_MARK &&
			 (solver->index == 0 || solver->current->selects);
	*is_sure = has_code || count != 1 || !may_share;
	return has_code || count > 1 || may_share ? first : 0;
}

static bool has_two_arms(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_OUT(i, solver, fork)
		if (solver->states[i].arm == NO_INDEX)
			return false;
	return fork->first_out != NO_INDEX;
}

/* The last of the tests after the fork's own that the slice works out, and that have no jump. */
static uint32_t last_combined(const struct solver *solver, const struct fork *fork)
{
	const struct slice *slice = &solver->copy->slices[solver->current - solver->states];
	const struct node *nodes = solver->function->nodes;
	uint32_t end = fork->node + 1, last = fork->node;
	while (end <= nodes[fork->node].last_sibling && !solver->facts[end].branch_count &&
	       !solver->facts[end].call_count)
		end++;
	for (uint32_t at = slice->first_step; end > fork->node + 3 && at < slice->end_step; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct span *span = copy_of_landmark(solver->copies, index) == solver->index
						  ? solver->spans[index]
						  : NULL;
		if (span && span->node > last && span->node < end &&
		    nodes[span->node].kind == NODE_TEST)
			last = span->node;
	}
	return last;
}

static void enter(struct solver *solver, struct fork *fork)
{
	if (arrlast(solver->visits).node != fork->node)
		return;
	bool is_sure;
	size_t first = first_combined(solver, &is_sure) ?: arrlenu(solver->visits) - 1;
	uint32_t last = last_combined(solver, fork);
	const struct visit *test = &solver->visits[first];
	if (test->node == last)
		return;
	for (uint32_t i = 0; !is_sure && first + 1 < arrlenu(solver->visits) && i < 2; i++)
		solver_suspect(solver, node_successor(solver->function, test->node, i),
			       solver->current - solver->states);
	if (is_sure && !fork->is_combined && !test->doubt && has_two_arms(solver, fork) &&
	    solver->states[fork->first_in].next_in == NO_INDEX) {
		fork->first_test = test->node;
		fork->last_arm = node_successor(solver->function, last, 1);
		arrtruncate(solver->visits, first + 1);
	}
	fork->is_combined = true;
	for (size_t i = first + 1; i < arrlenu(solver->visits); i++)
		solver->visits[i].is_weak = true;
}

static bool is_within(const struct fork *fork, uint32_t node)
{
	return node > fork->first_test && node <= fork->last_arm;
}

static unsigned cost_within(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	bool is_free = solver->function->nodes[node].kind == NODE_WAYPOINT ||
		       (is_within(&solver->forks[solver->current->from], node) &&
			!solver->facts[node].call_count);
	return is_free ? 0 : LOST_COST;
}

/* As the outcome of an inner condition does, which that of an outer one may pass by. */
static bool only_leads_on(const struct solver *solver, size_t visit)
{
	uint32_t node = solver->visits[visit].node;
	return solver->function->nodes[node].kind == NODE_WAYPOINT &&
	       visit + 1 < arrlenu(solver->visits) && solver->visits[visit + 1].node > node;
}

/* Replaces the visits among the tests by all the ways from the first to where they come out. */
static void leave(struct solver *solver, const struct fork *fork)
{
	struct visit visit = solver->visits[1];
	solver->visits[1].is_weak = true;
	size_t out = 1;
	while (out < arrlenu(solver->visits) &&
	       (is_within(fork, solver->visits[out].node) || only_leads_on(solver, out)))
		out++;
	if (out == 1 || out == arrlenu(solver->visits) || solver->visits[out].doubt)
		return;
	arrclear(solver->passed);
	solver->finder.cost = cost_within;
	bool is_found = paths_between(&solver->finder, fork->first_test, solver->visits[out].node,
				      &solver->passed);
	solver->finder.cost = solver_passing_cost;
	if (!is_found || arrlenu(solver->passed) < 2)
		return;
	arrdeln(solver->visits, 1, out - 1);
	arrinsn(solver->visits, 1, arrlenu(solver->passed) - 1);
	for (size_t i = 0; i + 1 < arrlenu(solver->passed); i++) {
		visit.node = solver->passed[i].node;
		visit.doubt = solver->passed[i].is_certain ? DOUBT_NONE : DOUBT_NO_JUMP;
		solver->visits[1 + i] = visit;
	}
}

void solver_share_jumps(struct solver *solver, const struct slice_state *state)
{
	struct fork *from = fork_or_null(solver, state->from),
		    *to = fork_or_null(solver, state->to);
	const struct node *end = to && to->is_own_branch && to->node != NO_INDEX
					 ? &solver->function->nodes[to->node]
					 : NULL;
	if (end && (end->kind == NODE_TEST || end->hidden_test_count) && arrlenu(solver->visits))
		enter(solver, to);
	if (from && from->is_combined && state->arm != NO_INDEX)
		leave(solver, from);
	else if (from && to && from->node == to->node)
		to->is_combined |= from->is_combined;
}
