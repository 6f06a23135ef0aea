/*
 * Statements that no slice was aligned with, and that may have run all the same. They are open in
 * place of missed.
 */
#include "statements/solver/solver.h"

void solver_suspect(struct solver *solver, uint32_t node, uint32_t slice)
{
	arrput(solver->suspects, ((struct node_share){ node, solver->copy->slices[slice].weight }));
}

static bool must_leave_call(const struct solver *solver, uint32_t node)
{
	return solver->facts[node].must_call || solver->facts[node].presence == HAS_CALL;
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
		leads_there[node - from] &= node == from || !must_leave_call(solver, node);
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

/* The next node that runs exactly when this one does, or NO_INDEX. */
static uint32_t next_in_case(const struct source_function *function, uint32_t node)
{
	uint32_t next =
		function->nodes[node].edge_count == 1 ? node_successor(function, node, 0) : 0;
	return next > node && !function->nodes[next].is_join ? next : NO_INDEX;
}

static const char *first_call_of(const struct source_function *function, uint32_t arm)
{
	for (uint32_t at = arm; at != NO_INDEX; at = next_in_case(function, at))
		if (function->nodes[at].call_count)
			return function->calls[function->nodes[at].first_call].name;
	return NULL;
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
	uint32_t selector = solver->visits[0].node, end = function->nodes[selector].post_dominator;
	for (uint32_t i = function->nodes[selector].edge_count; i-- > 0;)
		if (node_successor(function, selector, i) > arm)
			end = node_successor(function, selector, i);
	if (end != NO_INDEX && end > arm && next_in_case(function, arm) != NO_INDEX)
		return end;
	for (end = arm; next_in_case(function, end) == end + 1;)
		end++;
	return end + 1;
}

/* A case that calls something, and has no code, shares that of another. */
static void suspect_case(struct solver *solver, uint32_t arm, uint32_t slice)
{
	const struct source_function *function = solver->function;
	const struct node_facts *facts = &solver->facts[arm];
	const char *call = first_call_of(function, arm);
	if (!call || !has_no_code(solver, arm) ||
	    (facts->target < SEVERAL_TARGETS &&
	     facts->target != solver->copy->slices[slice].first_block))
		return;
	uint32_t taken = solver->visits[1].node;
	bool is_alike = first_call_of(function, taken) == call;
	if (taken == arm || (!is_alike && !has_no_code(solver, taken)))
		return;
	for (uint32_t at = arm, end = end_of_case(solver, arm); at < end; at++)
		solver_suspect(solver, at, slice);
	for (uint32_t at = taken, end = end_of_case(solver, taken); is_alike && at < end; at++)
		solver->facts[at].is_merged = true;
}

void solver_suspect_cases(struct solver *solver, uint32_t slice)
{
	if (arrlenu(solver->visits) < 2 ||
	    solver->function->nodes[solver->visits[1].node].kind != NODE_ARM)
		return;
	uint32_t selector = solver->visits[0].node;
	const struct node *node = &solver->function->nodes[selector];
	for (uint32_t i = 0; node->kind == NODE_SWITCH && solver->facts[selector].branch_count &&
			     i < node->edge_count;
	     i++)
		suspect_case(solver, node_successor(solver->function, selector, i), slice);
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
