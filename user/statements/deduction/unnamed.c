/* The arms of jumps whose ways cannot be called true and false. */
#include "statements/deduction/deduction.h"

/*
 * The decisions in a macro all have the macro's position. So its jumps are matched to them in
 * order, and the two ways of a jump cannot be called true and false. The way that does less of the
 * macro's work comes first, and otherwise the busier one: two builds that went the same way then
 * agree, however they inverted the jump.
 */
enum work {
	LEAVES_MACRO,
	STAYS_IN_MACRO,
	CALLS_IN_MACRO,
};

static enum work work_of(const struct solver *solver, uint32_t index, uint32_t node)
{
	const struct slice *slice = &solver->copy->slices[index];
	enum work work = solver_end_of(solver, index) == node ? STAYS_IN_MACRO : LEAVES_MACRO;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		const struct step *step = &solver->traces->steps[at];
		if (step->is_border || solver_step_node(solver, at) != node)
			continue;
		if (solver->proc->evidence.landmarks[step->landmark].kind == LANDMARK_CALL)
			return CALLS_IN_MACRO;
		work = STAYS_IN_MACRO;
	}
	return work;
}

/* Duplicated code has each jump several times. */
static bool has_matching_jumps(const struct solver *solver, uint32_t node)
{
	uint32_t jumps = solver->facts[node].branch_count;
	uint32_t tests = solver->function->nodes[node].hidden_test_count;
	return jumps <= tests || jumps % tests == 0;
}

/* Above 0 if the way `b` comes first. Where a guard's ways went on tells more than their work. */
static int order_ways(struct solver *solver, uint32_t node, uint32_t a, uint32_t b)
{
	int order = node_is_guard(&solver->function->nodes[node])
			    ? solver_order_guard_ways(solver, node, a, b)
			    : 0;
	order = order ?: COMPARE(work_of(solver, a, node), work_of(solver, b, node));
	return order ?: COMPARE(total_of(solver, b), total_of(solver, a));
}

static void count_jump(struct solver *solver, const struct fork *fork)
{
	const struct node *node = &solver->function->nodes[fork->node];
	uint32_t a = fork->first_out, b = only_other_way(solver, fork);
	if (b == NO_INDEX)
		return;
	int order = order_ways(solver, fork->node, a, b);
	uint32_t jump = solver->jump_numbers[fork_landmark(solver, fork)];
	uint32_t arm = node->first_hidden_arm + 2 * (jump % node->hidden_test_count);
	solver_count(solver, arm + (order > 0), &solver->copy->slices[a], DOUBT_NONE);
	solver_count(solver, arm + (order <= 0), &solver->copy->slices[b], DOUBT_NONE);
}

/* An assertion that has no jump left has held, since the program went on. */
static void count_jumpless(struct solver *solver, struct node_share share)
{
	const struct node *node = &solver->function->nodes[share.node];
	bool is_matched = has_matching_jumps(solver, share.node);
	struct slice slice = { .weight = share.weight };
	for (uint32_t test = is_matched ? solver->facts[share.node].branch_count : 0;
	     test < node->hidden_test_count; test++) {
		uint32_t arm = node->first_hidden_arm + 2 * test;
		bool has_held =
			node->is_assertion && is_matched && test + 1 == node->hidden_test_count;
		solver_count(solver, arm, &slice, has_held && !test ? DOUBT_NONE : DOUBT_NO_JUMP);
		if (!has_held)
			solver_count(solver, arm + 1, &slice, DOUBT_NO_JUMP);
	}
}

static bool has_untold_arms(const struct solver *solver, uint32_t node)
{
	return solver->function->nodes[node].hidden_test_count &&
	       !solver->facts[node].has_told_arms;
}

void solver_count_hidden_arms(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	for (size_t i = 0, count = arrlenu(solver->shares); i < count; i++)
		if (has_untold_arms(solver, solver->shares[i].node))
			count_jumpless(solver, solver->shares[i]);
	for (size_t i = 0, count = arrlenu(solver->doubts); i < count; i++) {
		struct node_share doubt = solver->doubts[i];
		const struct node *node = &nodes[doubt.node];
		/* An assertion cannot fail without a call. */
		for (uint32_t k = 0; k + node->is_assertion < 2U * node->hidden_test_count; k++)
			solver_count(solver, node->first_hidden_arm + k,
				     &(struct slice){ .weight = doubt.weight },
				     solver->facts[doubt.node].doubt);
	}
	FOR_EACH(fork, solver->forks)
		if (fork->is_own_branch && fork->node != NO_INDEX && fork->node == fork->own_node &&
		    has_untold_arms(solver, fork->node) && has_matching_jumps(solver, fork->node))
			count_jump(solver, fork);
}
