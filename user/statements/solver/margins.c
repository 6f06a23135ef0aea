/*
 * The best way through a function is only believed where it is clearly the best. For each arm that
 * nothing else supports, the slice is aligned again without it. If that fits nearly as well, all
 * that the two ways do not share is in doubt. A doubt only matters to a node that no slice
 * supports, and makes it open in place of a hit or a miss.
 */
#include "statements/solver/solver.h"

enum {
	MARGIN = 2,
	SHARED_CASE_MARGIN = 30,
};

static void stamp_visits(struct solver *solver, const struct visit *visits)
{
	solver->stamp++;
	FOR_EACH(visit, visits)
		if (!visit->doubt)
			solver->facts[visit->node].slice = solver->stamp;
}

static void suspect(struct solver *solver, uint32_t node, uint32_t slice)
{
	arrput(solver->suspects, ((struct node_share){ node, solver->copy->slices[slice].weight }));
}

static void try_without(struct solver *solver, uint32_t slice, uint32_t arm, unsigned best)
{
	uint32_t start = solver_start_of(solver, slice), end = solver_end_of(solver, slice);
	unsigned margin = solver_case_is_shared(solver, arm) ? SHARED_CASE_MARGIN : MARGIN;
	solver->banned = arm;
	if (solver_align(solver, slice, start, end, false).cost <= best + margin) {
		AUTO(arrfree) struct visit *visits = TAKE(solver->visits);
		solver_align(solver, slice, start, end, true);
		stamp_visits(solver, solver->visits);
		FOR_EACH(visit, visits)
			visit->is_weak |= solver->facts[visit->node].slice != solver->stamp;
		FOR_EACH(visit, solver->visits)
			if (!visit->is_resumed)
				suspect(solver, visit->node, slice);
		arrfree(solver->visits);
		solver->visits = TAKE(visits);
	}
	solver->banned = NO_INDEX;
}

/* Whether the slice comes to its end by a test that was worked out, and has no jump of its own. */
static bool ends_after_jumpless_test(const struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t end = arrlast(solver->visits).node;
	for (size_t i = arrlenu(solver->visits) - 1; i-- > 1;) {
		uint32_t node = solver->visits[i].node;
		const struct node_facts *facts = &solver->facts[node];
		if (nodes[node].kind == NODE_TEST)
			return !facts->branch_count && facts->has_code &&
			       !nodes[node].is_loop_test && end > node &&
			       (end < nodes[node].post_dominator ||
				nodes[node].post_dominator < node);
		if (facts->call_count)
			break;
	}
	return false;
}

/* The second of two tests that share a jump need not have run. */
static void weaken_combined(struct solver *solver, const struct slice_state *state)
{
	if (state->arm != NO_INDEX && solver->forks[state->from].is_combined)
		solver->visits[1].is_weak = true;
	if (state->to != NO_INDEX && solver->forks[state->to].is_own_branch &&
	    arrlenu(solver->visits) && ends_after_jumpless_test(solver))
		solver->forks[state->to].is_combined = arrlast(solver->visits).is_weak = true;
}

/* When a test goes because its body has come to nothing, gcc may keep the body's marks. */
static bool is_bare_mark(const struct solver *solver, uint32_t index)
{
	const struct node_facts *facts = &solver->facts[index];
	const struct node *node = &solver->function->nodes[index];
	return facts->is_conditional && facts->presence == HAS_MARK && !facts->has_code &&
	       node->hidden_test_count;
}

void solver_weigh_visits(struct solver *solver, uint32_t slice, unsigned cost)
{
	const struct slice_state *state = &solver->states[slice];
	weaken_combined(solver, state);
	FOR_EACH(node, solver->dropped)
		suspect(solver, *node, slice);
	for (size_t i = 0; i < arrlenu(solver->visits); i++) {
		struct visit visit = solver->visits[i];
		bool is_choice =
			solver->function->nodes[visit.node].kind == NODE_ARM ||
			(i && visit.node != EXIT_NODE &&
			 solver->function->nodes[solver->visits[i - 1].node].edge_count > 1);
		if (is_choice && !visit.doubt && !visit.is_weak && !visit.is_resumed &&
		    visit.node != state->arm && !solver->facts[visit.node].is_supported &&
		    cost < LOST_COST)
			try_without(solver, slice, visit.node, cost);
	}
	FOR_EACH(visit, solver->visits)
		solver->facts[visit->node].is_supported |= !visit->is_weak && !visit->doubt &&
							   !visit->is_resumed &&
							   !is_bare_mark(solver, visit->node);
}

/* What is the only way to a node that ran has run. */
static void spread_support(struct solver *solver)
{
	const struct source_function *function = solver->function;
	for (uint32_t node = arrlenu(function->nodes); node-- > HEADING_NODE;) {
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			solver->facts[node].is_supported |= next > node &&
							    !function->nodes[next].is_join &&
							    solver->facts[next].is_supported;
		}
	}
}

void solver_withdraw_weak_hits(struct solver *solver)
{
	spread_support(solver);
	size_t kept = 0;
	FOR_EACH(share, solver->shares) {
		if (solver->facts[share->node].is_supported) {
			solver->shares[kept++] = *share;
			continue;
		}
		solver->facts[share->node].total = 0;
		arrput(solver->suspects, *share);
	}
	arrtruncate(solver->shares, kept);
	FOR_EACH(share, solver->suspects)
		if (!solver->facts[share->node].total)
			solver_count(solver, share->node,
				     &(struct slice){ .weight = share->weight }, DOUBT_TANGLED);
	arrclear(solver->suspects);
}
