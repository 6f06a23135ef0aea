/* Which arm of its decision each way out of a jump takes, by how well the slice then fits. */
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	WRONG_ARM_COST = 20,  /* Of a way that the condition of its jump says is the other. */
	SECOND_JUMP_COST = 2, /* Of a test of integers that takes several. */
	SAME_ARM_COST = 50,   /* Of a test's jump whose two ways are not its true and its false. */
	MOST_UNRUN_COST = 10,
	FIRST_LIMIT = 10,
	CALL_WORTH = 5, /* More than instructions alone come to. */
};

/* Of a slice from a test to the same: it comes back to its jump, or enters its loop's code. */
static bool goes_round(const struct solver *solver, uint32_t index, const struct fork *fork)
{
	const struct node *test = &solver->function->nodes[fork->node];
	const struct slice *slice = &solver->copy->slices[index];
	bool enters = !test->is_opaque && slice->end_step > slice->first_step &&
		      solver->traces->steps[slice->end_step - 1].is_in_loop;
	bool comes_back = fork_or_null(solver, solver->states[index].to) == fork;
	return test->is_loop_test ? enters || comes_back
				  : comes_back && solver_may_come_again(solver, fork->node) &&
					    !test->is_opaque;
}

/* A test may take several jumps, as one of floating-point numbers does. */
static unsigned cost_of_staying(struct solver *solver, uint32_t slice, const struct fork *fork)
{
	const struct slice_state *state = &solver->states[slice];
	if (solver_end_of(solver, slice) != fork->node || goes_round(solver, slice, fork))
		return LOST_COST * 2;
	unsigned cost = 1;
	const struct node *test = &solver->function->nodes[fork->node];
	bool has_parts = test->is_opaque;
	if (!has_parts && !test->call_count && !solver->proc->evidence.is_unoptimised &&
	    fork_condition(solver, fork).relation < RELATION_SEVERAL)
		cost += SECOND_JUMP_COST;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		/* What a plain test calls comes before its first jump. */
		if (anchor->node != fork->node || (!has_parts && anchor->worth >= CALL_WORTH))
			cost += anchor->worth;
	}
	return cost;
}

/* A chain of `else if` may become a switch or a table, with its jumps placed at the first test. */
static unsigned same_arm_cost(const struct solver *solver, const struct fork *fork, int arm)
{
	const struct source_function *function = solver->function;
	uint32_t taken = node_successor(function, fork->node, arm);
	uint32_t next =
		function->nodes[taken].edge_count ? node_successor(function, taken, 0) : taken;
	bool may_be_nexts = arm == 1 && next > function->nodes[fork->node].last_sibling &&
			    function->nodes[next].kind == NODE_TEST &&
			    !solver->facts[next].branch_count && !function->nodes[next].call_count;
	if (solver->proc->evidence.is_unoptimised)
		return LOST_COST;
	return may_be_nexts ? 0 : SAME_ARM_COST;
}

/* What a way out of a test's jump may be, after its two arms. */
enum {
	STAYS = 2,
	CHOICES
};

/* Gives a slice its arm if only that fits, and returns its choice. */
static int settle_arm(struct solver *solver, uint32_t slice, uint32_t test,
		      const bool fits[CHOICES])
{
	solver->states[slice].is_torn = fits[0] && fits[1];
	if (fits[0] == fits[1] || fits[STAYS])
		return STAYS;
	solver->states[slice].arm = node_successor(solver->function, test, fits[1]);
	return fits[1];
}

/* A way that never ran does not outweigh what the jump asks, however badly it fits. */
static unsigned cost_of_arm(struct solver *solver, uint32_t index, const struct fork *fork,
			    struct answer answer, int arm)
{
	const struct slice *slice = &solver->copy->slices[index];
	unsigned cost =
		solver_cost_from(solver, index, node_successor(solver->function, fork->node, arm));
	if (answer.likeness < ASKS_LIKELY)
		return cost;
	if ((answer.is_true_if_taken == slice->is_taken) != (arm == 0))
		return cost + WRONG_ARM_COST;
	return answer.likeness == ASKS_THE_SAME && !slice_may_have_run(solver, slice)
		       ? MIN(cost, MOST_UNRUN_COST)
		       : cost;
}

