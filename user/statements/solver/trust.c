/*
 * How far a way through the source is believed. A leg that fits badly is weak, and so is all that
 * follows it, until a landmark or the graph bears the way out. Where flow has come to another
 * statement's code, not even landmarks do: it is astray up to the next join. Both hold beyond a
 * fork, unless better flow has reached that.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

/* In the costs of a leg. */
enum {
	LOST_MARKS = 24,   /* It has lost its marks, and any way may be true. */
	HOPELESS_FIT = 40, /* As for a call that is missing. */
};

enum {
	SHARED_INSTRUCTIONS_WORTH = 3 /* Less than any mark or call. */
};

/* What the jump asks says that the current slice takes it, however badly that fits. */
static bool is_sure_arm(const struct solver *solver, uint32_t arm)
{
	const struct slice_state *state = solver->current;
	const struct fork *fork = fork_or_null(solver, state->from);
	if (solver->proc->evidence.is_unoptimised)
		return true;
	if (arm != state->arm || fork->node != fork->own_node)
		return false;
	if (solver_is_told_by_values(solver, arm))
		return true;
	/* The operands of a condition may be asked in any order. */
	if (solver->function->nodes[fork->node].outcome)
		return false;
	struct answer answer = solver_fork_answer(solver, fork);
	bool is_true =
		answer.is_true_if_taken == solver->copy->slices[state - solver->states].is_taken;
	return answer.likeness >= ASKS_LIKELY && is_true == (arm == fork->node + 1);
}

/* What follows from one end of a leg alone is not weak. The visits are those between the ends. */
static void weaken(struct solver *solver, const struct chosen_leg *leg, bool trusts_end)
{
	const struct node *nodes = solver->function->nodes;
	size_t end = arrlenu(solver->visits);
	while (trusts_end && end > leg->first_visit && !nodes[solver->visits[--end].node].is_join)
		;
	bool may_be_other_arm =
		nodes[leg->from].kind == NODE_ARM && !is_sure_arm(solver, leg->from);
	bool is_belied = false;
	for (size_t i = leg->first_visit; i < end; i++)
		is_belied |= solver_value_cost(solver, solver->visits[i].node) > 0;
	uint32_t forced = may_be_other_arm ? NO_INDEX : nodes[leg->from].post_dominator;
	for (size_t i = leg->first_visit; i < end; i++) {
		if (solver->visits[i].node == forced)
			forced = nodes[forced].post_dominator;
		else if (is_belied || !solver_is_told_by_values(solver, solver->visits[i].node))
			solver->visits[i].is_weak = true;
	}
}

/* Less is believed of a slice that leaves a branch which no decision accounts for. */
static unsigned poor_fit(const struct solver *solver)
{
	const struct fork *fork = fork_or_null(solver, solver->current->from);
	if (!fork || !fork->is_own_branch || fork->node == NO_INDEX)
		return POOR_FIT;
	bool is_at_arm = solver->function->nodes[fork->node].kind == NODE_ARM;
	return is_at_arm || fork->own_node == NO_INDEX ? POOR_FIT / 2 : POOR_FIT;
}

/*
 * Neither the branch's position, nor what it asks, nor what follows it bears out where it was put.
 */
static bool is_guess(const struct solver *solver, const struct fork *fork)
{
	if (solver_is_shared_cleanup(solver, fork))
		return true;
	if (!fork->is_own_branch || fork->own_node == fork->node ||
	    solver_fork_answer(solver, fork).likeness == ASKS_THE_SAME)
		return false;
	if (solver->facts[fork->run].is_pooled ||
	    solver_answer(solver, fork_condition(solver, fork), fork->own_node).likeness >=
		    ASKS_LIKELY)
		return true;
	const struct node *nodes = solver->function->nodes;
	if (fork->own_node != NO_INDEX)
		return !solver->proc->evidence.is_unoptimised && fork->node != NO_INDEX &&
		       nodes[fork->node].first_sibling != nodes[fork->own_node].first_sibling;
	FOR_EACH_OUT(out, solver, fork)
		if (solver->states[out].cost >= POOR_FIT)
			return true;
	return fork->node == EXIT_NODE;
}

