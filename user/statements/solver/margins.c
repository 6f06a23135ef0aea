/*
 * The best way through a function is only believed where it is clearly the best. For each arm on
 * it, the slice is aligned again without that. If this fits nearly as well, all that the two ways
 * do not share is in doubt. A doubt only matters to a node that no slice supports, and makes it
 * open in place of a hit or a miss.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	MARGIN = 3,	       /* One statement that has instructions elsewhere rules no way out. */
	MERGED_MARGIN = 4,     /* Nor does one mark, in code that may be another statement's. */
	UNSETTLED_MARGIN = 10, /* Nor a decision without its jump, if this jump may be that. */
	UNFOUNDED_MARGIN = 20,
	SHARED_CASE_MARGIN = 30,
	ANY_MARGIN = LOST_COST - 1,
};

enum {
	MOST_TRIES = 64 /* For one slice. Its later choices are not believed. */
};

static void stamp_visits(struct solver *solver, const struct visit *visits)
{
	solver->stamp++;
	FOR_EACH(visit, visits)
		if (!visit->doubt)
			solver->facts[visit->node].slice = solver->stamp;
}

enum showing {
	UNSHOWN,
	BORROWED, /* Its landmarks may be another statement's. */
	SHOWN,
};

/* All the ways through a loop's body meet at its top. */
static bool joins_other_way(const struct node *nodes, const struct visit *visit,
			    const struct node *choice)
{
	if (edge_goes_back(visit[-1].node, visit->node) && !choice->is_loop_test)
		return true;
	return nodes[visit->node].is_join &&
	       (nodes[visit->node].kind != NODE_WAYPOINT || visit->node == choice->post_dominator);
}

/* Whether the way that starts at a visit has a landmark of its own, before it joins another. */
static enum showing showing_of(const struct solver *solver, const struct slice_state *state,
			       size_t first)
{
	const struct node *nodes = solver->function->nodes;
	const struct node *choice = &nodes[first ? solver->visits[first - 1].node : START_NODE];
	enum showing showing = UNSHOWN;
	for (size_t i = first; i < arrlenu(solver->visits) && showing != SHOWN; i++) {
		const struct visit *visit = &solver->visits[i];
		if (i > first && joins_other_way(nodes, visit, choice))
			return showing;
		if (visit->is_anchored)
			showing = visit->is_borrowed ? BORROWED : SHOWN;
	}
	const struct fork *end = fork_or_null(solver, state->to);
	return end && end->own_node == end->node ? SHOWN : showing;
}

static bool stays(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	const struct fork *from = fork_or_null(solver, state->from),
			  *to = fork_or_null(solver, state->to);
	return from && to && from != to && from->is_own_branch && to->is_own_branch &&
	       from->node == to->node && state->arm == NO_INDEX;
}

/* One of several jumps may be a later test's, and so may one that was moved from there. */
static bool is_tests_only_jump(const struct solver *solver, const struct fork *fork)
{
	bool is_only = fork->own_node == NO_INDEX || fork->node >= fork->own_node;
	FOR_EACH_IN(in, solver, fork)
		is_only &= !stays(solver, in);
	FOR_EACH_OUT(out, solver, fork)
		is_only &= !stays(solver, out);
	return is_only;
}

/* Whether the jump may as well be that of another operand, which leads to the same outcome. */
static bool has_rival(const struct solver *solver, const struct fork *fork, size_t visit)
{
	const struct node *nodes = solver->function->nodes, *test = &nodes[fork->node];
	if (!test->outcome || visit + 1 == arrlenu(solver->visits) ||
	    solver->visits[visit + 1].node - test->outcome >= 2)
		return false;
	enum likeness likeness = solver_fork_answer(solver, fork).likeness;
	for (uint32_t i = test->first_sibling; i <= test->last_sibling; i++)
		if (i != fork->node && nodes[i].kind == NODE_TEST &&
		    !solver->facts[i].branch_count &&
		    solver_answer(solver, fork_condition(solver, fork), i).likeness >= likeness)
			return true;
	return false;
}

/* clang may join the next statement's test with a lone one, at the position of the first. */
static bool joins_stray_test(const struct solver *solver, const struct fork *fork)
{
	const struct node *test = &solver->function->nodes[fork->node];
	if (fork_condition(solver, fork).relation != RELATION_SEVERAL || test->outcome ||
	    test->is_opaque || solver->facts[fork->node].first_tied != NO_INDEX ||
	    solver->proc->evidence.marks_statements)
		return false;
	size_t count = 0;
	FOR_EACH(comparison, solver->proc->comparisons)
		count += !comparison_is_bin(comparison) &&
			 comparison->block == solver->traces->junctions[fork->junction].block;
	return count > 1;
}

/* The two ways of a test's own jump bear each other out. */
static bool is_settled_by_jump(const struct solver *solver, const struct slice_state *state,
			       size_t visit)
{
	if (solver->visits[visit].node != state->arm)
		return false;
	const struct fork *fork = &solver->forks[state->from];
	enum likeness likeness = solver_fork_answer(solver, fork).likeness;
	if (solver->proc->evidence.is_unoptimised || likeness == ASKS_THE_SAME)
		return true;
	bool is_shown = showing_of(solver, state, visit) != UNSHOWN;
	if (!is_shown && joins_stray_test(solver, fork))
		return false;
	return is_tests_only_jump(solver, fork) ? is_shown || likeness != ASKS_OTHERWISE
						: is_shown && !has_rival(solver, fork, visit);
}

