/* Which decision each jump of a copy belongs to, as far as its position and its condition tell. */
#include "statements/solver/solver.h"

#include <sys/param.h>

/* The nearest test among a node's siblings, in one direction; or NO_INDEX. */
static uint32_t sibling_test(const struct node *nodes, uint32_t from, int direction)
{
	for (uint32_t at = from; at >= nodes[from].first_sibling && at <= nodes[from].last_sibling;
	     at += direction)
		if (node_decides(&nodes[at]))
			return at;
	return NO_INDEX;
}

/* The last operand of the test that follows a loop's first part; or NO_INDEX. */
static uint32_t loop_test_after(const struct node *nodes, uint32_t start, uint32_t count)
{
	uint32_t top = nodes[start].last_sibling + 1;
	return top + 1 < count && nodes[top].kind == NODE_WAYPOINT && nodes[top + 1].is_loop_test
		       ? sibling_test(nodes, nodes[top + 1].last_sibling, -1)
		       : NO_INDEX;
}

/* gcc puts the jump of `a && b`'s second operand at the &&, and clang that of the first. */
uint32_t solver_branch_node(const struct solver *solver, uint32_t index)
{
	const struct span *span = solver->spans[index];
	if (!span)
		return NO_INDEX;
	const struct node *nodes = solver->function->nodes, *node = &nodes[span->node];
	if (node->is_catch || (span->node == HEADING_NODE && !node->hidden_test_count))
		return NO_INDEX;
	const struct evidence *evidence = &solver->proc->evidence;
	/* gcc marks its statements if it optimises, and else gives even the prologue a column. */
	bool is_clangs = !evidence->marks_statements &&
			 (!evidence->is_unoptimised || !evidence->landmarks[0].column);
	uint32_t test = NO_INDEX;
	/* clang puts the jump of a `for` at its keyword, which belongs to what comes before the
	 * test. */
	if (span->role == ROLE_KEYWORD && node->is_in_loop_head && !node->is_loop_test)
		test = loop_test_after(nodes, span->node, arrlenu(nodes));
	else if (span->role == ROLE_CONNECTIVE && is_clangs && span->node > node->first_sibling)
		test = sibling_test(nodes, span->node - 1, -1);
	else if (span->role == ROLE_SURROUNDING && !node_decides(node))
		test = sibling_test(nodes, node->first_sibling, 1);
	else if (span->role != ROLE_OPERAND && !node->hides_decisions)
		test = sibling_test(nodes, span->node, 1);
	return test == NO_INDEX ? span->node : test;
}

/*
 * How many jumps the tests of an expression make, or 0 if those may come in another order. They may
 * where a value is worked out among them, unless there are two and the first guards the second.
 */
static size_t count_ordered_tests(const struct node *nodes, uint32_t member)
{
	size_t count = 0;
	uint32_t first = NO_INDEX, last = NO_INDEX;
	bool has_value = false;
	for (uint32_t i = nodes[member].first_sibling; i <= nodes[member].last_sibling; i++) {
		bool is_known = !nodes[i].is_opaque ||
				(nodes[i].kind == NODE_TEST && nodes[i].hidden_test_count);
		if (!is_known || nodes[i].is_constant || nodes[i].kind == NODE_SWITCH)
			return 0;
		has_value |= nodes[i].kind == NODE_STATEMENT && i < nodes[member].last_sibling;
		if (nodes[i].kind != NODE_TEST)
			continue;
		first = count ? first : i;
		count += nodes[i].hidden_test_count ?: 1;
		last = i;
	}
	return !has_value || (count == 2 && last < nodes[first].post_dominator) ? count : 0;
}

/* Where operands may need cleaning up, g++ makes their outcome a value, and then jumps on that. */
static bool jumps_on_outcome(const struct solver *solver, uint32_t jump)
{
	struct condition condition = jump_condition(solver, jump);
	return solver_is_cplusplus(solver) && condition.relation == RELATION_EQUAL_TO_CONSTANT &&
	       !condition.constant;
}

/* Unoptimised code has a jump for each operand, in order, wherever it says that they are. */
static void put_jumps_in_order(struct solver *solver, const uint32_t *jumps)
{
	const struct node *nodes = solver->function->nodes;
	for (size_t first = 0, end = 0; first < arrlenu(jumps); first = end) {
		uint32_t test = nodes[solver->jump_nodes[jumps[first]]].first_sibling;
		while (end < arrlenu(jumps) &&
		       nodes[solver->jump_nodes[jumps[end]]].first_sibling == test)
			end++;
		size_t count = count_ordered_tests(nodes, test);
		if (count != end - first &&
		    (count < 2 || count > end - first || !jumps_on_outcome(solver, jumps[end - 1])))
			continue;
		for (size_t i = first, next = first; i < end; i++) {
			if (i == next && i < first + count) {
				test = sibling_test(nodes, test + (i > first), 1);
				next += nodes[test].hidden_test_count ?: 1;
			}
			solver->jump_nodes[jumps[i]] = test;
		}
	}
}

