/*
 * A test whose arms the alignment left open may still have two outcomes that were counted: those of
 * a comparison that a select reads, or two ways of a jump that look alike. If there were just as
 * many as tests, they are the arms. Which is the true one is known where the code and the source
 * ask the same question, or where one arm is known. Otherwise the busier comes first, so that no
 * sum of copies can show two ways where each took the same one.
 */
#include "statements/deduction/claims.h"
#include "statements/deduction/deduction.h"
#include "statements/deduction/sums.h"
#include "statements/values.h"

#include <sys/param.h>

static void note_claim(const struct solver *solver, struct claim claim, struct node_sums *test)
{
	const struct comparison *comparison = &solver->proc->comparisons[claim.comparison];
	bool holds = claim.naming == NAMED ? claim.is_true_if_held
					   : comparison->counts[true] >= comparison->counts[false];
	test->naming = MAX(test->naming, claim.naming);
	for (struct sum *sum = test->outcomes; sum < test->outcomes + 2; sum++) {
		arrput(sum->terms,
		       ((struct term){
			       .point = outcome_point(solver->proc, claim.comparison, holds) }));
		sum->total = count_add(sum->total, comparison->counts[holds]);
		holds = !holds;
	}
}

/* Otherwise a jump may decide several tests. Duplicated code has each of them several times. */
static bool has_jump_for_each_test(const struct solver *solver, uint32_t index)
{
	const struct node *nodes = solver->function->nodes, *test = &nodes[index];
	for (uint32_t i = test->first_sibling; i <= test->last_sibling; i++) {
		bool is_apart = solver->proc->evidence.is_unoptimised &&
				(!test->outcome || nodes[i].outcome != test->outcome);
		if (node_decides(&nodes[i]) && !is_apart &&
		    solver->facts[i].branch_count != solver->facts[index].branch_count)
			return false;
	}
	return true;
}

/* Whether it is the jump of a test, and the alignment has left an arm of that open. */
static bool can_tell_more(const struct solver *solver, const struct fork *fork)
{
	return fork->is_own_branch && !fork->run && fork->node != NO_INDEX &&
	       !solver_may_hide_loop(solver, fork) && fork->node == fork->own_node &&
	       solver->function->nodes[fork->node].kind == NODE_TEST &&
	       solver_has_open_arm(solver, fork->node) &&
	       has_jump_for_each_test(solver, fork->node);
}

static void note_jump(const struct solver *solver, const struct fork *fork, struct node_sums *test)
{
	const struct slice *slices = solver->copy->slices;
	uint32_t a = fork->first_out, b = only_other_way(solver, fork);
	bool is_usable = b != NO_INDEX && !slices[a].doubt && !slices[b].doubt &&
			 fork_condition(solver, fork).relation != RELATION_SEVERAL;
	test->naming = MAX(test->naming, is_usable ? UNNAMED : UNRELATED);
	if (!is_usable)
		return;
	bool is_a_rarer = total_of(solver, a) < total_of(solver, b);
	sum_add_weight(&test->outcomes[is_a_rarer], solver, slices[a].weight);
	sum_add_weight(&test->outcomes[!is_a_rarer], solver, slices[b].weight);
	test->has_jumps = true;
}

static bool is_jumpless(const struct solver *solver, uint32_t node)
{
	return solver->facts[node].doubt == DOUBT_NO_JUMP;
}

/* A test that follows it at once, and has left no trace, may be part of the same comparison. */
static bool may_be_combined(const struct solver *solver, const struct node_sums *sums,
			    uint32_t test)
{
	const struct source_function *function = solver->function;
	for (int i = 0; i < 2; i++) {
		uint32_t next = node_successor(function, test, i);
		while (next > test && function->nodes[next].edge_count == 1 &&
		       function->nodes[next].kind != NODE_STATEMENT &&
		       node_successor(function, next, 0) > next)
			next = node_successor(function, next, 0);
		if (next > test && next != function->nodes[test].post_dominator &&
		    node_decides(&function->nodes[next]) && !sums[next].outcomes[0].terms &&
		    !solver->facts[next].branch_count && is_jumpless(solver, next))
			return true;
	}
	return false;
}

static void leave_unnamed(struct solver *solver, uint32_t arm, const struct sum *sum)
{
	if (arrlenu(sum->terms) <= MOST_TERMS)
		solver->facts[arm].unnamed_way =
			weights_add(&solver->counts->weights, sum->terms, arrlenu(sum->terms));
}

