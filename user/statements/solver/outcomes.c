/*
 * A compiler may work out `a && b` as a value, and then jump on that. The jump is taken to be the
 * last operand's. Flow that an earlier operand has settled comes to it too, and passes by that
 * operand; so it is taken off the arm by which it leaves.
 */
#include "statements/solver/solver.h"

uint32_t solver_outcome_of(const struct solver *solver, uint32_t slice, uint32_t start,
			   uint32_t end)
{
	const struct node *nodes = solver->function->nodes;
	const struct slice_state *state = &solver->states[slice];
	if (start == NO_INDEX || end == NO_INDEX || state->to == NO_INDEX || !nodes[end].outcome ||
	    nodes[start].kind != NODE_ARM || start >= end || start < nodes[end].first_sibling ||
	    !solver->forks[state->to].is_own_branch)
		return end;
	uint32_t next = node_successor(solver->function, start, 0);
	return next - nodes[end].outcome < 2 ? next : end;
}

void solver_note_bypass(struct solver *solver, uint32_t slice)
{
	uint32_t test = solver_end_of(solver, slice);
	uint32_t outcome = solver_outcome_of(solver, slice, solver_start_of(solver, slice), test);
	for (uint32_t i = 0; outcome != test && i < 2; i++) {
		uint32_t arm = node_successor(solver->function, test, i);
		if (node_successor(solver->function, arm, 0) == outcome)
			arrput(solver->bypasses,
			       ((struct node_share){ arm, solver->copy->slices[slice].weight }));
	}
}

static void add_terms(struct term **terms, const struct weights *weights, uint32_t index,
		      bool is_negated)
{
	const struct weight *weight = &weights->all[index];
	for (uint32_t i = 0; i < weight->term_count; i++) {
		arrput(*terms, weights->terms[weight->first_term + i]);
		arrlast(*terms).is_negative ^= is_negated;
	}
}

/* Moves the node's shares out of the list, and adds their terms. */
static void take_terms(struct term **terms, const struct weights *weights,
		       struct node_share *shares, uint32_t node, bool is_negated)
{
	size_t kept = 0;
	FOR_EACH(share, shares) {
		if (share->node == node)
			add_terms(terms, weights, share->weight, is_negated);
		else
			shares[kept++] = *share;
	}
	arrtruncate(shares, kept);
}

void solver_subtract_bypasses(struct solver *solver)
{
	struct weights *weights = &solver->counts->weights;
	while (arrlenu(solver->bypasses)) {
		uint32_t arm = solver->bypasses[0].node, bypass = solver->bypasses[0].weight;
		AUTO(arrfree) struct term *terms = NULL;
		take_terms(&terms, weights, solver->bypasses, arm, true);
		if (!solver->facts[arm].total)
			continue;
		take_terms(&terms, weights, solver->shares, arm, false);
		solver->facts[arm].total = 0;
		/* Counts that only say whether something ran cannot be subtracted. */
		if (solver->catalog->profile->coverage == COVERAGE_ONCE)
			solver_count(solver, arm, &(struct slice){ .weight = bypass },
				     DOUBT_NO_JUMP);
		else
			solver_count(solver, arm,
				     &(struct slice){ .weight = weights_add(weights, terms,
									    arrlenu(terms)) },
				     DOUBT_NONE);
	}
}
