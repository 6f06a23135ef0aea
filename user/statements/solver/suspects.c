/*
 * Statements that no slice was aligned with, and that may have run all the same. They are open in
 * place of missed.
 */
#include "base/search.h"
#include "statements/solver/solver.h"

void solver_suspect(struct solver *solver, uint32_t node, uint32_t slice)
{
	arrput(solver->suspects, ((struct node_share){ node, solver->copy->slices[slice].weight }));
}

static bool must_leave_call(const struct solver *solver, uint32_t node)
{
	return solver->facts[node].must_call || solver->facts[node].presence == HAS_CALL;
}

/* Marks get lost with their statement's code, and not apart from it. */
static bool leaves_trace(const struct solver *solver, uint32_t node)
{
	const struct node_facts *facts = &solver->facts[node];
	return must_leave_call(solver, node) ||
	       (facts->presence == HAS_MARK && facts->has_code &&
		solver->function->nodes[node].kind == NODE_STATEMENT);
}

void solver_suspect_between(struct solver *solver, uint32_t from, uint32_t to)
{
	const struct source_function *function = solver->function;
	uint32_t end = to == EXIT_NODE ? arrlenu(function->nodes) : to;
	if (to == NO_INDEX || end <= from)
		return;
	AUTO(free) bool *leads_there = xcalloc(end - from, sizeof(bool));
	AUTO(free) bool *is_reached = xcalloc(end - from, sizeof(bool));
	for (uint32_t node = end; node-- > from;) {
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			leads_there[node - from] |= next == to || (next > node && next < end &&
								   leads_there[next - from]);
		}
		leads_there[node - from] &= node == from || !leaves_trace(solver, node);
	}
	is_reached[0] = true;
	for (uint32_t node = from; node < end; node++) {
		if (!is_reached[node - from] || !leads_there[node - from])
			continue;
		if (node > from)
			arrput(solver->dropped, node);
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			if (next > node && next < end)
				is_reached[next - from] = true;
		}
	}
}

void solver_suspect_onward(struct solver *solver, uint32_t from)
{
	const struct source_function *function = solver->function;
	AUTO(free) bool *is_reached = xcalloc(arrlenu(function->nodes), sizeof(bool));
	AUTO(arrfree) uint32_t *waiting = NULL;
	arrput(waiting, from);
	while (arrlenu(waiting)) {
		uint32_t node = arrpop(waiting);
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			if (is_reached[next] || must_leave_call(solver, next))
				continue;
			is_reached[next] = true;
			arrput(solver->dropped, next);
			if (!solver->facts[next].branch_count)
				arrput(waiting, next);
		}
	}
}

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

static int compare_nodes(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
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

/* What cases must have in common to become the same code. */
struct shape {
	const char *first_call;
	size_t calls, decisions;
};

static struct shape shape_of(const struct solver *solver, uint32_t arm)
{
	const struct source_function *function = solver->function;
	struct shape shape = { 0 };
	for (uint32_t at = arm, end = end_of_case(solver, arm); at < end; at++) {
		const struct node *node = &function->nodes[at];
		if (node->call_count && !shape.calls)
			shape.first_call = function->calls[node->first_call].name;
		shape.calls += node->call_count;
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
	bool is_alike = shape.first_call == other.first_call &&
			shape.decisions == other.decisions && shape.calls == other.calls;
	if (!shape.calls || (taken != NO_INDEX && !is_alike && !has_no_code(solver, taken)))
		return;
	for (uint32_t at = arm, end = end_of_case(solver, arm); at < end; at++)
		solver_suspect(solver, at, slice);
	for (uint32_t at = taken, end = is_alike ? end_of_case(solver, taken) : 0; at < end; at++)
		solver->facts[at].is_merged = true;
}

/* clang gives no position to the code that cases share, so a slice may seem to stay at the switch.
 */
void solver_suspect_cases(struct solver *solver, uint32_t slice)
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

void solver_suspect_labels(struct solver *solver, uint32_t slice)
{
	if (arrlenu(solver->visits) != 1 || solver->visits[0].node != COMPUTED_GOTO_NODE)
		return;
	for (uint32_t i = 0; i < solver->function->nodes[COMPUTED_GOTO_NODE].edge_count; i++) {
		uint32_t label = node_successor(solver->function, COMPUTED_GOTO_NODE, i);
		if (!solver->facts[label].presence)
			solver_suspect(solver, label, slice);
	}
}

void solver_suspect_operands(struct solver *solver, uint32_t test, uint32_t slice)
{
	const struct node *nodes = solver->function->nodes;
	for (uint32_t at = test + 1; at <= nodes[test].last_sibling; at++) {
		if (solver->facts[at].presence || nodes[at].call_count || nodes[at].is_constant)
			return;
		if (nodes[at].kind == NODE_TEST)
			solver_suspect(solver, at, slice);
	}
}

/* What may have run may have gone on, as far as there is no landmark to say no. */
void solver_spread_suspicion(struct solver *solver)
{
	const struct source_function *function = solver->function;
	uint32_t stamp = ++solver->stamp;
	for (size_t at = 0; at < arrlenu(solver->suspects); at++) {
		struct node_share share = solver->suspects[at];
		if (solver->facts[share.node].total || solver->facts[share.node].branch_count)
			continue;
		for (uint32_t i = 0; i < function->nodes[share.node].edge_count; i++) {
			uint32_t next = node_successor(function, share.node, i);
			struct node_facts *facts = &solver->facts[next];
			if (facts->slice == stamp || facts->presence || facts->must_call)
				continue;
			facts->slice = stamp;
			arrput(solver->suspects, ((struct node_share){ next, share.weight }));
		}
	}
}