bool solver_jump_follows(const struct solver *solver, uint32_t jump, uint32_t test)
{
	if (!landmark_at(solver, jump)->offset || !jump)
		return false;
	const struct landmark *code = landmark_at(solver, jump - 1);
	return code->kind == LANDMARK_INSTRUCTION && !landmarks_share_position(code, code + 1) &&
	       copy_of_landmark(solver->copies, jump - 1) == solver->index &&
	       solver->spans[jump - 1] && solver->spans[jump - 1]->node == test;
}

static enum likeness likeness_of(const struct solver *solver, uint32_t jump, uint32_t test)
{
	return solver_answer(solver, jump_condition(solver, jump), test).likeness;
}

/* The next test, if it has no jump and no call comes before it; or NO_INDEX. */
static uint32_t jumpless_test_after(const struct solver *solver, uint32_t test)
{
	const struct node *nodes = solver->function->nodes;
	for (uint32_t at = test + 1; at < arrlenu(solver->facts) && !nodes[at].call_count &&
				     !solver->facts[at].branch_count;
	     at++)
		if (nodes[at].kind == NODE_TEST)
			return nodes[at].is_constant || nodes[at].is_opaque ? NO_INDEX : at;
	return NO_INDEX;
}

/*
 * clang may make two tests into one, and that into two jumps again, with one position and in either
 * order. If the first jump comes after the first test's comparison, the second is the other's,
 * unless it has no comparison at all: one test of floating-point numbers takes two jumps. So it is
 * if each asks what its test does.
 */
static void part_jumps(struct solver *solver, uint32_t first, uint32_t second)
{
	uint32_t test = solver->jump_nodes[first];
	const struct node *node = &solver->function->nodes[test];
	if (node->kind != NODE_TEST || node->is_opaque || !landmark_at(solver, second)->offset ||
	    !landmarks_share_position(landmark_at(solver, first), landmark_at(solver, second)))
		return;
	uint32_t next = jumpless_test_after(solver, test);
	if (next == NO_INDEX)
		return;
	bool ask_apart = likeness_of(solver, first, test) >= ASKS_ALIKE &&
			 likeness_of(solver, second, test) < ASKS_ALIKE &&
			 likeness_of(solver, second, next) >= ASKS_ALIKE;
	if (ask_apart || (second == first + 1 && solver_jump_follows(solver, first, test)))
		solver->jump_nodes[second] = next;
}

bool solver_may_be_inverted(const struct solver *solver, uint32_t index)
{
	const struct node *test = &solver->function->nodes[index];
	if (solver->proc->evidence.is_unoptimised && test->question.kind >= ASKS_EQUAL_TO_CONSTANT)
		return test->is_opaque || test->call_count;
	return test->is_opaque || test->question.origin == ORIGIN_FUNCTION ||
	       (test->question.origin == ORIGIN_CALLER && solver->index != 0) ||
	       solver->facts[index].call_count < test->call_count;
}

struct answer solver_answer(const struct solver *solver, struct condition condition, uint32_t index)
{
	const struct node *nodes = solver->function->nodes;
	if (index == NO_INDEX || nodes[index].kind != NODE_TEST || nodes[index].hidden_test_count ||
	    solver->facts[index].is_pooled)
		return (struct answer){ MAY_ASK_ANYTHING, true };
	struct answer answer = condition_answer(condition, nodes, index);
	if (answer.likeness == ASKS_ALIKE && !condition.is_computed &&
	    !nodes[index].question.is_computed && !solver_may_be_inverted(solver, index))
		answer.likeness = ASKS_LIKELY;
	return answer;
}

struct answer solver_fork_answer(const struct solver *solver, const struct fork *fork)
{
	/* In unoptimised code, a test's later jump is on its outcome or on a part of it. */
	bool is_later = fork->is_own_branch && solver->proc->evidence.is_unoptimised &&
			fork->own_node != NO_INDEX &&
			solver->jump_numbers[fork_landmark(solver, fork)];
	return solver_answer(solver, fork_condition(solver, fork),
			     fork->is_own_branch && !is_later ? fork->node : NO_INDEX);
}

