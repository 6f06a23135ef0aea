/*
 * Flow can pass unseen only where there is nothing to see. So wherever the alignment loses sight of
 * it, all that can be reached from there without passing a witness may have run. Such a suspect is
 * open in place of missed, unless it is known to have run.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	MOST_CLEANUP_JUMPS = 16
};

static bool is_witness(const struct solver *solver, uint32_t node, enum witness least)
{
	const struct node_facts *facts = &solver->facts[node];
	bool lacks_call = facts->must_call && !facts->may_share_call && least != WITNESS_OWN_CALL;
	if (facts->is_ruled_out || lacks_call || facts->presence == HAS_CALL)
		return true;
	if (least == WITNESS_LANDMARK)
		return facts->presence || facts->total || solver_is_in_another_piece(solver, node);
	/* Marks get lost with their statement's code, and not apart from it. */
	return least == WITNESS_MARKED_CODE && facts->presence == HAS_MARK && facts->has_code &&
	       solver->function->nodes[node].kind == NODE_STATEMENT;
}

/* `reached` may hold nodes already. Those that have the current stamp are not entered again. */
static void walk_on(struct solver *solver, struct walk walk, uint32_t **reached)
{
	const struct source_function *function = solver->function;
	size_t done = arrlenu(*reached);
	for (uint32_t node = walk.from;; node = (*reached)[done++]) {
		bool goes_on = node == walk.from || !solver->facts[node].branch_count ||
			       walk.witness == WITNESS_MARKED_CODE;
		for (uint32_t i = 0; goes_on && i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			bool is_within = walk.to == NO_INDEX ||
					 (next > node && (next < walk.to || walk.to == EXIT_NODE));
			if (!is_within || solver->facts[next].slice == solver->stamp ||
			    is_witness(solver, next, walk.witness))
				continue;
			solver->facts[next].slice = solver->stamp;
			arrput(*reached, next);
		}
		if (done == arrlenu(*reached))
			return;
	}
}

void solver_walk(struct solver *solver, struct walk walk, uint32_t **reached)
{
	solver->stamp++;
	walk_on(solver, walk, reached);
}

void solver_suspect(struct solver *solver, uint32_t node, uint32_t slice)
{
	arrput(solver->suspects, ((struct node_share){ node, solver->copy->slices[slice].weight }));
}

/* A branch that ran, and was taken to be another's, may be its own after all. */
static void suspect_jump(struct solver *solver, const struct fork *fork, uint32_t slice)
{
	solver_suspect(solver, fork->own_node, slice);
	const struct node *node = &solver->function->nodes[fork->own_node];
	const struct node_facts *facts = &solver->facts[fork->own_node];
	bool has_lost_answer = node_decides(node) && facts->call_count && !facts->has_fork;
	if (node->hidden_test_count || has_lost_answer)
		solver_walk(solver, (struct walk){ fork->own_node, NO_INDEX, WITNESS_LANDMARK },
			    &solver->dropped);
}

/* Tests that end alike may share a jump without a position, which fits at most one of them. */
static void suspect_last_test(struct solver *solver, const struct fork *end)
{
	size_t at = arrlenu(solver->visits);
	while (at > 1 && !solver->visits[at - 1].is_anchored)
		at--;
	solver->stamp++;
	for (at -= at > 0; at < arrlenu(solver->visits); at++) {
		uint32_t index = solver->visits[at].node;
		const struct node *node = &solver->function->nodes[index];
		if (node->edge_count < 2 || index == end->node)
			continue;
		/* Before a shared clean-up, even a test's own jump only sets a flag. */
		if (!end->is_own_branch ||
		    solver->facts[index].branch_count < MAX(node->hidden_test_count, 1))
			walk_on(solver, (struct walk){ index, NO_INDEX, WITNESS_LANDMARK },
				&solver->dropped);
	}
}

static bool comes_to_own_jump(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_OUT(out, solver, fork) {
		const struct fork *next = fork_or_null(solver, solver->states[out].to);
		if (next > fork && total_of(solver, out) && next->is_own_branch)
			return true;
	}
	return false;
}

