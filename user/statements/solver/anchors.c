/*
 * What the landmarks of a slice say about the nodes that it passed, and how far each is believed.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

/* By enum presence. */
static const uint8_t passing_costs[] = { 0, 3, 3, 6, 40 };
static const uint8_t worths[] = { 0, 2, 0, 12, 30 };

enum {
	SHARED_DISCOUNT = 3, /* Code after a join may be that of another statement just like it. */
	JUMPLESS_COST = 6,   /* Of a decision that is made without its jump. */
	WRONG_RESULT_COST = 22,
	JUMPLESS_LOOP_COST = 2, /* Compilers leave out a loop's first test, and unroll loops. */
};

unsigned solver_leaving_cost(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	if (pooled_node(solver, index) != index)
		return 0;
	if (node->is_loop_test && node->edge_count > 1)
		return JUMPLESS_LOOP_COST;
	return node_decides(node) && solver->facts[index].branch_count
		       ? JUMPLESS_COST
		       : node->is_catch && node->kind == NODE_STATEMENT;
}

/* A computed goto takes a jump, so only a slice that starts at one goes on to a label. */
static unsigned label_jump_cost(const struct solver *solver)
{
	uint32_t fork = solver->current->from;
	uint32_t start = fork == NO_INDEX ? NO_INDEX : solver->forks[fork].node;
	bool is_at_goto = start != NO_INDEX && solver->function->nodes[start].edge_count &&
			  node_successor(solver->function, start, 0) == COMPUTED_GOTO_NODE;
	return is_at_goto ? 0 : passing_costs[HAS_CALL];
}

/* Whether the table at which the slice starts may stand for the node. */
static bool is_in_table(const struct solver *solver, uint32_t node)
{
	const struct node_facts *facts = &solver->facts[node];
	return solver->current->is_dispatched && solver->function->nodes[node].kind == NODE_TEST &&
	       !facts->branch_count && facts->presence < HAS_CALL && !facts->must_call;
}

/* Instructions that are out of order only look like a second round of the slice's own loop. */
static bool adds_round(const struct solver *solver, uint32_t node)
{
	const struct slice_state *state = solver->current;
	return solver->function->nodes[node].is_loop_test &&
	       !solver->proc->evidence.marks_statements && state->from != NO_INDEX &&
	       state->to != NO_INDEX && solver->forks[state->from].node == node &&
	       solver->forks[state->to].node == node;
}

/* The caller went on as it does for another result. */
static bool belies_answer(const struct solver *solver, uint32_t node)
{
	if (!solver->copy->asking_test)
		return false;
	uint32_t answer = solver->copy->slices[solver->current - solver->states].answer;
	uint32_t arm = answer ? solver_answering_arm(solver, node) : NO_INDEX;
	return arm != NO_INDEX && arm != answer;
}

unsigned solver_passing_cost(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	const struct node_facts *facts = &solver->facts[node];
	if (node == solver->banned || facts->is_ruled_out)
		return LOST_COST;
	if (node == COMPUTED_GOTO_NODE)
		return label_jump_cost(solver);
	if (facts->is_decided || is_in_table(solver, node))
		return 0;
	unsigned cost = facts->leaving_cost;
	if (facts->selector != NO_INDEX)
		cost += solver_case_cost(solver, node);
	if (belies_answer(solver, node))
		cost += WRONG_RESULT_COST;
	if (adds_round(solver, node))
		cost += JUMPLESS_COST;
	if (solver->current->possible_count)
		cost += solver_value_cost(solver, node);
	if ((facts->slice == solver->stamp && facts->presence != HAS_CALL) ||
	    (solver->function->nodes[node].is_loop_test && facts->presence < HAS_MARK))
		return cost;
	/* A call that is missing from one piece of a function is in another, and not merged. */
	if (facts->must_call && (!solver->current->has_stray_call || solver_has_pieces(solver)))
		return cost + passing_costs[HAS_CALL];
	bool may_be_selected = facts->is_conditional && solver->current->selects;
	return cost + (may_be_selected ? 0 : passing_costs[facts->presence]);
}

