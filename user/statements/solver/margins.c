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

static void try_without(struct solver *solver, uint32_t slice, uint32_t arm, unsigned best)
{
	uint32_t start = solver_start_of(solver, slice), end = solver_end_of(solver, slice);
	unsigned margin = solver->proc->evidence.is_unoptimised ? 0 : MARGIN;
	if (solver_case_is_shared(solver, arm))
		margin = SHARED_CASE_MARGIN;
	solver->banned = arm;
	if (solver_align(solver, slice, start, end, false).cost <= best + margin) {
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

/*
 * Where no way fits, the code that follows may be another statement's that is just like it. So
 * nothing is believed up to the next join, even beyond forks that no better flow has reached.
 */
static void distrust_strays(struct solver *solver, const struct slice_state *state)
{
	const struct fork *from = state->from == NO_INDEX ? NULL : &solver->forks[state->from];
	bool is_astray = from && from->is_distrusted && !from->is_trusted;
	FOR_EACH(visit, solver->visits) {
		is_astray &= visit->is_resumed || !solver->function->nodes[visit->node].is_join;
		visit->is_weak |= is_astray;
		is_astray |= visit->is_unexplained;
	}
	if (state->to != NO_INDEX) {
		solver->forks[state->to].is_trusted |= !is_astray;
		solver->forks[state->to].is_distrusted |= is_astray;
	}
}

void solver_weigh_visits(struct solver *solver, uint32_t slice, unsigned cost)
{
	const struct slice_state *state = &solver->states[slice];
	const struct fork *fork = state->to == NO_INDEX ? NULL : &solver->forks[state->to];
	/* A branch that ran, and was taken to be another's, may be its own after all. */
	if (fork && fork->is_own_branch && fork->own_node != NO_INDEX &&
	    fork->own_node != fork->node)
		solver_suspect(solver, fork->own_node, slice);
	if (fork && fork->is_own_branch && fork->node != NO_INDEX &&
	    !solver->proc->evidence.is_unoptimised)
		solver_suspect_operands(solver, fork->node, slice);
	solver_suspect_cases(solver, slice);
	solver_suspect_labels(solver, slice);
	distrust_strays(solver, state);
	FOR_EACH(node, solver->dropped)
		solver_suspect(solver, *node, slice);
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
	solver->current = state;
	solver_share_jumps(solver, state);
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