bool solver_is_shared_cleanup(const struct solver *solver, const struct fork *fork)
{
	if (fork->is_own_branch || fork->own_node != NO_INDEX || !solver_is_cplusplus(solver) ||
	    solver->proc->evidence.marks_statements || solver->proc->evidence.is_unoptimised)
		return false;
	for (unsigned left = MOST_CLEANUP_JUMPS; left && fork && fork->node == EXIT_NODE; left--) {
		if (comes_to_own_jump(solver, fork))
			return true;
		uint32_t busiest = fork->first_out;
		FOR_EACH_OUT(out, solver, fork)
			busiest = total_of(solver, out) > total_of(solver, busiest) ? out : busiest;
		fork = busiest == NO_INDEX ? NULL
					   : fork_or_null(solver, solver->states[busiest].to);
	}
	return false;
}

static bool selects_in(const struct solver *solver, uint32_t slice, const struct node *test)
{
	const struct slice *steps = &solver->copy->slices[slice];
	for (uint32_t at = steps->first_step; at < steps->end_step; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct span *span = solver->spans[index];
		if (landmark_at(solver, index)->kind == LANDMARK_SELECT && span &&
		    copy_of_landmark(solver->copies, index) == solver->index &&
		    span->node >= test->first_sibling && span->node <= test->last_sibling)
			return true;
	}
	return false;
}

/*
 * An operand that became a select went either way. Where the compiler knew the outcomes of the
 * operands that follow it, they have jumps only for other ways.
 */
static void suspect_operands(struct solver *solver, uint32_t slice)
{
	for (size_t i = 0; i + 1 < arrlenu(solver->visits); i++) {
		uint32_t index = solver->visits[i].node;
		const struct node *test = &solver->function->nodes[index];
		if (test->kind != NODE_TEST || !test->call_count ||
		    solver->facts[index].branch_count || solver->facts[index].has_fork ||
		    solver->visits[i + 1].doubt || !selects_in(solver, slice, test))
			continue;
		solver->visits[i + 1].is_weak = true;
		solver_walk(solver,
			    (struct walk){ index, test->last_sibling + 1, WITNESS_MARKED_CODE },
			    &solver->dropped);
	}
}

static bool has_left_no_jump(const struct solver *solver, uint32_t test)
{
	const struct node_facts *facts = &solver->facts[test];
	return !facts->branch_count && !facts->has_fork && !facts->is_decided &&
	       facts->first_tied == NO_INDEX &&
	       !solver->facts[pooled_node(solver, test)].is_pooled &&
	       !solver->function->nodes[test].is_loop_test;
}

/* A select at a statement may be the test above it, however badly the other way from there fits. */
static void suspect_governed(struct solver *solver, uint32_t slice)
{
	for (size_t i = 1, arm = 0; i < arrlenu(solver->visits); i++) {
		const struct visit *visit = &solver->visits[i];
		const struct node *node = &solver->function->nodes[visit->node];
		if (node->kind == NODE_ARM)
			arm = !visit->doubt && has_left_no_jump(solver, visit[-1].node) ? i : 0;
		if (!arm || node->kind != NODE_STATEMENT ||
		    !solver->facts[visit->node].is_conditional || !selects_in(solver, slice, node))
			continue;
		solver_walk(solver,
			    (struct walk){ solver->visits[arm - 1].node, NO_INDEX,
					   WITNESS_MARKED_CODE },
			    &solver->dropped);
		while (arm <= i)
			solver->visits[arm++].is_weak = true;
		arm = 0;
	}
}

/* The landmarks of what a select may govern are no anchors, so a way may leave all of it out. */
static void suspect_selected(struct solver *solver, uint32_t slice)
{
	const struct slice *steps = &solver->copy->slices[slice];
	for (uint32_t at = steps->first_step; at < steps->end_step; at++) {
		uint32_t node = solver_step_node(solver, at);
		if (node != NO_INDEX && solver->facts[node].is_conditional &&
		    !solver->traces->steps[at].is_border &&
		    solver->function->nodes[node].kind == NODE_STATEMENT &&
		    solver->function->nodes[node].first_sibling == node)
			solver_suspect(solver, node, slice);
	}
}

/* Where a function's call of itself became a jump, what followed that call came to nothing. */
static void suspect_after_recursion(struct solver *solver)
{
	FOR_EACH(node, solver->finder.recursive) {
		const struct node_facts *facts = &solver->facts[*node];
		FOR_EACH(visit,
			 facts->call_count || facts->first_tied != NO_INDEX ? NULL : solver->visits)
			if (visit->node == *node && !visit->is_resumed)
				solver_walk(solver,
					    (struct walk){ *node, NO_INDEX, WITNESS_MARKED_CODE },
					    &solver->dropped);
	}
}