/* g++ puts such a mark at each later round too. */
static bool starts_for(const struct node *node, const struct span *span)
{
	return span && span->role == ROLE_KEYWORD && node->is_in_loop_head && !node->is_loop_test;
}

/* The anchor's node is NO_INDEX if the landmark says nothing about this copy. */
static struct anchor read_step(const struct solver *solver, uint32_t at)
{
	const struct step *step = &solver->traces->steps[at];
	const struct landmark *landmark = landmark_at(solver, step->landmark);
	enum presence presence = solver->copies->presences[step->landmark];
	struct anchor anchor = { NO_INDEX, NO_INDEX, at, worths[presence], presence == HAS_CALL };
	uint32_t child =
		presence ? copies_child_toward(solver->copies, solver->index,
					       copy_of_landmark(solver->copies, step->landmark))
			 : NO_INDEX;
	const struct span *span = child == solver->index ? solver->spans[step->landmark] : NULL;
	if (span) {
		anchor.node = node_of(solver, landmark, span);
		if (span->role == ROLE_SURROUNDING && anchor.node == span->node)
			anchor.other_node = solver->function->nodes[span->node].first_sibling;
	} else if (child != solver->index && child != NO_INDEX) {
		anchor.node = solver->copies->all[child].call_node;
		anchor.worth /= presence == HAS_CALL ? 1 : 2;
	}
	if (anchor.node == NO_INDEX)
		return anchor;
	anchor.node = pooled_node(solver, anchor.node);
	const struct node *node = &solver->function->nodes[anchor.node];
	/* A `for` over a range sets its variable after its test. */
	if (node->is_loop_test && node->is_opaque && node->kind == NODE_TEST &&
	    anchor.other_node == NO_INDEX)
		anchor.other_node = node_successor(solver->function, anchor.node, 0);
	if (node->is_catch && presence < HAS_MARK)
		anchor.node = NO_INDEX;
	/* The value of a whole condition is made at one of its connectives. */
	bool is_outcome = span && span->role == ROLE_CONNECTIVE && presence == HAS_INSTRUCTIONS;
	if (step->is_border || is_outcome ||
	    (step->is_cleanup && solver->copy->is_ordinary && !node->in_handler))
		anchor.worth = DOUBTFUL_WORTH;
	else if ((step->is_shared && !step->is_cleanup) ||
		 (presence == HAS_MARK && starts_for(node, span)))
		anchor.worth = MAX(worths[HAS_INSTRUCTIONS], anchor.worth / SHARED_DISCOUNT);
	return anchor;
}

uint32_t solver_step_node(const struct solver *solver, uint32_t step)
{
	return read_step(solver, step).node;
}

/* Statements that are alike from their start may have become one with no join before it. */
static bool makes_lost_call(const struct solver *solver, uint32_t index, bool is_shared)
{
	FOR_EACH(lost, solver->lost_calls)
		if (lost->node != index && (is_shared || !solver->facts[lost->node].presence) &&
		    node_makes_call(solver->function, index, lost->name))
			return solver->facts[index].call_count > 0;
	return false;
}

/* No compiler knows what a call returns. If its test has no jump, the arms have become one. */
static bool is_ignored_answer(const struct solver *solver, uint32_t call)
{
	const struct span *span = solver->spans[call];
	if (copy_of_landmark(solver->copies, call) != solver->index || !span ||
	    !solver->proc->evidence.marks_statements)
		return false;
	const struct node *node = &solver->function->nodes[span->node];
	const struct node_facts *facts = &solver->facts[span->node];
	return node->kind == NODE_TEST && !node->is_opaque && !facts->branch_count &&
	       facts->first_tied == NO_INDEX;
}

/* As a call of memset does, where the source has none. */
static bool replaces_loop(const struct solver *solver, uint32_t index)
{
	if (landmark_at(solver, index)->kind != LANDMARK_CALL ||
	    copy_of_landmark(solver->copies, index) != solver->index || !solver->spans[index])
		return false;
	const struct node *node = &solver->function->nodes[solver->spans[index]->node];
	return node->loop_depth && !node->call_count && !node->is_opaque && !node->throws &&
	       !solver_is_cplusplus(solver);
}