/* Whether the test is one of a run, and is made whenever the value is its constant. */
static bool sees_each_match(const struct solver *solver, const struct node_sums *sums,
			    uint32_t test, uint64_t made)
{
	const struct node *node = &solver->function->nodes[test];
	if (!node->run || node->question.kind != ASKS_EQUAL_TO_CONSTANT ||
	    sums[test].naming != NAMED || solver->facts[node->run].doubt ||
	    made != sums[node->run].count.total)
		return false;
	AUTO(arrfree) int32_t *values = run_values(solver->function, node->run, false);
	AUTO(arrfree) uint32_t *passed = NULL;
	if (values)
		run_follow(solver->function, node->run, node->question.constant, &passed);
	FOR_EACH(other, passed)
		if (*other == test)
			return true;
	return false;
}

static void take_matches(struct solver *solver, struct node_sums *sums, uint32_t test)
{
	bool is_negated = solver->function->nodes[test].question.is_negated;
	const struct sum *matches = &sums[test].outcomes[is_negated];
	struct sum others = { 0 };
	sum_include(&others, &sums[test].count);
	if (sum_subtract(&others, matches)) {
		sums_settle(solver, sums, node_successor(solver->function, test, is_negated),
			    matches);
		sums_settle(solver, sums, node_successor(solver->function, test, !is_negated),
			    &others);
	}
	arrfree(others.terms);
}

/* One that was also made when the test was not still tells that an arm was never taken. */
static void take_comparisons(struct solver *solver, struct node_sums *sums, uint32_t test)
{
	const struct sum none = { 0 }, *all = &sums[test].count, *outcomes = sums[test].outcomes;
	uint64_t made = count_add(outcomes[0].total, outcomes[1].total);
	uint32_t arms[] = { node_successor(solver->function, test, 0),
			    node_successor(solver->function, test, 1) };
	if (made > all->total && sees_each_match(solver, sums, test, made))
		return take_matches(solver, sums, test);
	if (made < all->total || (made > all->total && outcomes[0].total && outcomes[1].total) ||
	    may_be_combined(solver, sums, test))
		return;
	bool are_untold = !solver->facts[arms[0]].total && !solver->facts[arms[1]].total &&
			  is_jumpless(solver, arms[0]) && is_jumpless(solver, arms[1]);
	for (int i = 0; i < 2; i++) {
		const struct sum *sum = made == all->total  ? &outcomes[i]
					: outcomes[i].total ? all
							    : &none;
		if (sums[test].naming == NAMED)
			sums_settle(solver, sums, arms[i], sum);
		else if (are_untold)
			leave_unnamed(solver, arms[i], sum);
	}
}

static void take_hidden_comparison(struct solver *solver, const struct node_sums *sums,
				   uint32_t index)
{
	const struct sum *outcomes = sums[index].outcomes;
	if (count_add(outcomes[0].total, outcomes[1].total) != sums[index].count.total)
		return;
	for (int i = 0; i < 2; i++)
		leave_unnamed(solver, solver->function->nodes[index].first_hidden_arm + i,
			      &outcomes[i]);
}

static void take_jumps(struct solver *solver, struct node_sums *sums, uint32_t test)
{
	const struct sum *ways = sums[test].outcomes;
	uint32_t arms[] = { node_successor(solver->function, test, 0),
			    node_successor(solver->function, test, 1) };
	if (count_add(ways[0].total, ways[1].total) != sums[test].count.total)
		return;
	bool is_open[] = { solver_is_open(solver, arms[0]), solver_is_open(solver, arms[1]) };
	for (int i = 0; i < 2; i++) {
		uint64_t other = solver->facts[arms[!i]].total;
		if (is_open[i] && is_open[!i])
			leave_unnamed(solver, arms[i], &ways[i]);
		else if (is_open[i] && (other == ways[0].total || other == ways[1].total))
			sums_settle(solver, sums, arms[i], &ways[other == ways[0].total]);
	}
}

static void take_outcomes(struct solver *solver, struct node_sums *sums, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	if (solver->facts[index].doubt || solver->facts[index].has_told_arms ||
	    sums[index].naming == UNRELATED || !sums[index].outcomes[0].terms)
		return;
	if (node_hides_one_test(node))
		take_hidden_comparison(solver, sums, index);
	else if (!node->hidden_test_count)
		(sums[index].has_jumps ? take_jumps : take_comparisons)(solver, sums, index);
}

void solver_count_outcomes(struct solver *solver)
{
	AUTO(arrfree) struct claim *claims = solver_claim_comparisons(solver);
	bool has_outcomes = claims;
	FOR_EACH(fork, solver->forks)
		has_outcomes = has_outcomes || can_tell_more(solver, fork);
	if (!has_outcomes)
		return;
	struct node_sums *sums = sums_new(solver);
	FOR_EACH(fork, solver->forks)
		if (can_tell_more(solver, fork))
			note_jump(solver, fork, &sums[fork->node]);
	FOR_EACH(claim, claims)
		note_claim(solver, *claim, &sums[claim->test]);
	sums_finish(solver, sums, take_outcomes);
}
