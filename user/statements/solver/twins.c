/*
 * Arms that do the same may become one piece of code, which has the position of any of them. What
 * was aligned with one may then have been the other.
 */
#include "base/search.h"
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	FARTHEST_TWIN = 48 /* In nodes, from where its slice starts. */
};

/* The next node that runs exactly when this one does, or NO_INDEX. */
static uint32_t next_in_case(const struct source_function *function, uint32_t node)
{
	uint32_t next =
		function->nodes[node].edge_count == 1 ? node_successor(function, node, 0) : 0;
	return next > node && !function->nodes[next].is_join ? next : NO_INDEX;
}

static bool has_no_code(const struct solver *solver, uint32_t arm)
{
	for (uint32_t at = arm; at != NO_INDEX; at = next_in_case(solver->function, at))
		if (solver->facts[at].presence || solver->facts[at].first_tied != NO_INDEX)
			return false;
	return true;
}

/* The nodes from the arm up to this one are entered only by way of the arm. */
static uint32_t end_of_case(const struct solver *solver, uint32_t arm)
{
	const struct source_function *function = solver->function;
	const struct node *selector = &function->nodes[solver->visits[0].node];
	const uint32_t *arms = &function->successors[selector->first_edge];
	size_t next = count_up_to(arms, selector->edge_count, sizeof(*arms), &arm, compare_nodes);
	uint32_t end = next < selector->edge_count ? arms[next] : selector->post_dominator;
	if (end != NO_INDEX && end > arm && next_in_case(function, arm) != NO_INDEX)
		return end;
	for (end = arm; next_in_case(function, end) == end + 1;)
		end++;
	return end + 1;
}

/* What cases must have in common to become the same code. Members of other names may have one
 * offset. */
struct shape {
	const char *first_call;
	size_t calls, decisions;
	uint32_t spelling;
};

static struct shape shape_of(const struct solver *solver, uint32_t arm)
{
	const struct source_function *function = solver->function;
	bool has_marks = solver->copy->has_marks;
	struct shape shape = { 0 };
	for (uint32_t at = arm, end = end_of_case(solver, arm); at < end; at++) {
		const struct node *node = &function->nodes[at];
		if (node->call_count && !shape.calls)
			shape.first_call = function->calls[node->first_call].name;
		shape.calls += node->call_count;
		shape.spelling += has_marks && node->has_address ? node->pattern : node->spelling;
		shape.decisions += node_decides(node);
	}
	return shape;
}

/* A case that calls something, and begins without code, shares that of another. */
static void suspect_case(struct solver *solver, uint32_t arm, uint32_t taken, uint32_t slice)
{
	uint32_t target = solver->facts[arm].target;
	if (arm == taken || !has_no_code(solver, arm) ||
	    (target < SEVERAL_TARGETS && target != solver->copy->slices[slice].first_block))
		return;
	struct shape shape = shape_of(solver, arm);
	struct shape other = taken == NO_INDEX ? (struct shape){ 0 } : shape_of(solver, taken);
	bool is_same = shape.spelling && shape.spelling == other.spelling;
	/* Calls of other names may come to the same, if the jumps lead both cases here. */
	bool leads_here = target < SEVERAL_TARGETS ||
			  solver_values_admit(solver, &solver->states[slice], arm);
	bool is_alike = (shape.first_call == other.first_call || leads_here) &&
			shape.decisions == other.decisions && shape.calls == other.calls;
	if ((!shape.calls && !is_same) ||
	    (taken != NO_INDEX && !is_alike && !has_no_code(solver, taken)))
		return;
	for (uint32_t at = arm, end = end_of_case(solver, arm); at < end; at++)
		solver_suspect(solver, at, slice);
	for (uint32_t at = taken, end = is_alike ? end_of_case(solver, taken) : 0; at < end; at++)
		solver->facts[at].is_merged = true;
}

/*
 * clang gives no position to the code that cases share, so a slice may seem to stay at the switch.
 */
static void suspect_cases(struct solver *solver, uint32_t slice)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t selector = arrlenu(solver->visits) ? solver->visits[0].node : START_NODE;
	uint32_t to = solver->states[slice].to;
	if (nodes[selector].kind != NODE_SWITCH || !solver->facts[selector].branch_count)
		return;
	uint32_t taken = arrlenu(solver->visits) > 1 ? solver->visits[1].node : NO_INDEX;
	bool may_hide_case =
		to != NO_INDEX && solver->forks[to].own_node == NO_INDEX &&
		(solver->states[slice].has_stray_call || !solver->proc->evidence.marks_statements);
	if (taken == NO_INDEX ? !may_hide_case : nodes[taken].kind != NODE_ARM)
		return;
	for (uint32_t i = 0; i < nodes[selector].edge_count; i++)
		suspect_case(solver, node_successor(solver->function, selector, i), taken, slice);
}

/* The first node from here on that has any text, or NO_INDEX. */
static uint32_t first_spelled(const struct source_function *function, uint32_t node)
{
	while (!function->nodes[node].spelling) {
		if (function->nodes[node].edge_count != 1 ||
		    node_successor(function, node, 0) <= node)
			return NO_INDEX;
		node = node_successor(function, node, 0);
	}
	return node;
}

