/*
 * A node keeps its count if some firm visit supports it, or if the graph says that it runs with
 * such a node. Any other that flow has come to is only a suspect.
 */
#include "statements/solver/solver.h"

/* What is on every way to a node that ran has run. */
static void support_dominators(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	for (uint32_t node = arrlenu(nodes); node-- > HEADING_NODE;)
		solver->facts[nodes[node].dominator].is_supported |=
			solver->facts[node].is_supported;
}

/* An arm may have been taken for the other, so it implies nothing. */
static bool implies(const struct solver *solver, uint32_t from, uint32_t to)
{
	const struct node *node = &solver->function->nodes[from];
	const struct node_facts *facts = solver->facts;
	return node->kind != NODE_ARM && node->kind != NODE_WAYPOINT && facts[from].is_supported &&
	       facts[from].total && facts[to].total >= facts[from].total;
}

/* As where a call threw, or never returned. */
static bool loses_flow(const struct solver *solver)
{
	FOR_EACH(slice, solver->copy->slices)
		if (slice_may_have_run(solver, slice) &&
		    (slice->end == AT_UNKNOWN || (slice->end == AT_JUNCTION &&
						  !solver->traces->junctions[slice->to].is_branch)))
			return true;
	return false;
}

/* So has what is on every way from there, if the flow that was aligned has come to it. */
static void support_post_dominators(struct solver *solver)
{
	for (uint32_t node = HEADING_NODE; node < arrlenu(solver->facts); node++) {
		uint32_t next = solver->function->nodes[node].post_dominator;
		if (next != NO_INDEX && !solver->facts[next].is_supported &&
		    implies(solver, node, next))
			solver->facts[next].is_supported = solver->facts[next].is_implied = true;
	}
}

/* A decision that ran, and that can have left by only one arm, took that. */
static void support_only_arms(struct solver *solver)
{
	const struct source_function *function = solver->function;
	uint32_t stamp = ++solver->stamp;
	FOR_EACH(share, solver->suspects)
		solver->facts[share->node].slice = stamp;
	for (uint32_t node = 0; node < arrlenu(function->nodes); node++) {
		struct node_facts *only = NULL;
		size_t count = 0;
		for (uint32_t i = 0;
		     node_decides(&function->nodes[node]) && i < function->nodes[node].edge_count;
		     i++) {
			struct node_facts *arm = &solver->facts[node_successor(function, node, i)];
			if (arm->total || arm->doubt || arm->slice == stamp) {
				only = arm;
				count++;
			}
		}
		if (count == 1)
			only->is_supported |= solver->facts[node].is_supported;
	}
}

/* What leads straight to a node that never ran, and makes no call on the way, never ran either. */
static void clear_dead_ends(struct solver *solver)
{
	const struct source_function *function = solver->function;
	for (uint32_t node = arrlenu(function->nodes); node-- > HEADING_NODE;) {
		struct node_facts *facts = &solver->facts[node];
		if (facts->total || facts->doubt != DOUBT_TANGLED ||
		    function->nodes[node].edge_count != 1 || function->nodes[node].call_count ||
		    function->nodes[node].is_opaque)
			continue;
		uint32_t next = node_successor(function, node, 0);
		if (next > node && !solver->facts[next].total && !solver->facts[next].doubt)
			facts->doubt = DOUBT_NONE;
	}
	size_t kept = 0;
	FOR_EACH(share, solver->doubts)
		if (solver->facts[share->node].doubt)
			solver->doubts[kept++] = *share;
	arrtruncate(solver->doubts, kept);
}

/* Where flow went on from a node that is only implied is as doubtful as before. */
static void withdraw_unsupported(struct solver *solver)
{
	size_t kept = 0;
	FOR_EACH(share, solver->shares) {
		struct node_facts *facts = &solver->facts[share->node];
		bool is_kept = facts->is_supported && !facts->is_merged;
		if (!is_kept || facts->is_implied)
			arrput(solver->suspects, *share);
		if (is_kept)
			solver->shares[kept++] = *share;
		else
			facts->total = 0;
	}
	arrtruncate(solver->shares, kept);
}

void solver_withdraw_weak_hits(struct solver *solver)
{
	solver_suspect_other_arms(solver);
	support_dominators(solver);
	if (!loses_flow(solver))
		support_post_dominators(solver);
	support_dominators(solver);
	support_only_arms(solver);
	withdraw_unsupported(solver);
	solver_spread_suspicion(solver);
	FOR_EACH(share, solver->suspects) {
		if (solver->facts[share->node].total)
			continue;
		solver_count(solver, share->node, &(struct slice){ .weight = share->weight },
			     DOUBT_TANGLED);
		solver_hand_down_suspicion(solver, *share);
	}
	arrclear(solver->suspects);
	clear_dead_ends(solver);
}
