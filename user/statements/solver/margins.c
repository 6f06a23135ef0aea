/*
 * The best way through a function is only believed where it is clearly the best. For each arm on
 * it, the slice is aligned again without that. If this fits nearly as well, all that the two ways
 * do not share is in doubt. A doubt only matters to a node that no slice supports, and makes it
 * open in place of a hit or a miss.
 */
#include "statements/solver/solver.h"

enum {
	MARGIN = 3, /* One statement that has instructions elsewhere rules no way out. */
	SHARED_CASE_MARGIN = 30,
};

static void stamp_visits(struct solver *solver, const struct visit *visits)
{
	solver->stamp++;
	FOR_EACH(visit, visits)
		if (!visit->doubt)
			solver->facts[visit->node].slice = solver->stamp;
}

/* Whether the way that starts at a visit has a landmark of its own, before it joins another. */
static bool is_shown(const struct solver *solver, const struct fork *end, size_t first)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t meeting = first ? nodes[solver->visits[first - 1].node].post_dominator : NO_INDEX;
	for (size_t i = first; i < arrlenu(solver->visits); i++) {
		uint32_t node = solver->visits[i].node;
		if (i > first && nodes[node].is_join &&
		    (nodes[node].kind != NODE_WAYPOINT || node == meeting))
			return false;
		if (solver->visits[i].is_anchored)
			return true;
	}
	return end && end->own_node == end->node;
}

/* By how much any other way must be worse than the one through the visit. */
static unsigned margin_of(const struct solver *solver, uint32_t slice, size_t visit)
{
	const struct slice_state *state = &solver->states[slice];
	if (solver_case_is_shared(solver, solver->visits[visit].node))
		return SHARED_CASE_MARGIN;
	if (solver->index == NO_INDEX || (state->is_torn && visit == 1))
		return LOST_COST - 1;
	return solver->proc->evidence.is_unoptimised ||
			       is_shown(solver, fork_or_null(solver, state->to), visit)
		       ? 0
		       : MARGIN;
}

static void try_without(struct solver *solver, uint32_t slice, uint32_t arm, unsigned worst)
{
	uint32_t start = solver_start_of(solver, slice), end = solver_end_of(solver, slice);
	solver->banned = arm;
	if (solver_align(solver, slice, start, end, false).cost <= worst) {
		AUTO(arrfree) struct visit *visits = TAKE(solver->visits);
		solver_align(solver, slice, start, end, true);
		stamp_visits(solver, solver->visits);
		FOR_EACH(visit, visits)
			visit->is_weak |= solver->facts[visit->node].slice != solver->stamp;
		FOR_EACH(visit, solver->visits)
			if (!visit->is_resumed)
				solver_suspect(solver, visit->node, slice);
		arrfree(solver->visits);
		solver->visits = TAKE(visits);
	}
	solver->banned = NO_INDEX;
}

/* When a test goes because its body has come to nothing, gcc may keep the body's marks. */
static bool is_bare_mark(const struct solver *solver, uint32_t index)
{
	const struct node_facts *facts = &solver->facts[index];
	const struct node *node = &solver->function->nodes[index];
	return facts->is_conditional && facts->presence == HAS_MARK && !facts->has_code &&
	       node->hidden_test_count && !node_decides(node);
}

void solver_weigh_visits(struct solver *solver, uint32_t slice, unsigned cost)
{
	const struct slice_state *state = &solver->states[slice];
	const struct fork *fork = fork_or_null(solver, state->to);
	/* A branch that ran, and was taken to be another's, may be its own after all. */
	if (fork && fork->is_own_branch && fork->own_node != NO_INDEX &&
	    fork->own_node != fork->node)
		solver_suspect(solver, fork->own_node, slice);
	if (fork && fork->is_own_branch && fork->node != NO_INDEX &&
	    !solver->proc->evidence.is_unoptimised)
		solver_suspect_operands(solver, fork->node, slice);
	solver_suspect_cases(solver, slice);
	solver_suspect_labels(solver, slice);
	FOR_EACH(node, solver->dropped)
		solver_suspect(solver, *node, slice);
	for (size_t i = 0; i < arrlenu(solver->visits); i++) {
		struct visit visit = solver->visits[i];
		bool is_choice =
			solver->function->nodes[visit.node].kind == NODE_ARM ||
			(i && visit.node != EXIT_NODE &&
			 solver->function->nodes[solver->visits[i - 1].node].edge_count > 1);
		if (is_choice && !visit.doubt && !visit.is_weak && !visit.is_resumed &&
		    visit.node != state->arm && cost < LOST_COST)
			try_without(solver, slice, visit.node, cost + margin_of(solver, slice, i));
	}
	solver->current = state;
	solver_share_jumps(solver, state);
	solver_pass_trust(solver, slice);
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

/* A decision that ran, and that can have left by only one arm, took that. */
static void support_only_arms(struct solver *solver)
{
	const struct source_function *function = solver->function;
	uint32_t stamp = ++solver->stamp;
	FOR_EACH(share, solver->suspects)
		solver->facts[share->node].slice = stamp;
	for (uint32_t node = 0; node < arrlenu(function->nodes); node++) {
		struct node_facts *only = NULL;
		size_t count = 0;
		for (uint32_t i = 0;
		     node_decides(&function->nodes[node]) && i < function->nodes[node].edge_count;
		     i++) {
			struct node_facts *arm = &solver->facts[node_successor(function, node, i)];
			if (arm->total || arm->doubt || arm->slice == stamp) {
				only = arm;
				count++;
			}
		}
		if (count == 1)
			only->is_supported |= solver->facts[node].is_supported;
	}
}

/* An arm that leads straight to what never ran was never taken. */
static void clear_dead_ends(struct solver *solver)
{
	const struct source_function *function = solver->function;
	for (uint32_t node = arrlenu(function->nodes); node-- > HEADING_NODE;) {
		struct node_facts *facts = &solver->facts[node];
		if (facts->total || facts->doubt != DOUBT_TANGLED ||
		    function->nodes[node].edge_count != 1 ||
		    function->nodes[node].kind == NODE_STATEMENT)
			continue;
		uint32_t next = node_successor(function, node, 0);
		if (next > node && !solver->facts[next].total && !solver->facts[next].doubt)
			facts->doubt = DOUBT_NONE;
	}
	size_t kept = 0;
	FOR_EACH(share, solver->doubts)
		if (solver->facts[share->node].doubt)
			solver->doubts[kept++] = *share;
	arrtruncate(solver->doubts, kept);
}

void solver_withdraw_weak_hits(struct solver *solver)
{
	spread_support(solver);
	support_only_arms(solver);
	size_t kept = 0;
	FOR_EACH(share, solver->shares) {
		if (solver->facts[share->node].is_supported &&
		    !solver->facts[share->node].is_merged) {
			solver->shares[kept++] = *share;
			continue;
		}
		solver->facts[share->node].total = 0;
		arrput(solver->suspects, *share);
	}
	arrtruncate(solver->shares, kept);
	solver_spread_suspicion(solver);
	FOR_EACH(share, solver->suspects) {
		if (solver->facts[share->node].total)
			continue;
		solver_count(solver, share->node, &(struct slice){ .weight = share->weight },
			     DOUBT_TANGLED);
		solver_hand_down_suspicion(solver, *share);
	}
	arrclear(solver->suspects);
	clear_dead_ends(solver);
}