static bool is_shared(const struct solver *solver, uint32_t anchor)
{
	return solver->traces->steps[solver->anchors[anchor].step].is_shared;
}

/* Of a statement further on. The instructions of those before may only have drifted. */
static bool drops_own_code(const struct solver *solver, const struct chosen_leg *leg)
{
	uint32_t last_passed = solver->function->nodes[leg->from].last_sibling;
	for (uint32_t i = leg->first_dropped; i < leg->end_dropped; i++)
		if (solver->anchors[i].worth >
			    (is_shared(solver, i) ? SHARED_INSTRUCTIONS_WORTH : DOUBTFUL_WORTH) &&
		    solver->anchors[i].node > last_passed)
			return true;
	return false;
}

/* Past a decision that has jumps, and without one. */
static bool goes_round_unseen(const struct solver *solver, const struct chosen_leg *leg)
{
	bool has_gone_back = false;
	uint32_t last = leg->from;
	for (size_t at = leg->first_visit; at + 1 < arrlenu(solver->visits); at++) {
		uint32_t node = solver->visits[at].node;
		has_gone_back |= edge_goes_back(last, node);
		if (has_gone_back && solver->facts[node].branch_count &&
		    !solver->function->nodes[node].is_loop_test)
			return true;
		last = node;
	}
	return false;
}

/* Of the shared code at which the leg ends. */
static bool may_be_anothers(const struct solver *solver, const struct chosen_leg *leg)
{
	return drops_own_code(solver, leg) || goes_round_unseen(solver, leg) ||
	       (solver->current->has_twin && leg->cost >= 2 * POOR_FIT);
}

/* A decision that is the same in every round may be made ahead of its loop. */
static bool may_be_hoisted(const struct solver *solver, const struct chosen_leg *leg)
{
	if (leg->cost < POOR_FIT || leg->to == NO_INDEX ||
	    leg->to != solver_end_of(solver, solver->current - solver->states))
		return false;
	const struct slice *slice = &solver->copy->slices[solver->current - solver->states];
	if (slice->end_step > slice->first_step &&
	    solver->traces->steps[slice->end_step - 1].is_in_loop)
		return false;
	const struct node *nodes = solver->function->nodes;
	return node_decides(&nodes[leg->to]) && nodes[leg->to].loop_depth &&
	       !nodes[leg->to].is_in_loop_head &&
	       (!nodes[leg->from].loop_depth || nodes[leg->from].is_in_loop_head);
}

/* Code there is shared in the source too, so it need not be another statement's. */
static bool ends_after_join(const struct solver *solver, const struct chosen_leg *leg)
{
	for (size_t at = arrlenu(solver->visits); at-- > leg->first_visit;) {
		const struct node *node = &solver->function->nodes[solver->visits[at].node];
		if (node->is_join || node->kind == NODE_ARM)
			return node->is_join;
	}
	return false;
}

/* A jump without a position, as a destructor's, was put just before a call that never came. */
static bool lacks_its_call(const struct solver *solver, const struct fork *fork)
{
	return fork->own_node == NO_INDEX && fork->node != NO_INDEX &&
	       solver->facts[fork->node].presence == HAS_CALL &&
	       !solver->facts[fork->node].has_called;
}

/* gcc gives a jump of its own making the position of whatever code lies before it. */
static bool lacks_its_mark(const struct solver *solver, const struct fork *fork)
{
	if (!fork->is_own_branch || fork->node == NO_INDEX)
		return false;
	const struct node *node = &solver->function->nodes[fork->node];
	const struct node_facts *facts = &solver->facts[fork->node];
	const struct fork *from = fork_or_null(solver, solver->current->from);
	return node->kind == NODE_STATEMENT && node->first_sibling == node->last_sibling &&
	       !node->is_opaque && !node->compares && facts->presence >= HAS_MARK &&
	       solver->proc->evidence.marks_statements && facts->slice != solver->stamp && from &&
	       from->node != fork->node;
}