/* Of each way to give two slices their arms. */
struct pairs {
	unsigned costs[2][CHOICES];
	unsigned totals[CHOICES * CHOICES];
	unsigned best;
};

static struct pairs try_pairs(struct solver *solver, const struct fork *fork,
			      const uint32_t slices[2], unsigned limit)
{
	struct pairs pairs = { .best = UINT32_MAX };
	struct answer answer = solver_fork_answer(solver, fork);
	solver->limit = limit;
	for (int i = 0; i < 2; i++) {
		for (int arm = 0; arm < 2; arm++)
			pairs.costs[i][arm] = cost_of_arm(solver, slices[i], fork, answer, arm);
		pairs.costs[i][STAYS] = cost_of_staying(solver, slices[i], fork);
	}
	solver->limit = NO_LIMIT;
	for (int pair = 0; pair < CHOICES * CHOICES; pair++) {
		int first = pair / CHOICES, second = pair % CHOICES;
		pairs.totals[pair] =
			pairs.costs[0][first] + pairs.costs[1][second] +
			(first == second && first != STAYS ? same_arm_cost(solver, fork, first)
							   : 0);
		pairs.best = MIN(pairs.best, pairs.totals[pair]);
	}
	return pairs;
}

/* Mostly one pair fits well, and it then does not matter how badly the others do. */
static unsigned choose_arms(struct solver *solver, const struct fork *fork,
			    const uint32_t slices[2])
{
	struct pairs pairs = try_pairs(solver, fork, slices, FIRST_LIMIT);
	if (pairs.best + DOUBTFUL_WORTH >= FIRST_LIMIT)
		pairs = try_pairs(solver, fork, slices, NO_LIMIT);
	bool fits[2][CHOICES] = { 0 };
	for (int pair = 0; pair < CHOICES * CHOICES; pair++) {
		int picks[] = { pair / CHOICES, pair % CHOICES };
		/* A doubtful anchor does not tell true from false. */
		bool is_close = pairs.totals[pair] <= pairs.best + DOUBTFUL_WORTH &&
				!solver->proc->evidence.is_unoptimised;
		for (int i = 0; i < 2; i++)
			fits[i][picks[i]] |=
				pairs.totals[pair] == pairs.best || (is_close && picks[i] != STAYS);
	}
	for (int i = 0; i < 2; i++) {
		int choice = settle_arm(solver, slices[i], fork->node, fits[i]);
		solver->states[slices[i]].cost = MIN(pairs.costs[i][choice], pairs.best);
	}
	return pairs.best;
}

unsigned solver_weigh_fit(const struct solver *solver, uint32_t slice)
{
	unsigned cost = solver->states[slice].cost;
	return slice_may_have_run(solver, &solver->copy->slices[slice])
		       ? cost
		       : MIN(cost, MOST_UNRUN_COST);
}

unsigned solver_choose_ways(struct solver *solver, const struct fork *fork)
{
	bool is_at_test = fork->is_own_branch && fork->node != NO_INDEX &&
			  solver->function->nodes[fork->node].kind == NODE_TEST;
	uint32_t slices[] = { fork->first_out, only_other_way(solver, fork) };
	FOR_EACH_OUT(i, solver, fork) {
		solver->states[i].arm =
			fork->node == fork->run ? solver_sure_arm(solver, i) : NO_INDEX;
		solver->states[i].is_torn = false;
		solver->states[i].is_dispatched = is_at_test && slices[1] == NO_INDEX;
	}
	if (is_at_test && slices[1] != NO_INDEX && !solver->facts[fork->node].is_pooled)
		return choose_arms(solver, fork, slices);
	unsigned cost = 0;
	FOR_EACH_OUT(i, solver, fork) {
		solver->states[i].cost = solver_cost_from(solver, i, solver_start_of(solver, i));
		cost += fork->own_node == NO_INDEX ? solver_weigh_fit(solver, i)
						   : solver->states[i].cost;
	}
	return cost;
}