/* The way ends short of the call at which the flow did. */
static bool drops_last_call(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	if (solver->copy->slices[slice].end != AT_UNKNOWN ||
	    state->first_anchor == state->end_anchor)
		return false;
	const struct anchor *last = &solver->anchors[state->end_anchor - 1];
	return last->has_call && last->worth > DOUBTFUL_WORTH &&
	       last->node != arrlast(solver->visits).node;
}

/* A last call without a position, or with another's, may be that of any statement further on. */
static void suspect_after_stop(struct solver *solver, uint32_t slice)
{
	if (arrlenu(solver->visits) && (solver_stops_unseen(solver, &solver->copy->slices[slice]) ||
					drops_last_call(solver, slice)))
		solver_walk(
			solver,
			(struct walk){ arrlast(solver->visits).node, NO_INDEX, WITNESS_OWN_CALL },
			&solver->dropped);
}

void solver_find_suspects(struct solver *solver, uint32_t slice)
{
	suspect_after_stop(solver, slice);
	solver_suspect_unrolled(solver);
	suspect_after_recursion(solver);
	if (solver->states[slice].selects) {
		suspect_operands(solver, slice);
		suspect_selected(solver, slice);
		suspect_governed(solver, slice);
	}
	const struct fork *end = fork_or_null(solver, solver->states[slice].to);
	if (end && end->is_own_branch && end->own_node != NO_INDEX && end->own_node != end->node)
		suspect_jump(solver, end, slice);
	if (end && end->own_node == NO_INDEX && end->node != NO_INDEX &&
	    (end->is_own_branch || solver_is_shared_cleanup(solver, end)))
		suspect_last_test(solver, end);
	if (arrlenu(solver->visits) == 1 && solver->visits[0].node == COMPUTED_GOTO_NODE)
		solver_walk(solver, (struct walk){ COMPUTED_GOTO_NODE, NO_INDEX, WITNESS_LANDMARK },
			    &solver->dropped);
	solver_suspect_twins(solver, slice);
	FOR_EACH(node, solver->dropped)
		solver_suspect(solver, *node, slice);
}

/* The only jump of a plain test has two ways, and flow has taken both. */
static bool went_both_ways(const struct solver *solver, const struct fork *fork)
{
	if (!fork->is_own_branch || fork->run || fork->own_node == NO_INDEX)
		return false;
	const struct node *test = &solver->function->nodes[fork->own_node];
	uint32_t other = only_other_way(solver, fork);
	return test->kind == NODE_TEST && !test->is_opaque && !test->outcome && other != NO_INDEX &&
	       solver->facts[fork->own_node].branch_count == 1 &&
	       total_of(solver, fork->first_out) && total_of(solver, other);
}

static void suspect_untaken_arm(struct solver *solver, const struct fork *fork, uint32_t arm)
{
	if (solver->facts[arm].total || solver->facts[arm].is_ruled_out)
		return;
	uint32_t meeting = solver->function->nodes[fork->own_node].post_dominator;
	AUTO(arrfree) uint32_t *reached = NULL;
	arrput(reached, arm);
	solver_walk(solver, (struct walk){ arm, meeting, WITNESS_OWN_CALL }, &reached);
	FOR_EACH(node, reached)
		solver_suspect(solver, *node, fork->first_out);
}

void solver_suspect_other_arms(struct solver *solver)
{
	FOR_EACH(fork, solver->forks) {
		if (!went_both_ways(solver, fork))
			continue;
		for (uint32_t i = 0; i < 2; i++)
			suspect_untaken_arm(solver, fork,
					    node_successor(solver->function, fork->own_node, i));
	}
}

void solver_spread_suspicion(struct solver *solver)
{
	AUTO(arrfree) uint32_t *reached = NULL;
	solver->stamp++;
	for (size_t at = 0, count = arrlenu(solver->suspects); at < count; at++) {
		struct node_share share = solver->suspects[at];
		if ((solver->facts[share.node].total && !solver->facts[share.node].is_implied) ||
		    solver->facts[share.node].branch_count)
			continue;
		arrclear(reached);
		walk_on(solver, (struct walk){ share.node, NO_INDEX, WITNESS_LANDMARK }, &reached);
		FOR_EACH(node, reached)
			arrput(solver->suspects, ((struct node_share){ *node, share.weight }));
	}
}
