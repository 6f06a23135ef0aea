/*
 * A comparison is the test's whose position it has, or its reader has. A test that gets none in
 * that way may have left it in the accessor that it calls, or at a statement that it governs.
 */
#include "statements/deduction/claims.h"

#include "statements/deduction/comparisons.h"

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
	return node->kind == NODE_TEST || node_hides_one_test(node) ? index : NO_INDEX;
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

static struct claim claim_for(const struct solver *solver, uint32_t test, uint32_t index)
{
	struct question question = solver->function->nodes[test].question;
	bool may_be_inverted = solver_may_be_inverted(solver, test);
	enum naming naming = match(question, &solver->proc->comparisons[index]);
	if (naming == UNRELATED && asks_about_flag(solver, test))
		naming = UNNAMED;
	if (naming == NAMED && !is_specific(question) && may_be_inverted)
		naming = UNNAMED;
	return (struct claim){ test, index, naming, !question.is_negated };
}

static bool is_claimed(const struct claim *claims, uint32_t comparison)
{
	FOR_EACH(claim, claims)
		if (claim->comparison == comparison)
			return true;
	return false;
}

static bool has_claim(const struct claim *claims, size_t count, uint32_t test)
{
	while (count--)
		if (claims[count].test == test)
			return true;
	return false;
}

static void claim_by_position(const struct solver *solver, struct placed_range own,
			      struct claim **claims)
{
	for (const struct placed_comparison *placed = own.first; placed < own.end; placed++) {
		const struct comparison *comparison = &solver->proc->comparisons[placed->index];
		uint32_t test = test_for(solver, placed->landmark, comparison);
		uint32_t other = placed->other_landmark;
		bool is_repeat = other != NO_INDEX &&
				 copy_of_landmark(solver->copies, other) == solver->index &&
				 test_for(solver, other, comparison) == test;
		if (test != NO_INDEX && !solver->facts[test].branch_count && !is_repeat)
			arrput(*claims, claim_for(solver, test, placed->index));
	}
}

static bool wants_comparison(const struct solver *solver, uint32_t test)
{
	return test != NO_INDEX && solver->function->nodes[test].kind == NODE_TEST &&
	       !solver->function->nodes[test].is_loop_test &&
	       !solver->function->nodes[test].hidden_test_count &&
	       !solver->facts[test].branch_count && !solver->facts[test].has_fork &&
	       !solver->facts[test].is_decided;
}

/* A library's function may decide something of its own, as a minimum does. */
static void claim_in_callee(const struct solver *solver, uint32_t test, uint32_t callee,
			    struct claim **claims)
{
	const struct copy *copy = &solver->copies->all[callee];
	struct placed_range range = solver_placed_in(solver->comparisons, callee);
	for (const struct placed_comparison *placed = range.first; placed < range.end; placed++) {
		enum relation relation = solver->proc->comparisons[placed->index].relation;
		if (!is_claimed(*claims, placed->index) &&
		    (copy->match.function || relation == RELATION_EQUAL ||
		     relation == RELATION_EQUAL_TO_CONSTANT))
			arrput(*claims, claim_for(solver, test, placed->index));
	}
	FOR_EACH(child, copy->children)
		claim_in_callee(solver, test, *child, claims);
}

static void claim_in_callees(const struct solver *solver, struct claim **claims)
{
	size_t by_position = arrlenu(*claims);
	FOR_EACH(index, solver->copy->children) {
		const struct copy *child = &solver->copies->all[*index];
		if (wants_comparison(solver, child->call_node) &&
		    !has_claim(*claims, by_position, child->call_node) &&
		    copy_is_straight(solver->copies, child))
			claim_in_callee(solver, child->call_node, *index, claims);
	}
}

/* The test that is the last to decide whether a plain statement runs; or NO_INDEX. */
static uint32_t governing_test(const struct solver *solver, uint32_t index)
{
	const struct node *nodes = solver->function->nodes;
	if (nodes[index].compares || nodes[index].is_opaque ||
	    nodes[index].first_sibling != nodes[index].last_sibling)
		return NO_INDEX;
	while (nodes[index].kind == NODE_STATEMENT && !nodes[index].is_join &&
	       !solver->facts[index].call_count)
		index = nodes[index].dominator;
	if (nodes[index].kind != NODE_ARM || nodes[nodes[index].dominator].outcome)
		return NO_INDEX;
	return nodes[index].dominator;
}

static void claim_at_governed(const struct solver *solver, struct placed_range own,
			      struct claim **claims)
{
	size_t earlier = arrlenu(*claims);
	for (const struct placed_comparison *placed = own.first; placed < own.end; placed++) {
		const struct span *span = solver->spans[placed->landmark];
		uint32_t test = span ? governing_test(solver, span->node) : NO_INDEX;
		if (wants_comparison(solver, test) && !has_claim(*claims, earlier, test) &&
		    !is_claimed(*claims, placed->index))
			arrput(*claims, claim_for(solver, test, placed->index));
	}
}

struct claim *solver_claim_comparisons(const struct solver *solver)
{
	struct claim *claims = NULL;
	if (solver->index == NO_INDEX || !solver->comparisons)
		return NULL;
	struct placed_range own = solver_placed_in(solver->comparisons, solver->index);
	claim_by_position(solver, own, &claims);
	claim_in_callees(solver, &claims);
	claim_at_governed(solver, own, &claims);
	return claims;
}
