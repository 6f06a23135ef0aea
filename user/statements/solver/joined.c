/*
 * A compiler may make one value of several operands that are safe to work out, and then take that
 * apart into jumps again. Those have one position, and come in any order. Unless something shows
 * that it is the source's, they count as one jump for all these tests; see combined.c.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

static bool is_at_plain_test(const struct solver *solver, const struct fork *fork)
{
	if (!fork || !fork->is_own_branch || fork->run || fork->node == NO_INDEX)
		return false;
	const struct node *node = &solver->function->nodes[fork->node];
	return node->kind == NODE_TEST && !node->hidden_test_count && !node->is_loop_test &&
	       !solver->facts[fork->node].is_pooled;
}

/*
 * The operand just before or after a test, if that has no jump and no call parts them; or NO_INDEX.
 */
static uint32_t jumpless_beside(const struct solver *solver, uint32_t test, int side)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t other = test + side * NODES_OF_TEST;
	if (other < nodes[test].first_sibling || other > nodes[test].last_sibling ||
	    nodes[other].kind != NODE_TEST)
		return NO_INDEX;
	const struct node_facts *facts = &solver->facts[other];
	return facts->has_fork || solver->facts[MAX(test, other)].call_count || facts->is_decided
		       ? NO_INDEX
		       : other;
}

static uint32_t farthest_jumpless(const struct solver *solver, uint32_t test, int side)
{
	for (uint32_t other; (other = jumpless_beside(solver, test, side)) != NO_INDEX;)
		test = other;
	return test;
}

/* Whether the slice has a call, or code of an operand after the given one. */
static bool works_out_operand(const struct solver *solver, uint32_t index, uint32_t test)
{
	const struct slice *slice = &solver->copy->slices[index];
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		uint32_t landmark = solver->traces->steps[at].landmark;
		enum landmark_kind kind = landmark_at(solver, landmark)->kind;
		const struct span *span = solver->spans[landmark];
		bool is_later = copy_of_landmark(solver->copies, landmark) == solver->index &&
				span && span->role == ROLE_OPERAND && span->node > test;
		if (kind == LANDMARK_CALL || (kind == LANDMARK_INSTRUCTION && is_later))
			return true;
	}
	return false;
}

/* Who has worked out a value does not say whose it is. */
static int likeness_to(const struct solver *solver, const struct fork *fork, uint32_t test)
{
	enum likeness likeness = solver_answer(solver, fork_condition(solver, fork), test).likeness;
	return likeness == ASKS_LIKELY ? ASKS_ALIKE : (int)likeness;
}

/* A test that only compares has no other instruction to give its position to. */
static bool follows_comparison(const struct solver *solver, const struct fork *fork, uint32_t index)
{
	const struct node *test = &solver->function->nodes[index];
	return !test->has_address && !test->call_count && !test->question.mask &&
	       !test->question.is_computed &&
	       solver_jump_follows(solver, fork_landmark(solver, fork), index);
}

/*
 * A test of integers needs only one jump. Where their questions do not tell, a later operand that
 * reads memory is taken to be guarded by the earlier.
 */
static bool may_be_swapped(const struct solver *solver, const struct fork *a, const struct fork *b)
{
	uint32_t first = MIN(a->node, b->node), second = MAX(a->node, b->node);
	if (first == second)
		return farthest_jumpless(solver, first, -1) !=
			       farthest_jumpless(solver, first, 1) &&
		       fork_condition(solver, b).relation != RELATION_UNKNOWN;
	const struct node *later = &solver->function->nodes[second];
	int in_order = likeness_to(solver, a, first) + likeness_to(solver, b, second);
	int swapped = likeness_to(solver, a, second) + likeness_to(solver, b, first);
	if (in_order != swapped)
		return in_order < swapped;
	return !later->has_address && !later->call_count && !follows_comparison(solver, a, first);
}

static const struct landmark *jump_of(const struct solver *solver, const struct fork *fork)
{
	return landmark_at(solver, fork_landmark(solver, fork));
}

/* The fork that only one of its ways leads to, if the two may have been swapped; or NULL. */
static struct fork *next_joined(const struct solver *solver, const struct fork *fork)
{
	const struct node *nodes = solver->function->nodes;
	FOR_EACH_OUT(out, solver, fork) {
		struct fork *next = fork_or_null(solver, solver->states[out].to);
		if (is_at_plain_test(solver, next) && next > fork && next->first_in == out &&
		    solver->states[out].next_in == NO_INDEX &&
		    nodes[next->node].first_sibling == nodes[fork->node].first_sibling &&
		    landmarks_share_position(jump_of(solver, fork), jump_of(solver, next)) &&
		    !works_out_operand(solver, out, fork->node) &&
		    may_be_swapped(solver, fork, next))
			return next;
	}
	return NULL;
}

static void join_from(struct solver *solver, struct fork *head)
{
	uint32_t first = head->node, last = head->node;
	for (const struct fork *fork = head; fork; fork = next_joined(solver, fork)) {
		first = MIN(first, fork->node);
		last = MAX(last, fork->node);
	}
	for (struct fork *fork = head; fork; fork = next_joined(solver, fork)) {
		fork->is_joined = fork->is_combined = true;
		fork->first_test = farthest_jumpless(solver, first, -1);
		fork->last_arm =
			node_successor(solver->function, farthest_jumpless(solver, last, 1), 1);
	}
}

/* As the one jump of `flags & 1 || flags & 4` does. */
static bool asks_for_more_bits(const struct solver *solver, const struct fork *fork)
{
	const struct node *nodes = solver->function->nodes;
	struct question question = nodes[fork->node].question;
	uint32_t next = jumpless_beside(solver, fork->node, 1);
	return next != NO_INDEX && question.mask && nodes[next].question.mask &&
	       question.subject == nodes[next].question.subject &&
	       likeness_to(solver, fork, fork->node) < ASKS_THE_SAME;
}

void solver_join_forks(struct solver *solver)
{
	FOR_EACH(fork, solver->proc->evidence.is_unoptimised ? NULL : solver->forks)
		if (!fork->is_joined && is_at_plain_test(solver, fork) &&
		    (next_joined(solver, fork) || asks_for_more_bits(solver, fork)))
			join_from(solver, fork);
}