void solver_judge_leg(struct solver *solver, const struct chosen_leg *leg)
{
	const struct fork *fork =
		leg->anchor == NO_INDEX ? fork_or_null(solver, solver->current->to) : NULL;
	bool ends_shared = fork ? solver->traces->junctions[fork->junction].is_shared
				: leg->anchor != NO_INDEX && is_shared(solver, leg->anchor);
	bool may_be_merged = !solver->proc->evidence.is_unoptimised;
	bool is_astray = may_be_merged && (leg->cost >= HOPELESS_FIT ||
					   (ends_shared && may_be_anothers(solver, leg)) ||
					   may_be_hoisted(solver, leg));
	if (is_astray || leg->cost >= poor_fit(solver) ||
	    (fork && (is_guess(solver, fork) || lacks_its_call(solver, fork) ||
		      lacks_its_mark(solver, fork))))
		weaken(solver, leg, leg->anchor != NO_INDEX && !is_astray);
	is_astray |= may_be_merged && fork && leg->cost >= POOR_FIT / 2 &&
		     (ends_shared || fork->own_node != fork->node);
	is_astray &= leg->cost >= LOST_MARKS || !ends_after_join(solver, leg);
	if (is_astray && leg->first_visit < arrlenu(solver->visits))
		arrlast(solver->visits).is_astray = arrlast(solver->visits).is_weak;
	if (leg->cost >= LOST_COST && leg->to != NO_INDEX)
		solver_walk(solver, (struct walk){ leg->from, NO_INDEX, WITNESS_OWN_CALL },
			    &solver->dropped);
	if (leg->cost >= LOST_MARKS && solver->proc->evidence.marks_statements &&
	    leg->to != NO_INDEX)
		solver_walk(solver, (struct walk){ leg->from, leg->to, WITNESS_MARKED_CODE },
			    &solver->dropped);
}

/* A branch is a landmark too, where its position is that of something that can decide, and a way on
 * from there fits. */
static bool bears_out(const struct solver *solver, const struct fork *fork)
{
	if (!fork || fork->own_node != fork->node)
		return false;
	if (!fork->is_own_branch || fork->node == NO_INDEX)
		return true;
	const struct node *node = &solver->function->nodes[fork->node];
	bool fits = false;
	FOR_EACH_OUT(out, solver, fork)
		fits |= slice_may_have_run(solver, &solver->copy->slices[out]) &&
			solver->states[out].cost < POOR_FIT;
	return fits && (node_decides(node) || node->is_opaque);
}

struct belief {
	enum trust trust;
	bool is_lost;	 /* No way of the source led here, so shared code says nothing. */
	uint32_t forced; /* The next node that the firm visits cannot avoid, or NO_INDEX. */
};

static void pass_visit(const struct solver *solver, struct visit *visit, struct belief *belief)
{
	const struct node *node = &solver->function->nodes[visit->node];
	const struct step *steps = solver->traces->steps;
	belief->is_lost &= !visit->is_anchored || visit->step >= arrlenu(steps) ||
			   steps[visit->step].is_shared;
	bool is_borne_out = !visit->doubt && (visit->is_anchored || visit->node == belief->forced);
	if (belief->trust == TRUST_ASTRAY ? node->is_join && !belief->is_lost : is_borne_out)
		belief->trust = is_borne_out ? TRUST_FIRM : TRUST_WEAK;
	if (visit->is_weak && !visit->doubt)
		belief->trust = MIN(belief->trust, visit->is_astray ? TRUST_ASTRAY : TRUST_WEAK);
	visit->is_weak |= belief->trust != TRUST_FIRM;
	if (!visit->is_weak && !visit->doubt && node->kind != NODE_ARM)
		belief->forced = node->post_dominator;
}

/* Firm flow into a fork vouches for a way out only if the other flow cannot have filled that. */
static bool may_carry_other_flow(const struct solver *solver, const struct fork *fork, uint32_t out)
{
	return (fork->doubted_flow && fork->doubted_flow >= total_of(solver, out)) ||
	       (fork->own_node != NO_INDEX && is_guess(solver, fork));
}

