/*
 * A guard is a macro whose one test decides whether flow goes on or leaves, as after an error. The
 * node that a slice visits next thus tells the arm, even where the test has no jump.
 */
#include "statements/solver/solver.h"

bool node_is_guard(const struct node *node)
{
	return node->kind == NODE_STATEMENT && node->hidden_test_count == 1 &&
	       node->edge_count == 2 && !node->is_loop_test && !node->is_assertion;
}

/* The way on comes first, and otherwise the earlier one. */
static uint32_t way_of(const struct source_function *function, uint32_t guard, bool is_first)
{
	uint32_t a = node_successor(function, guard, 0), b = node_successor(function, guard, 1);
	return (a - guard < b - guard) == is_first ? a : b;
}

static uint32_t arm_toward(const struct source_function *function, uint32_t guard, uint32_t next)
{
	return function->nodes[guard].first_hidden_arm + (next != way_of(function, guard, true));
}

int solver_order_guard_ways(struct solver *solver, uint32_t guard, uint32_t a, uint32_t b)
{
	uint32_t first = way_of(solver->function, guard, true),
		 second = way_of(solver->function, guard, false);
	return COMPARE(solver_cost_from(solver, a, first) + solver_cost_from(solver, b, second),
		       solver_cost_from(solver, a, second) + solver_cost_from(solver, b, first));
}

void solver_note_guards(struct solver *solver, const struct slice *slice)
{
	for (size_t i = 0; i + 1 < arrlenu(solver->visits) && !slice->doubt; i++) {
		const struct visit *visit = &solver->visits[i], *next = visit + 1;
		if (node_is_guard(&solver->function->nodes[visit->node]) && !visit->doubt &&
		    !next->doubt && !next->is_weak)
			arrput(solver->guard_arms,
			       ((struct node_share){
				       arm_toward(solver->function, visit->node, next->node),
				       slice->weight }));
	}
}

void solver_count_guards(struct solver *solver)
{
	if (!arrlenu(solver->guard_arms))
		return;
	AUTO(free) uint64_t *totals = xcalloc(arrlenu(solver->facts), sizeof(*totals));
	FOR_EACH(share, solver->guard_arms)
		totals[share->node] = count_add(totals[share->node],
						solver->counts->weights.all[share->weight].total);
	solver->stamp++;
	for (uint32_t i = 0; i < arrlenu(solver->facts); i++) {
		struct node_facts *facts = &solver->facts[i];
		uint32_t arm = solver->function->nodes[i].first_hidden_arm;
		facts->has_told_arms = node_is_guard(&solver->function->nodes[i]) &&
				       !facts->doubt &&
				       facts->total == count_add(totals[arm], totals[arm + 1]);
		if (facts->has_told_arms)
			solver->facts[arm].slice = solver->facts[arm + 1].slice = solver->stamp;
	}
	FOR_EACH(share, solver->guard_arms)
		if (solver->facts[share->node].slice == solver->stamp)
			solver_count(solver, share->node,
				     &(struct slice){ .weight = share->weight }, DOUBT_NONE);
	arrclear(solver->guard_arms);
}
