/*
 * A test whose arms the alignment left open may still have two outcomes that were counted: those of
 * a comparison that a select reads, or two ways of a jump that look alike. If there were just as
 * many as tests, they are the arms. Which is the true one is known where the code and the source
 * ask the same question, or where one arm is known. Otherwise the busier comes first, so that no
 * sum of copies can show two ways where each took the same one.
 */
#include "statements/deduction/comparisons.h"
#include "statements/deduction/deduction.h"
#include "statements/deduction/sums.h"
#include "statements/values.h"

#include <sys/param.h>

/* Without a sign, to be below 1 is to be 0. A flag that is 0 or 1 may be compared with either. */
static enum naming match(struct question question, const struct comparison *comparison)
{
	bool is_same = constants_agree(question.constant, comparison->constant);
	bool is_flag = constant_is_flag(comparison->constant);
	switch (comparison->relation) {
	case RELATION_ORDER:
		return question.kind <= ASKS_ORDER ? UNNAMED : UNRELATED;
	case RELATION_EQUAL:
		if (question.kind == ASKS_EQUAL)
			return NAMED;
		break;
	case RELATION_EQUAL_TO_CONSTANT:
		if ((question.kind == ASKS_EQUAL && !is_flag) ||
		    (question.kind == ASKS_EQUAL_TO_CONSTANT && is_same) ||
		    (question.kind == ASKS_BELOW_CONSTANT && question.constant == 1 &&
		     !comparison->constant))
			return NAMED;
		if (question.kind == ASKS_EQUAL_TO_CONSTANT && !is_flag)
			return UNRELATED;
		break;
	case RELATION_BELOW_CONSTANT:
		if (question.kind == ASKS_EQUAL_TO_CONSTANT)
			is_same = !question.constant && comparison->constant == 1;
		return is_same && question.kind >= ASKS_EQUAL_TO_CONSTANT ? NAMED : UNRELATED;
	default:
		break;
	}
	return question.kind == ASKS_ORDER || question.kind == ASKS_BELOW_CONSTANT ? UNRELATED
										   : UNNAMED;
}

/* No truth value is compared with such a constant. */
static bool is_specific(struct question question)
{
	return question.kind >= ASKS_EQUAL_TO_CONSTANT && !constant_is_flag(question.constant);
}

/*
 * Of several in a macro, a later one may be worked out where the source would not have come to it.
 */
static bool hides_one_test(const struct node *node)
{
	return node->hidden_test_count == 1 && !node->is_assertion;
}

/* As in `x = flag ? a : b`, all of whose code gcc may put at the assignment. */
static bool only_surrounds_choice(const struct source_function *function, uint32_t index)
{
	const struct node *nodes = function->nodes, *test = &nodes[nodes[index].first_sibling];
	for (const struct node *node = test + 1; node <= &nodes[index]; node++)
		if (node->compares || node->is_opaque || node_decides(node))
			return false;
	return test->kind == NODE_TEST;
}

/* What is around a decision, such as another argument of the same call, may compare too. */
static uint32_t test_at(const struct solver *solver, uint32_t landmark)
{
	const struct span *span = solver->spans[landmark];
	uint32_t index = solver_branch_node(solver, landmark);
	bool is_own = span && (span->role != ROLE_SURROUNDING || index == span->node ||
			       only_surrounds_choice(solver->function, span->node));
	if (!is_own || index == NO_INDEX)
		return NO_INDEX;
	const struct node *node = &solver->function->nodes[index];
	return node->kind == NODE_TEST || hides_one_test(node) ? index : NO_INDEX;
}

/* With `wide = bits > 8; wide ? a : b`, the select reads the comparison that made the flag. */
static bool asks_about_flag(const struct solver *solver, uint32_t test)
{
	struct question question = solver->function->nodes[test].question;
	return question.kind == ASKS_EQUAL_TO_CONSTANT && !question.constant && !question.mask &&
	       solver_may_be_inverted(solver, test);
}

/* The code may ask for both at once, with that bit masked out. */
static bool differs_by_one_bit(struct question question, const struct comparison *comparison)
{
	return question.kind == ASKS_EQUAL_TO_CONSTANT &&
	       __builtin_popcount(question.constant ^ comparison->constant) == 1;
}

/* The only test of the expression that has the comparison's constant, or else the given one. */
static uint32_t test_with_constant(const struct source_function *function, uint32_t index,
				   const struct comparison *comparison)
{
	const struct node *nodes = function->nodes;
	uint32_t found = NO_INDEX;
	for (uint32_t at = nodes[index].first_sibling; at <= nodes[index].last_sibling; at++) {
		if (nodes[at].kind != NODE_TEST)
			continue;
		if (differs_by_one_bit(nodes[at].question, comparison))
			return index;
		if (!is_specific(nodes[at].question) ||
		    match(nodes[at].question, comparison) != NAMED)
			continue;
		if (found != NO_INDEX)
			return index;
		found = at;
	}
	return found == NO_INDEX ? index : found;
}

/* The test that a comparison at the landmark would be, or NO_INDEX. */
static uint32_t test_for(const struct solver *solver, uint32_t landmark,
			 const struct comparison *comparison)
{
	uint32_t index = test_at(solver, landmark);
	return index == NO_INDEX ? index : test_with_constant(solver->function, index, comparison);
}

static void note_comparison(const struct solver *solver, const struct placed_comparison *placed,
			    struct node_sums *sums)
{
	const struct comparison *comparison = &solver->proc->comparisons[placed->index];
	uint32_t index = test_for(solver, placed->landmark, comparison);
	uint32_t other = placed->other_landmark;
	if (index == NO_INDEX || solver->facts[index].branch_count ||
	    (other != NO_INDEX && copy_of_landmark(solver->copies, other) == solver->index &&
	     test_for(solver, other, comparison) == index))
		return;
	enum naming naming = match(solver->function->nodes[index].question, comparison);
	if (naming == UNRELATED && asks_about_flag(solver, index))
		naming = UNNAMED;
	if (naming == NAMED && !is_specific(solver->function->nodes[index].question) &&
	    solver_may_be_inverted(solver, index))
		naming = UNNAMED;
	bool holds = naming == NAMED ? !solver->function->nodes[index].question.is_negated
				     : comparison->counts[true] >= comparison->counts[false];
	sums[index].naming = MAX(sums[index].naming, naming);
	for (struct sum *sum = sums[index].outcomes; sum < sums[index].outcomes + 2; sum++) {
		arrput(sum->terms, ((struct term){ .point = outcome_point(solver->proc,
									  placed->index, holds) }));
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
	if (hides_one_test(node))
		take_hidden_comparison(solver, sums, index);
	else if (!node->hidden_test_count)
		(sums[index].has_jumps ? take_jumps : take_comparisons)(solver, sums, index);
}

void solver_count_outcomes(struct solver *solver)
{
	size_t count;
	const struct placed_comparison *all =
		solver_placed_in_copy(solver, solver->comparisons, &count);
	bool has_outcomes = count;
	FOR_EACH(fork, solver->forks)
		has_outcomes = has_outcomes || can_tell_more(solver, fork);
	if (!has_outcomes)
		return;
	struct node_sums *sums = sums_new(solver);
	FOR_EACH(fork, solver->forks)
		if (can_tell_more(solver, fork))
			note_jump(solver, fork, &sums[fork->node]);
	while (count--)
		note_comparison(solver, &all[count], sums);
	sums_finish(solver, sums, take_outcomes);
}