/* The one test of an expression that asks most like the jump, if alike at all; or NO_INDEX. */
static uint32_t likest_test(const struct solver *solver, struct condition condition,
			    const struct node *member)
{
	uint32_t found = NO_INDEX;
	enum likeness best = MAY_ASK_ANYTHING;
	for (uint32_t at = member->first_sibling; at <= member->last_sibling; at++) {
		enum likeness likeness = solver_answer(solver, condition, at).likeness;
		if (likeness < best || likeness < ASKS_ALIKE ||
		    solver_known_arm(solver, at) != NO_INDEX)
			continue;
		found = likeness > best ? at : NO_INDEX;
		best = likeness;
	}
	return found;
}

/* A jump without a position, as gcc's for a switch after a block, takes that of such a one. */
static bool is_plain_statement(const struct node *node)
{
	return node->kind == NODE_STATEMENT && !node->is_opaque &&
	       node->first_sibling == node->last_sibling;
}

/*
 * clang puts the jump of a condition's last operand at the first token, or at its loop's keyword.
 */
static bool is_at_start_of_condition(const struct solver *solver, uint32_t jump, uint32_t index)
{
	const struct node *nodes = solver->function->nodes, *test = &nodes[index];
	const struct span *span = solver->spans[jump];
	if (solver->proc->evidence.marks_statements || index != test->first_sibling ||
	    !test->outcome || nodes[test->last_sibling].kind == NODE_STATEMENT)
		return false;
	return span->role == ROLE_KEYWORD ||
	       (span->role == ROLE_OPERAND &&
		span->position.column == landmark_at(solver, jump)->column);
}

/* The last test of the condition, if the jump may be that test's alone; otherwise `first`. */
static uint32_t last_operand(const struct solver *solver, uint32_t jump, uint32_t first)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t last = sibling_test(nodes, nodes[first].last_sibling, -1);
	bool may_be_shared = jump_condition(solver, jump).relation == RELATION_SEVERAL ||
			     (nodes[last].run && nodes[last].run != last);
	return may_be_shared || nodes[last].hidden_test_count ||
			       likeness_of(solver, jump, last) == ASKS_OTHERWISE
		       ? first
		       : last;
}

/*
 * An optimised jump may have the position of any test of its expression. What it asks tells more.
 */
static uint32_t node_of_jump(const struct solver *solver, uint32_t jump)
{
	uint32_t node = solver_branch_node(solver, jump);
	struct condition condition = jump_condition(solver, jump);
	if (node != NO_INDEX && solver->proc->evidence.is_unoptimised)
		return is_plain_statement(&solver->function->nodes[node]) ? NO_INDEX : node;
	if (node != NO_INDEX && is_at_start_of_condition(solver, jump, node))
		node = last_operand(solver, jump, node);
	if (node == NO_INDEX || solver->function->nodes[node].kind == NODE_SWITCH ||
	    solver_answer(solver, condition, node).likeness >= ASKS_ALIKE)
		return node;
	uint32_t likest = likest_test(solver, condition, &solver->function->nodes[node]);
	return likest == NO_INDEX ? node : likest;
}

/* The only test of an expression that has no jump, or NO_INDEX. */
static uint32_t only_jumpless_test(const struct solver *solver, const struct node *member)
{
	uint32_t found = NO_INDEX;
	for (uint32_t at = member->first_sibling; at <= member->last_sibling; at++) {
		if (solver->function->nodes[at].kind != NODE_TEST || solver->facts[at].branch_count)
			continue;
		if (found != NO_INDEX)
			return NO_INDEX;
		found = at;
	}
	return found;
}

/*
 * The test whose true arm leads straight to the statement, with no call before that; or NO_INDEX.
 */
static uint32_t test_above(const struct source_function *function, uint32_t statement)
{
	const struct node *nodes = function->nodes;
	uint32_t first = statement;
	while (!nodes[first].is_join && nodes[first - 1].kind == NODE_STATEMENT &&
	       !nodes[first - 1].call_count && nodes[first - 1].edge_count == 1 &&
	       node_successor(function, first - 1, 0) == first)
		first--;
	uint32_t test = first - NODES_OF_TEST;
	return !nodes[first].is_join && nodes[test].kind == NODE_TEST &&
			       node_successor(function, test + 1, 0) == first
		       ? test
		       : NO_INDEX;
}

/* The switch of the last case before the statement, if the jump asks for one of its labels. */
static uint32_t switch_above(const struct source_function *function, uint32_t statement,
			     struct condition condition)
{
	if (condition.relation != RELATION_EQUAL_TO_CONSTANT ||
	    constant_is_flag(condition.constant))
		return NO_INDEX;
	uint32_t selector = function_switch_before(function, statement);
	FOR_EACH(label, function->labels)
		if (label->selector == selector && label->is_known &&
		    constants_agree(label->low, condition.constant))
			return selector;
	return NO_INDEX;
}

