/*
 * A tied copy runs once for each visit of its call node, whether or not it has code there. It gets
 * all of the slice, or the part from that visit to the next, since instructions drift from their
 * statements; it then looks only at its own landmarks.
 */
#include "statements/solver/solver.h"

static bool is_in_child(const struct solver *solver, uint32_t step, uint32_t child)
{
	uint32_t copy = copy_of_landmark(solver->copies, solver->traces->steps[step].landmark);
	return copies_child_toward(solver->copies, child, copy) != NO_INDEX;
}

static bool dies_within(const struct solver *solver, const struct slice *slice, uint32_t child)
{
	if (slice->first_step == slice->end_step)
		return true;
	uint32_t last = solver->traces->steps[slice->end_step - 1].landmark;
	return solver->proc->evidence.landmarks[last].kind != LANDMARK_CALL ||
	       is_in_child(solver, slice->end_step - 1, child);
}

/* Its code may be waiting for the result of the call at which the slice ends. */
static bool lies_beyond(const struct solver *solver, const struct slice *slice, uint32_t child)
{
	uint32_t last = solver->traces->steps[slice->end_step - 1].landmark;
	if (slice->start != AT_CALLER ||
	    solver->proc->evidence.blocks[solver->jump_blocks[last]].end == BLOCK_STOPS)
		return false;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++)
		if (is_in_child(solver, at, child))
			return false;
	return true;
}

static void hand_to(struct solver *solver, uint32_t child, struct slice window)
{
	/* The arguments of a call that never returns have been worked out by then. */
	if (window.end == AT_UNKNOWN && !dies_within(solver, &window, child)) {
		window.end = AT_CALLER;
		if (lies_beyond(solver, &window, child))
			window.doubt = window.doubt ?: DOUBT_NO_TRACE;
	}
	arrput(solver->copies->all[child].slices, window);
}

void solver_hand_down_suspicion(struct solver *solver, struct node_share share)
{
	for (uint32_t child = solver->facts[share.node].first_tied; child != NO_INDEX;
	     child = solver->next_tied[child])
		arrput(solver->copies->all[child].slices,
		       slice_unseen(share.weight, DOUBT_TANGLED));
}

/* It has run then, if only for another statement that shares its code. */
static bool has_passed_junction(const struct solver *solver, const struct copy *copy)
{
	FOR_EACH(slice, copy->slices)
		if (slice->start == AT_JUNCTION && slice_may_have_run(solver, slice))
			return true;
	return false;
}

void solver_hand_down_again(struct solver *solver, uint32_t node)
{
	for (uint32_t index = solver->facts[node].first_tied; index != NO_INDEX;
	     index = solver->next_tied[index]) {
		struct copy *child = &solver->copies->all[index];
		if (!solver->facts[node].total && has_passed_junction(solver, child))
			continue;
		if (solver->facts[node].total && !copy_is_straight(solver->copies, child)) {
			FOR_EACH(slice, child->slices)
				slice->may_repeat = true;
			continue;
		}
		arrclear(child->landmarks);
		arrclear(child->slices);
		FOR_EACH(share, solver->shares)
			if (share->node == node)
				arrput(child->slices, slice_unseen(share->weight, DOUBT_NONE));
	}
}

/* For the child that is called at the visit. */
static uint32_t answer_after(const struct solver *solver, const struct copy *child, size_t at,
			     const struct slice *slice)
{
	if (!child->asking_test)
		return 0;
	if (child->asking_copy != solver->index)
		return slice->answer;
	at += 1 + (solver->visits[at].node != child->asking_test);
	if (at >= arrlenu(solver->visits) || solver->visits[at - 1].node != child->asking_test)
		return 0;
	const struct visit *arm = &solver->visits[at];
	return arm->doubt || arm->is_weak ? 0 : arm->node;
}

void solver_hand_down(struct solver *solver, uint32_t index)
{
	const struct slice *slice = &solver->copy->slices[index];
	size_t count = arrlenu(solver->visits);
	for (size_t i = 0; i < count; i++) {
		const struct visit *visit = &solver->visits[i];
		uint32_t child = solver->facts[visit->node].first_tied;
		if (child == NO_INDEX || (visit->is_resumed && i > 0))
			continue;
		struct slice window = *slice;
		window.doubt = slice->doubt ?: visit->doubt;
		window.is_weak = visit->is_weak && !visit->is_resumed;
		window.is_guess = window.is_weak && visit->is_guess;
		window.may_repeat = solver_may_repeat(solver, index, visit);
		window.is_astray = window.is_weak && visit->is_astray;
		if (!visit->is_resumed) {
			window.start = AT_CALLER;
			window.from = NO_INDEX;
		}
		if (i + 1 < count) {
			window.end = AT_CALLER;
			window.to = NO_INDEX;
		}
		for (size_t other = 0; other < count && !visit->doubt; other++) {
			const struct visit *again = &solver->visits[other];
			if (again->node == visit->node && other < i && !again->doubt)
				window.first_step = visit->step;
			if (again->node == visit->node && other > i && !again->doubt) {
				window.end_step = again->step > window.first_step
							  ? again->step
							  : window.first_step;
				break;
			}
		}
		for (; child != NO_INDEX; child = solver->next_tied[child]) {
			window.answer = answer_after(solver, &solver->copies->all[child], i, slice);
			hand_to(solver, child, window);
		}
	}
}