/* A conditional move may be placed at the statement that uses its result, in a caller. */
static void find_selects(const struct solver *solver, const struct slice *slice,
			 struct slice_state *state)
{
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		const struct step *step = &solver->traces->steps[at];
		const struct landmark *landmark = landmark_at(solver, step->landmark);
		if (landmark->kind == LANDMARK_SELECT)
			state->selects |= copies_child_toward(
						  solver->copies,
						  copy_of_landmark(solver->copies, step->landmark),
						  solver->index) != NO_INDEX;
		if (landmark->kind != LANDMARK_CALL)
			continue;
		state->selects |= is_ignored_answer(solver, step->landmark) ||
				  replaces_loop(solver, step->landmark);
		uint32_t node = solver->lost_calls ? solver_step_node(solver, at) : NO_INDEX;
		bool is_merged = node != NO_INDEX &&
				 makes_lost_call(solver, node, step->is_shared || step->is_in_loop);
		state->has_stray_call |= step->is_shared || !landmark->place.line || is_merged;
		state->is_merged |= is_merged;
		state->is_all_merged |= is_merged && !step->is_shared;
	}
}

static bool is_own_in_loop(const struct solver *solver, uint32_t index)
{
	if (solver->copies->presences[index] != HAS_INSTRUCTIONS ||
	    copy_of_landmark(solver->copies, index) != solver->index)
		return false;
	const struct span *span = solver->spans[index];
	return span && solver->function->nodes[span->node].loop_depth &&
	       !solver->function->nodes[span->node].is_opaque;
}

/* Its code works on vectors, or comes back to the first two positions that it has in a loop. */
static bool is_unrolled(const struct solver *solver, const struct slice *slice)
{
	const struct landmark *firsts[2] = { NULL, NULL };
	unsigned seen = 0;
	for (uint32_t at = slice->first_step; at < slice->end_step && seen < 4; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct landmark *landmark = landmark_at(solver, index);
		if (landmark->kind == LANDMARK_VECTOR || replaces_loop(solver, index))
			return true;
		if (!is_own_in_loop(solver, index))
			continue;
		if (seen >= 2)
			seen += landmarks_share_position(firsts[seen - 2], landmark);
		else if (!landmarks_share_position(firsts[0], landmark))
			firsts[seen++] = landmark;
	}
	return seen == 4;
}

/* A rotated loop's first test has no jump, and one instruction of its body must outweigh that. */
static void believe_first_round(struct solver *solver, const struct slice_state *state)
{
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		struct anchor *anchor = &solver->anchors[i];
		const struct node *node = &solver->function->nodes[anchor->node];
		if (solver->traces->steps[anchor->step].is_in_loop && node->loop_depth &&
		    !node->is_in_loop_head && anchor->worth > DOUBTFUL_WORTH) {
			anchor->worth = MAX(anchor->worth, JUMPLESS_LOOP_COST + BACK_EDGE_COST + 1);
			return;
		}
	}
}

static bool is_lone_mark(const struct solver *solver, const struct slice *slice, uint32_t step)
{
	const struct step *steps = solver->traces->steps;
	const struct landmark *mark = landmark_at(solver, steps[step].landmark);
	return mark->kind == LANDMARK_STATEMENT &&
	       copy_of_landmark(solver->copies, steps[step].landmark) == solver->index &&
	       (step == slice->first_step ||
		!landmarks_share_position(mark, landmark_at(solver, steps[step - 1].landmark))) &&
	       (step + 1 == slice->end_step ||
		!landmarks_share_position(mark, landmark_at(solver, steps[step + 1].landmark)));
}

/* A statement before a loop may share the end of its body. */
static bool may_be_shared(const struct solver *solver, const struct slice_state *state,
			  struct anchor anchor)
{
	const struct node *nodes = solver->function->nodes;
	const struct step *step = &solver->traces->steps[anchor.step];
	uint32_t start = solver->forks[state->from].own_node;
	return step->is_shared || (step->is_in_loop && start != NO_INDEX &&
				   nodes[start].loop_depth + 1 < nodes[anchor.node].loop_depth);
}

