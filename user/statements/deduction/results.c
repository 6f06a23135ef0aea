/*
 * Where an inlined function returns constants, the test of its result needs no jump. Its arms are
 * then taken as often as the statements that return those constants have run. The callee is solved
 * after its caller, so the caller waits.
 */
#include "statements/deduction/deduction.h"
#include "statements/deduction/sums.h"

/* All that is still needed of a copy that has been solved. */
struct waiting_copy {
	uint32_t index;
	struct node_facts *facts;
	struct node_share *shares;
	struct node_share *doubts;
};

static bool has_open_question(const struct solver *solver)
{
	FOR_EACH(index, solver->copy->children) {
		const struct copy *child = &solver->copies->all[*index];
		if (child->asking_test && child->asking_copy == solver->index &&
		    solver->function->nodes[child->asking_test].kind == NODE_TEST &&
		    solver_has_open_arm(solver, child->asking_test))
			return true;
	}
	return false;
}

bool solver_wait_for_results(struct solver *solver)
{
	if (!has_open_question(solver))
		return false;
	solver->copy->is_waiting = true;
	arrput(solver->waiting,
	       ((struct waiting_copy){ solver->index, TAKE(solver->facts), TAKE(solver->shares),
				       TAKE(solver->doubts) }));
	return true;
}

/* An arm comes just after its test, or after the other arm. */
static uint32_t test_of(const struct source_function *function, uint32_t arm)
{
	return arm - 1 - (function->nodes[arm - 1].kind != NODE_TEST);
}

/* The outcome of an operand that its own jump does not decide is too weak a reason for a line of
 * the caller. */
static bool is_told_by_code(const struct solver *solver, uint32_t node)
{
	if (solver->function->nodes[node].kind != NODE_ARM)
		return true;
	const struct node_facts *test =
		&solver->facts[pooled_node(solver, test_of(solver->function, node))];
	return test->has_fork && test->first_tied == NO_INDEX;
}

void solver_give_results(struct solver *solver)
{
	struct copy *asker = &solver->copies->all[solver->copy->asking_copy];
	FOR_EACH(share, solver->copy->asking_test && asker->is_waiting ? solver->shares : NULL) {
		uint32_t arm = solver_answering_arm(solver, share->node);
		if (arm != NO_INDEX && is_told_by_code(solver, share->node))
			arrput(asker->answers, ((struct node_share){ arm, share->weight }));
	}
}

static void take_results(struct solver *solver, struct node_sums *sums, uint32_t test)
{
	const struct sum *outcomes = sums[test].outcomes;
	if (solver->facts[test].doubt || !(outcomes[0].total | outcomes[1].total) ||
	    count_add(outcomes[0].total, outcomes[1].total) != sums[test].count.total)
		return;
	for (int i = 0; i < 2; i++)
		if (outcomes[i].total <
		    solver->facts[node_successor(solver->function, test, i)].total)
			return;
	for (int i = 0; i < 2; i++)
		sums_settle(solver, sums, node_successor(solver->function, test, i), &outcomes[i]);
}

static void count_results(struct solver *solver)
{
	struct node_sums *sums = sums_new(solver);
	FOR_EACH(answer, solver->copy->answers) {
		uint32_t test = test_of(solver->function, answer->node);
		sum_add_weight(&sums[test].outcomes[answer->node - test - 1], solver,
			       answer->weight);
	}
	sums_finish(solver, sums, take_results);
}

bool solver_resume(struct solver *solver)
{
	if (!arrlenu(solver->waiting))
		return false;
	struct waiting_copy waiting = arrpop(solver->waiting);
	arrfree(solver->facts);
	arrfree(solver->shares);
	arrfree(solver->doubts);
	solver->index = waiting.index;
	solver->copy = &solver->copies->all[waiting.index];
	solver->function = solver->copy->match.function->source;
	solver->facts = waiting.facts;
	solver->shares = waiting.shares;
	solver->doubts = waiting.doubts;
	if (solver->copy->answers)
		count_results(solver);
	return true;
}
