/*
 * A test may have a jump whose two ways look alike, as where gcc gives both sides of a ?: one
 * position. Both ways are counted exactly, and only which of them is true is unknown. The busier
 * comes first, so that no sum of copies can show two ways where each took the same one.
 */
#include "statements/solver/solver.h"

static bool is_open(const struct solver *solver, uint32_t node)
{
	return !solver->facts[node].total && solver->facts[node].doubt &&
	       solver->facts[node].doubt < DOUBT_FOLDED;
}

/* Otherwise a jump may decide several tests. */
static bool has_jump_for_each_test(const struct solver *solver, const struct node *test)
{
	const struct node *nodes = solver->function->nodes;
	for (uint32_t i = test->first_sibling; i <= test->last_sibling; i++) {
		bool is_apart = solver->proc->evidence.is_unoptimised && &nodes[i] != test &&
				(!test->outcome || nodes[i].outcome != test->outcome);
		if (node_decides(&nodes[i]) && !is_apart && solver->facts[i].branch_count != 1)
			return false;
	}
	return true;
}

static const struct slice *way_of(const struct solver *solver, uint32_t index)
{
	return &solver->copy->slices[index];
}

static void count_ways(struct solver *solver, const struct fork *fork)
{
	const struct node *test = &solver->function->nodes[fork->node];
	uint32_t a = fork->first_out, b = only_other_way(solver, fork);
	if (b == NO_INDEX || way_of(solver, a)->doubt || way_of(solver, b)->doubt ||
	    test->hidden_test_count)
		return;
	uint32_t arms[] = { node_successor(solver->function, fork->node, 0),
			    node_successor(solver->function, fork->node, 1) };
	const struct node_facts *facts = &solver->facts[fork->node];
	if (!is_open(solver, arms[0]) || !is_open(solver, arms[1]) || facts->doubt ||
	    facts->total != count_add(total_of(solver, a), total_of(solver, b)) ||
	    !has_jump_for_each_test(solver, test))
		return;
	bool is_a_first = total_of(solver, a) >= total_of(solver, b);
	solver->facts[arms[!is_a_first]].unnamed_way = way_of(solver, a)->weight;
	solver->facts[arms[is_a_first]].unnamed_way = way_of(solver, b)->weight;
}

void solver_count_unnamed_ways(struct solver *solver)
{
	FOR_EACH(fork, solver->forks)
		if (fork->is_own_branch && fork->node != NO_INDEX && fork->node == fork->own_node &&
		    solver->function->nodes[fork->node].kind == NODE_TEST)
			count_ways(solver, fork);
}