/* gcc gives a tail that statements share the positions of any one of them. */
static uint32_t twin_at(const struct solver *solver, struct slice_state *state,
			struct anchor anchor)
{
	if (!solver->proc->evidence.marks_statements || state->from == NO_INDEX ||
	    !may_be_shared(solver, state, anchor))
		return NO_INDEX;
	uint32_t twin = solver_twin_of(solver, anchor.node, solver->forks[state->from].own_node);
	state->has_twin |= twin != NO_INDEX;
	return twin;
}

static void list_anchors(struct solver *solver, const struct slice *slice,
			 struct slice_state *state)
{
	state->first_anchor = arrlenu(solver->anchors);
	solver->stamp++;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		if (!solver->copies->presences[solver->traces->steps[at].landmark])
			continue;
		struct anchor anchor = read_step(solver, at);
		if (anchor.node == NO_INDEX)
			continue;
		if (anchor.other_node == NO_INDEX)
			anchor.other_node = twin_at(solver, state, anchor);
		enum landmark_kind kind =
			landmark_at(solver, solver->traces->steps[at].landmark)->kind;
		struct node_facts *facts = &solver->facts[anchor.node];
		struct anchor *last = arrlenu(solver->anchors) > state->first_anchor
					      ? &arrlast(solver->anchors)
					      : NULL;
		facts->has_called |= anchor.has_call && slice_may_have_run(solver, slice);
		if (state->selects && facts->is_conditional &&
		    (kind != LANDMARK_CALL ||
		     replaces_loop(solver, solver->traces->steps[at].landmark)))
			continue;
		if ((state->is_all_merged ||
		     (state->is_merged && solver->traces->steps[at].is_shared)))
			anchor.worth = DOUBTFUL_WORTH;
		if (solver->function->nodes[anchor.node].is_do_macro &&
		    is_lone_mark(solver, slice, at))
			anchor.worth = 0;
		/* The scheduler interleaves the instructions of neighbours, so only the first
		 * counts. */
		if (last && last->node == anchor.node && last->other_node == anchor.other_node)
			last->worth = MAX(last->worth, anchor.worth) +
				      (anchor.worth > DOUBTFUL_WORTH &&
				       last->worth < worths[HAS_INSTRUCTIONS] * 2);
		else if (solver->copies->presences[solver->traces->steps[at].landmark] !=
				 HAS_INSTRUCTIONS ||
			 facts->slice != solver->stamp)
			arrput(solver->anchors, anchor);
		if (last && arrlast(solver->anchors).node == anchor.node)
			arrlast(solver->anchors).has_call |= anchor.has_call;
		facts->slice = solver->stamp;
	}
	state->end_anchor = arrlenu(solver->anchors);
	believe_first_round(solver, state);
}

void solver_find_anchors(struct solver *solver, const struct slice *slice,
			 struct slice_state *state)
{
	if (solver->index == NO_INDEX)
		return;
	find_selects(solver, slice, state);
	/* A jump that leaves the procedure is itself a call, with the position of its test. */
	state->has_stray_call |= slice->start == AT_JUNCTION && slice->first_block == NO_INDEX;
	state->is_unrolled = !solver->proc->evidence.is_unoptimised && is_unrolled(solver, slice);
	list_anchors(solver, slice, state);
}

/* Whether the call of another statement in the slice may stand for the one that was lost. */
static bool has_stand_in(const struct solver *solver, const struct slice_state *state,
			 const struct lost_call *lost)
{
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		if (solver->anchors[i].has_call && solver->anchors[i].node != lost->node &&
		    node_makes_call(solver->function, solver->anchors[i].node, lost->name))
			return true;
	return false;
}

bool solver_unmerge(struct solver *solver, uint32_t slice)
{
	struct slice_state *state = &solver->states[slice];
	if (!state->is_merged)
		return false;
	FOR_EACH(visit, solver->visits) {
		bool may_call =
			!visit->is_resumed || solver->function->nodes[visit->node].is_opaque;
		FOR_EACH(lost, solver->lost_calls)
			if (lost->node == visit->node && may_call &&
			    has_stand_in(solver, state, lost))
				return false;
	}
	state->is_merged = state->is_all_merged = false;
	list_anchors(solver, &solver->copy->slices[slice], state);
	solver->legs_stamp++;
	return true;
}