/* As the last operand of `return a && b` does, which needs no jump. */
static bool ends_value(const struct source_function *function, uint32_t test)
{
	uint32_t next = node_successor(function, node_successor(function, test, 0), 0);
	return next == function->nodes[test].last_sibling &&
	       next == node_successor(function, node_successor(function, test, 1), 0);
}

/* Whether a jump at one operand is rather that of another, which has none. */
static bool suits_operand(const struct solver *solver, uint32_t jump, uint32_t other)
{
	uint32_t own = solver->jump_nodes[jump];
	const struct node *nodes = solver->function->nodes;
	enum likeness to_own = likeness_of(solver, jump, own),
		      to_other = likeness_of(solver, jump, other);
	if (nodes[own].call_count || nodes[own].hidden_test_count ||
	    to_other < MAX(to_own, MAY_ASK_ANYTHING))
		return false;
	if (other < own && to_other >= ASKS_ALIKE && ends_value(solver->function, own) &&
	    solver->proc->evidence.marks_statements && !nodes[other].call_count &&
	    solver_known_arm(solver, other) == NO_INDEX)
		return true;
	return to_own < ASKS_ALIKE && solver->facts[own].has_like_jump;
}

/* clang may join a search's test with that of its loop, and put both jumps at the loop. */
static uint32_t test_of_search(const struct solver *solver, uint32_t jump, uint32_t own)
{
	const struct source_function *function = solver->function;
	if (!function->nodes[own].is_loop_test || !solver->facts[own].has_like_jump ||
	    function->nodes[own].call_count || likeness_of(solver, jump, own) >= ASKS_ALIKE ||
	    jump_condition(solver, jump).relation != RELATION_EQUAL)
		return NO_INDEX;
	uint32_t next = node_successor(function, node_successor(function, own, 0), 0);
	return function->nodes[next].kind == NODE_TEST && !solver->facts[next].branch_count &&
			       likeness_of(solver, jump, next) >= ASKS_ALIKE
		       ? next
		       : NO_INDEX;
}

/* A test without a jump that has more need of this one than its own node has; or NO_INDEX. */
static uint32_t needier_test(const struct solver *solver, uint32_t jump)
{
	uint32_t own = solver->jump_nodes[jump];
	const struct node *node = &solver->function->nodes[own];
	if (node->kind == NODE_TEST) {
		uint32_t other = only_jumpless_test(solver, node);
		return other != NO_INDEX && suits_operand(solver, jump, other)
			       ? other
			       : test_of_search(solver, jump, own);
	}
	if (!is_plain_statement(node))
		return NO_INDEX;
	uint32_t test = test_above(solver->function, own);
	if (test != NO_INDEX && !solver->facts[test].branch_count &&
	    likeness_of(solver, jump, test) >= (node->call_count ? ASKS_ALIKE : MAY_ASK_ANYTHING))
		return test;
	return node->call_count ? NO_INDEX
				: switch_above(solver->function, own, jump_condition(solver, jump));
}

static void share_out_jumps(struct solver *solver, const uint32_t *jumps)
{
	FOR_EACH(jump, jumps) {
		uint32_t test = needier_test(solver, *jump);
		if (test != NO_INDEX)
			solver->jump_nodes[*jump] = test;
	}
}

/* It counts the jumps only while it moves them. */
static void correct_jumps(struct solver *solver, const uint32_t *jumps)
{
	FOR_EACH(jump, jumps) {
		uint32_t node = solver->jump_nodes[*jump];
		solver->facts[node].branch_count = 1;
		solver->facts[node].has_like_jump |= likeness_of(solver, *jump, node) >= ASKS_ALIKE;
	}
	share_out_jumps(solver, jumps);
	for (size_t i = 1; !solver->proc->evidence.marks_statements && i < arrlenu(jumps); i++)
		if (jumps[i] == jumps[i - 1] + 1 ||
		    solver->jump_blocks[jumps[i]] == solver->jump_blocks[jumps[i - 1]] + 1)
			part_jumps(solver, jumps[i - 1], jumps[i]);
	FOR_EACH(facts, solver->facts)
		facts->branch_count = 0;
}

void solver_place_jumps(struct solver *solver)
{
	AUTO(arrfree) uint32_t *jumps = NULL;
	FOR_EACH(index, solver->copy->landmarks) {
		if (landmark_at(solver, *index)->kind != LANDMARK_BRANCH)
			continue;
		solver->jump_nodes[*index] = node_of_jump(solver, *index);
		if (solver->jump_nodes[*index] != NO_INDEX)
			arrput(jumps, *index);
	}
	if (solver->proc->evidence.is_unoptimised)
		put_jumps_in_order(solver, jumps);
	else if (jumps)
		correct_jumps(solver, jumps);
	solver_place_tables(solver);
	if (!solver->proc->evidence.is_unoptimised)
		solver_pool_jumps(solver, jumps);
}