/* A test of what an inlined call returns may have no jump, and its body is then a mere guess. */
static bool follows_callees_jump(const struct solver *solver, const struct fork *from, size_t visit)
{
	if (visit != 1 || arrlenu(solver->visits) < 3 || !from || from->is_own_branch ||
	    from->node == NO_INDEX)
		return false;
	const struct node *body = &solver->function->nodes[solver->visits[2].node];
	return !solver->facts[from->node].branch_count && body->kind == NODE_STATEMENT &&
	       !body->is_join;
}

/* By how much any other way must be worse than the one through the visit. */
static unsigned margin_of(const struct solver *solver, const struct slice_state *state,
			  size_t visit, bool drops_landmark)
{
	if (solver_case_is_shared(solver, solver->visits[visit].node))
		return SHARED_CASE_MARGIN;
	if (visit == 1 && state->selects && showing_of(solver, state, visit) == UNSHOWN &&
	    solver->function->nodes[solver->visits[0].node].kind == NODE_SWITCH)
		return ANY_MARGIN;
	/* A select may choose among the cases that the jumps have left. */
	if (solver->visits[visit].node == state->arm ||
	    (visit == 1 && state->selects && state->possible_count > 1))
		return UNSETTLED_MARGIN;
	if (solver->index == NO_INDEX || (state->is_torn && visit == 1))
		return ANY_MARGIN;
	enum showing showing =
		solver->proc->evidence.is_unoptimised ? SHOWN : showing_of(solver, state, visit);
	if (showing != UNSHOWN)
		return showing == SHOWN ? 0 : MERGED_MARGIN;
	/* A way without landmarks is no reason to disbelieve one, and needs its jump's position. */
	const struct fork *from = fork_or_null(solver, state->from);
	if (drops_landmark || follows_callees_jump(solver, from, visit) ||
	    (visit == 1 && from && from->is_own_branch && from->own_node == NO_INDEX))
		return UNFOUNDED_MARGIN;
	/* The caller's flow may have been threaded past all the code of an inlined copy. */
	if (solver->index && state->from == NO_INDEX && state->to == NO_INDEX &&
	    state->first_anchor == state->end_anchor)
		return UNSETTLED_MARGIN;
	return state->is_merged ? MERGED_MARGIN : MARGIN;
}

static void try_without(struct solver *solver, uint32_t slice, uint32_t arm, unsigned worst)
{
	uint32_t given_arm = solver->states[slice].arm;
	if (arm == given_arm)
		solver->states[slice].arm = NO_INDEX;
	uint32_t start = solver_start_of(solver, slice), end = solver_end_of(solver, slice);
	solver->banned = arm;
	if (solver_align(solver, slice, start, end, false).cost <= MIN(worst, LOST_COST - 1)) {
		AUTO(arrfree) struct visit *visits = TAKE(solver->visits);
		solver_align(solver, slice, start, end, true);
		stamp_visits(solver, solver->visits);
		FOR_EACH(visit, visits)
			visit->is_weak |= solver->facts[visit->node].slice != solver->stamp;
		FOR_EACH(visit, solver->visits)
			if (!visit->is_resumed)
				solver_suspect(solver, visit->node, slice);
		arrfree(solver->visits);
		solver->visits = TAKE(visits);
	}
	solver->banned = NO_INDEX;
	solver->states[slice].arm = given_arm;
}

/* When a test goes because its body has come to nothing, gcc may keep the body's marks. */
static bool is_bare_mark(const struct solver *solver, uint32_t index)
{
	const struct node_facts *facts = &solver->facts[index];
	const struct node *node = &solver->function->nodes[index];
	return facts->is_conditional && facts->presence == HAS_MARK && !facts->has_code &&
	       node->hidden_test_count && !node_decides(node);
}

/* The outcome of a condition is one too, where it is not known which operand gave it. */
static bool is_choice(const struct solver *solver, const struct visit *visit)
{
	const struct node *nodes = solver->function->nodes, *node = &nodes[visit->node];
	if (node->kind == NODE_ARM || visit == solver->visits || visit->node == EXIT_NODE)
		return node->kind == NODE_ARM;
	const struct node *before = &nodes[visit[-1].node];
	return before->edge_count > 1 || (visit[-1].doubt && before->kind == NODE_ARM &&
					  node->kind == NODE_WAYPOINT && !node->position.line);
}

void solver_weigh_visits(struct solver *solver, uint32_t slice, unsigned cost)
{
	const struct slice_state *state = &solver->states[slice];
	bool drops_landmark = arrlenu(solver->dropped);
	solver_find_suspects(solver, slice);
	for (size_t i = 0, tries = 0; i < arrlenu(solver->visits) && cost < LOST_COST; i++) {
		struct visit *visit = &solver->visits[i];
		if (!is_choice(solver, visit) || visit->doubt || visit->is_weak ||
		    visit->is_resumed || is_settled_by_jump(solver, state, i))
			continue;
		if (tries++ < MOST_TRIES)
			try_without(solver, slice, visit->node,
				    cost + margin_of(solver, state, i, drops_landmark));
		else
			visit->is_weak = !solver_is_told_by_values(solver, visit->node);
	}
	solver->current = state;
	solver_share_jumps(solver, state);
	solver_doubt_first_round(solver, state);
	solver_doubt_swapped_operands(solver, state);
	solver_pass_trust(solver, slice);
	FOR_EACH(visit, solver->visits)
		solver->facts[visit->node].is_supported |= !visit->is_weak && !visit->doubt &&
							   !visit->is_resumed &&
							   !is_bare_mark(solver, visit->node);
}