static void merge(struct solver *solver, uint32_t node, uint32_t slice)
{
	solver->facts[node].is_merged = true;
	solver_suspect(solver, node, slice);
}

/* Up to the first call, which would tell the arms apart. */
static void merge_rest(struct solver *solver, uint32_t node, uint32_t slice)
{
	const struct source_function *function = solver->function;
	for (; node != NO_INDEX && function->nodes[node].kind == NODE_STATEMENT &&
	       !function->nodes[node].call_count;
	     node = next_in_case(function, node))
		merge(solver, node, slice);
}

/* Where a test has become arithmetic, that may work out the constant in which they differ. */
static bool may_be_one(const struct solver *solver, uint32_t test, uint32_t a, uint32_t b)
{
	const struct node *nodes = solver->function->nodes;
	const struct node_facts *facts = solver->facts;
	if (nodes[a].spelling == nodes[b].spelling)
		return true;
	return nodes[a].pattern == nodes[b].pattern && !facts[test].branch_count &&
	       !facts[test].has_fork && !facts[test].is_decided && facts[test].has_code &&
	       facts[a].has_code != facts[b].has_code && !solver->proc->evidence.marks_statements;
}

/* A test whose arms begin alike needs no jump before that, and perhaps none for what follows. */
static void suspect_arms(struct solver *solver, uint32_t test, uint32_t slice)
{
	const struct source_function *function = solver->function;
	uint32_t a = first_spelled(function, node_successor(function, test, 0));
	uint32_t b = first_spelled(function, node_successor(function, test, 1));
	uint32_t first = a;
	for (; a != NO_INDEX && b != NO_INDEX && a != b && may_be_one(solver, test, a, b) &&
	       function->nodes[a].kind == NODE_STATEMENT;
	     a = next_in_case(function, a), b = next_in_case(function, b)) {
		merge(solver, a, slice);
		merge(solver, b, slice);
	}
	if (a == first || solver->facts[test].has_fork)
		return;
	merge_rest(solver, a, slice);
	merge_rest(solver, b, slice);
}

/* gcc builds the object that either side of a ?: makes at the position of the last side. */
static void suspect_sides(struct solver *solver, uint32_t test, uint32_t slice)
{
	const struct source_function *function = solver->function;
	uint32_t arms[2], sides[2];
	for (int i = 0; i < 2; i++) {
		arms[i] = node_successor(function, test, i);
		sides[i] = node_successor(function, arms[i], 0);
		if (sides[i] < test || sides[i] >= function->nodes[test].last_sibling ||
		    function->nodes[sides[i]].kind != NODE_STATEMENT)
			return;
	}
	if (!function->nodes[sides[0]].call_count || solver->facts[sides[0]].presence ||
	    !solver->facts[sides[1]].presence)
		return;
	for (int i = 0; i < 2; i++) {
		merge(solver, arms[i], slice);
		merge(solver, sides[i], slice);
	}
}

/* gcc begins each handler with a call, so one that has none shares the code of another. */
static void suspect_handlers(struct solver *solver, uint32_t dispatch, uint32_t slice)
{
	const struct source_function *function = solver->function;
	if (function->nodes[dispatch].kind != NODE_WAYPOINT ||
	    function->nodes[dispatch].edge_count < 2)
		return;
	bool is_shared = false;
	for (uint32_t i = 0; i < function->nodes[dispatch].edge_count; i++)
		is_shared |= !solver->facts[node_successor(function, dispatch, i)].call_count;
	for (uint32_t at = dispatch + 1;
	     is_shared && at < arrlenu(function->nodes) && function->nodes[at].in_handler; at++)
		merge(solver, at, slice);
}

uint32_t solver_twin_of(const struct solver *solver, uint32_t node, uint32_t start)
{
	const struct node *nodes = solver->function->nodes;
	if (start == NO_INDEX || !nodes[node].spelling)
		return NO_INDEX;
	for (uint32_t at = start + 1; at < MIN(arrlenu(nodes), start + FARTHEST_TWIN); at++)
		if (nodes[at].spelling == nodes[node].spelling && at != node &&
		    nodes[at].kind == nodes[node].kind && !solver->facts[at].has_code)
			return at;
	return NO_INDEX;
}

/* Where neither of two statements that are spelled alike fits well, either may have run. */
static void suspect_spellings(struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		if (anchor->other_node != NO_INDEX) {
			solver_suspect(solver, anchor->node, slice);
			solver_suspect(solver, anchor->other_node, slice);
		}
	}
}

void solver_suspect_twins(struct solver *solver, uint32_t slice)
{
	if (solver->states[slice].has_twin && solver->states[slice].cost >= POOR_FIT)
		suspect_spellings(solver, slice);
	suspect_cases(solver, slice);
	for (size_t i = 0; i + 1 < arrlenu(solver->visits); i++) {
		uint32_t node = solver->visits[i].node;
		if (solver->function->nodes[node].is_catch &&
		    solver->proc->evidence.marks_statements)
			suspect_handlers(solver, node, slice);
		if (solver->function->nodes[node].kind != NODE_TEST)
			continue;
		if (i)
			suspect_arms(solver, node, slice);
		if (solver->proc->evidence.marks_statements)
			suspect_sides(solver, node, slice);
	}
}