/* The other way of its jump takes the same arm, and fits that better. */
static bool shares_arm(const struct solver *solver, const struct fork *fork, uint32_t out)
{
	const struct slice_state *state = &solver->states[out];
	if (fork->run || state->arm == NO_INDEX)
		return false;
	FOR_EACH_OUT(other, solver, fork)
		if (solver->states[other].arm == state->arm &&
		    state->cost >= solver->states[other].cost + POOR_FIT)
			return true;
	return false;
}

/* No two statements share a switch's table. */
static bool is_own_table(const struct solver *solver, const struct fork *fork)
{
	size_t size;
	return fork->node != NO_INDEX && fork->node == fork->own_node &&
	       solver->function->nodes[fork->node].kind == NODE_SWITCH &&
	       solver_table_of(solver, fork, &size);
}

/* Whether the way out may be all the flow of statements that only share the fork's code. */
static bool may_carry_lost_flow(const struct solver *solver, const struct fork *fork, uint32_t out)
{
	uint64_t lost = 0;
	FOR_EACH_IN(in, solver, fork)
		if (solver->states[in].cost >= LOST_COST)
			lost = count_add(lost, total_of(solver, in));
	return lost && lost >= total_of(solver, out);
}

static enum trust first_trust(const struct solver *solver, uint32_t index, bool is_lost)
{
	const struct fork *from = fork_or_null(solver, solver->states[index].from);
	const struct slice *slice = &solver->copy->slices[index];
	if (from && shares_arm(solver, from, index))
		return TRUST_ASTRAY;
	if (slice->is_weak)
		return slice->is_astray ? TRUST_ASTRAY : TRUST_WEAK;
	if (!from)
		return TRUST_FIRM;
	enum trust trust = from->trust ?: TRUST_FIRM;
	if (is_lost)
		trust = TRUST_ASTRAY;
	if (trust == TRUST_ASTRAY && is_own_table(solver, from))
		return TRUST_WEAK;
	return may_carry_other_flow(solver, from, index) ? MIN(trust, TRUST_WEAK) : trust;
}

/* A call that did not always return may be that of several statements. Its fork is then beyond
 * them. */
static void doubt_beyond_last_call(struct solver *solver, const struct fork *to)
{
	if (!to || solver->traces->junctions[to->junction].is_branch)
		return;
	size_t at = arrlenu(solver->visits);
	while (at && !solver->function->nodes[solver->visits[at - 1].node].call_count &&
	       !solver->visits[at - 1].is_anchored)
		at--;
	for (; at && at < arrlenu(solver->visits); at++)
		solver->visits[at].doubt = solver->visits[at].doubt ?: DOUBT_TANGLED;
}

void solver_pass_trust(struct solver *solver, uint32_t slice)
{
	struct fork *to = fork_or_null(solver, solver->states[slice].to);
	doubt_beyond_last_call(solver, to);
	const struct fork *from = fork_or_null(solver, solver->states[slice].from);
	bool is_lost = from && may_carry_lost_flow(solver, from, slice);
	struct belief belief = { first_trust(solver, slice, is_lost), is_lost, NO_INDEX };
	bool ends_at_landmark = bears_out(solver, to);
	FOR_EACH(visit, solver->visits) {
		const struct node *node = &solver->function->nodes[visit->node];
		visit->is_anchored |= ends_at_landmark && visit == &arrlast(solver->visits);
		if (!visit->is_resumed)
			pass_visit(solver, visit, &belief);
		else if (belief.trust == TRUST_FIRM)
			belief.forced = node->post_dominator;
	}
	if (ends_at_landmark && belief.trust == TRUST_WEAK && !to->is_combined)
		belief.trust = TRUST_FIRM;
	if (to && belief.trust != TRUST_FIRM)
		to->doubted_flow = count_add(to->doubted_flow, total_of(solver, slice));
	if (to)
		to->trust = MAX(to->trust, belief.trust);
}
