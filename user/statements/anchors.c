/* What a copy's landmarks say about the nodes of its function, and how far each is believed. */
#include "statements/solver.h"

#include <string.h>
#include <sys/param.h>

/* By enum presence. */
static const uint8_t passing_costs[] = { 0, 3, 3, 6, 40 };
static const uint8_t worths[] = { 0, 2, 0, 12, 30 };

enum {
	SHARED_DISCOUNT = 3, /* Code after a join may be that of another statement just like it. */
	DOUBTFUL_WORTH = 1,
	JUMPLESS_COST = 6,	/* Of a decision that is made without its jump. */
	JUMPLESS_LOOP_COST = 2, /* Compilers leave out a loop's first test, and unroll loops. */
};

static const struct landmark *landmark_at(const struct solver *solver, uint32_t index)
{
	return &solver->proc->evidence.landmarks[index];
}

static const struct span *span_of(const struct solver *solver, const struct landmark *landmark)
{
	return copy_span_at(solver->catalog, solver->copy, landmark->place, landmark->column);
}

/* The nearest test among a node's siblings, in one direction; or NO_INDEX. */
static uint32_t sibling_test(const struct node *nodes, uint32_t from, int direction)
{
	for (uint32_t at = from; at >= nodes[from].first_sibling && at <= nodes[from].last_sibling;
	     at += direction)
		if (node_decides(&nodes[at]))
			return at;
	return NO_INDEX;
}

/* The last operand of the test that follows a loop's first part; or NO_INDEX. */
static uint32_t loop_test_after(const struct node *nodes, uint32_t start, uint32_t count)
{
	uint32_t top = nodes[start].last_sibling + 1;
	return top + 1 < count && nodes[top].kind == NODE_WAYPOINT && nodes[top + 1].is_loop_test
		       ? sibling_test(nodes, nodes[top + 1].last_sibling, -1)
		       : NO_INDEX;
}

/* gcc puts the jump of `a && b`'s second operand at the &&, and clang that of the first. */
uint32_t solver_branch_node(const struct solver *solver, uint32_t index)
{
	const struct span *span = span_of(solver, landmark_at(solver, index));
	if (!span)
		return NO_INDEX;
	const struct node *nodes = solver->function->nodes, *node = &nodes[span->node];
	if (node->is_catch || span->node == HEADING_NODE)
		return NO_INDEX;
	uint32_t test = NO_INDEX;
	/* clang puts the jump of a `for` at its keyword, which belongs to what comes before the
	 * test. */
	if (span->role == ROLE_KEYWORD && node->is_in_loop_head && !node->is_loop_test)
		test = loop_test_after(nodes, span->node, arrlenu(nodes));
	else if (span->role == ROLE_SURROUNDING && !node_decides(node))
		test = sibling_test(nodes, node->first_sibling, 1);
	else if (span->role != ROLE_OPERAND && !node->hides_decisions)
		test = sibling_test(nodes, span->node, 1);
	return test == NO_INDEX ? span->node : test;
}

static uint32_t node_of(const struct solver *solver, const struct landmark *landmark,
			const struct span *span)
{
	return landmark->kind == LANDMARK_STATEMENT
		       ? solver->function->nodes[span->node].first_sibling
		       : span->node;
}

static void note_presence(struct solver *solver, uint32_t node, enum presence presence)
{
	solver->facts[node].presence = MAX(solver->facts[node].presence, presence);
}

static void note_landmark(struct solver *solver, uint32_t index)
{
	const struct landmark *landmark = landmark_at(solver, index);
	enum presence presence = landmark_presence(solver->copies, landmark);
	if (presence == HAS_BRANCH) {
		uint32_t node = solver_branch_node(solver, index);
		if (node != NO_INDEX) {
			note_presence(solver, node, presence);
			solver->jump_numbers[index] = solver->facts[node].branch_count++;
		}
		return;
	}
	const struct span *span = span_of(solver, landmark);
	if (!span)
		return;
	solver->facts[span->node].call_count += presence == HAS_CALL;
	solver->facts[span->node].has_code |= landmark->kind != LANDMARK_STATEMENT;
	const struct node *node = &solver->function->nodes[span->node];
	bool is_unconditional = !node->is_opaque && node->call_count;
	note_presence(solver, node_of(solver, landmark, span),
		      presence == HAS_CALL && !is_unconditional ? HAS_MARK : presence);
}

static void note_calls(struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	struct node_facts *facts = &solver->facts[index];
	facts->must_call = node->throws;
	for (uint32_t i = 0; i < node->call_count; i++) {
		const struct named_call *call = &solver->function->calls[node->first_call + i];
		if (call->name == solver->function->name) {
			arrput(solver->finder.recursive, index);
			continue;
		}
		if (facts->call_count < node->call_count && facts->first_tied == NO_INDEX)
			arrput(solver->lost_calls, ((struct lost_call){ call->name, index }));
		if (!node->is_opaque && !facts->presence)
			facts->must_call |= catalog_call_leaves_code(
				solver->catalog, solver->copy->match.function, call);
	}
}

static void note_child(struct solver *solver, uint32_t index)
{
	const struct copy *child = &solver->copies->all[index];
	if (child->call_node == NO_INDEX)
		return;
	struct node_facts *facts = &solver->facts[child->call_node];
	facts->has_code |= child->presence != ABSENT;
	note_presence(solver, child->call_node, MIN(child->presence, HAS_MARK));
	if (child->catches)
		arrput(solver->finder.resumable, child->call_node);
	if (child->is_tied) {
		solver->next_tied[index] = facts->first_tied;
		facts->first_tied = index;
	}
}

/* A call cannot be made conditional without a jump, and what has a branch speaks for itself. */
static void mark_conditional(struct solver *solver, uint32_t decision)
{
	const struct source_function *function = solver->function;
	AUTO(arrfree) uint32_t *waiting = NULL;
	arrput(waiting, decision);
	while (arrlenu(waiting)) {
		uint32_t node = arrpop(waiting);
		for (uint32_t i = 0; i < function->nodes[node].edge_count; i++) {
			uint32_t next = node_successor(function, node, i);
			struct node_facts *facts = &solver->facts[next];
			if (next == function->nodes[decision].post_dominator ||
			    edge_goes_back(node, next) || facts->is_conditional ||
			    facts->presence == HAS_CALL || facts->branch_count)
				continue;
			facts->is_conditional = true;
			arrput(waiting, next);
		}
	}
}

void solver_find_facts(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	arrsetlen(solver->facts, arrlenu(nodes));
	FOR_EACH(facts, solver->facts)
		*facts = (struct node_facts){ .first_tied = NO_INDEX,
					      .selector = NO_INDEX,
					      .target = NO_INDEX };
	arrclear(solver->finder.resumable);
	if (solver->index != 0)
		arrput(solver->finder.resumable, EXIT_NODE);
	arrfree(solver->finder.recursive);
	arrclear(solver->lost_calls);
	FOR_EACH(landmark, solver->copy->landmarks)
		note_landmark(solver, *landmark);
	FOR_EACH(child, solver->copy->children)
		note_child(solver, *child);
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		note_calls(solver, i);
	for (uint32_t i = 0; i < arrlenu(nodes); i++)
		if (node_decides(&nodes[i]) && !solver->facts[i].branch_count &&
		    !nodes[i].is_loop_test)
			mark_conditional(solver, i);
}

unsigned solver_leaving_cost(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	if (node->is_loop_test && node->edge_count > 1)
		return JUMPLESS_LOOP_COST;
	return node_decides(node) && solver->facts[index].branch_count ? JUMPLESS_COST
								       : node->is_catch;
}

unsigned solver_passing_cost(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	const struct node_facts *facts = &solver->facts[node];
	if (node == solver->banned)
		return LOST_COST;
	unsigned cost = solver_leaving_cost(solver, node) + solver_case_cost(solver, node);
	if ((facts->slice == solver->stamp && facts->presence != HAS_CALL) ||
	    (solver->function->nodes[node].is_loop_test && facts->presence < HAS_MARK))
		return cost;
	if (facts->must_call && !solver->current->has_stray_call)
		return cost + passing_costs[HAS_CALL];
	bool may_be_selected = facts->is_conditional && solver->current->selects;
	return cost + (may_be_selected ? 0 : passing_costs[facts->presence]);
}

/* The anchor's node is NO_INDEX if the landmark says nothing about this copy. */
static struct anchor read_step(const struct solver *solver, uint32_t at)
{
	const struct step *step = &solver->traces->steps[at];
	const struct landmark *landmark = landmark_at(solver, step->landmark);
	enum presence presence = landmark_presence(solver->copies, landmark);
	struct anchor anchor = { NO_INDEX, NO_INDEX, at, worths[presence], presence == HAS_CALL };
	uint32_t child =
		presence ? copies_child_toward(solver->copies, solver->index,
					       copy_of_landmark(solver->copies, step->landmark))
			 : NO_INDEX;
	const struct span *span = child == solver->index ? span_of(solver, landmark) : NULL;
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
	const struct node *node = &solver->function->nodes[anchor.node];
	if (node->is_catch && presence < HAS_MARK)
		anchor.node = NO_INDEX;
	if (step->is_border ||
	    (step->is_exceptional && solver->copy->is_ordinary && !node->in_handler))
		anchor.worth = DOUBTFUL_WORTH;
	else if (step->is_shared && !step->is_exceptional)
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
	const struct node *node = &solver->function->nodes[index];
	for (uint32_t i = 0; i < node->call_count; i++)
		FOR_EACH(lost, solver->lost_calls)
			if (lost->name == solver->function->calls[node->first_call + i].name &&
			    lost->node != index &&
			    (is_shared || !solver->facts[lost->node].presence))
				return solver->facts[index].call_count > 0;
	return false;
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
		uint32_t node = solver->lost_calls ? solver_step_node(solver, at) : NO_INDEX;
		bool is_merged = node != NO_INDEX && makes_lost_call(solver, node, step->is_shared);
		state->has_stray_call |= step->is_shared || !landmark->place.line || is_merged;
		state->is_merged |= is_merged;
		state->is_all_merged |= is_merged && !step->is_shared;
	}
}

static bool is_from_one_place(const struct landmark *a, const struct landmark *b)
{
	return a && a->place.line == b->place.line && a->column == b->column;
}

/* Its own code works on vectors, or comes round to one position again and again. */
static bool is_unrolled(const struct solver *solver, const struct slice *slice)
{
	const struct landmark *first = NULL, *last = NULL;
	unsigned returns = 0;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct landmark *landmark = landmark_at(solver, index);
		if (landmark->kind == LANDMARK_VECTOR)
			return true;
		const struct span *span =
			landmark_presence(solver->copies, landmark) == HAS_INSTRUCTIONS &&
					copy_of_landmark(solver->copies, index) == solver->index
				? span_of(solver, landmark)
				: NULL;
		if (!span || !solver->function->nodes[span->node].is_in_loop ||
		    solver->function->nodes[span->node].is_opaque ||
		    is_from_one_place(last, landmark))
			continue;
		returns += is_from_one_place(first, landmark);
		first = first ?: landmark;
		last = landmark;
	}
	return returns > 0;
}

void solver_find_anchors(struct solver *solver, const struct slice *slice,
			 struct slice_state *state)
{
	state->first_anchor = state->end_anchor = arrlenu(solver->anchors);
	if (solver->index == NO_INDEX)
		return;
	find_selects(solver, slice, state);
	state->is_unrolled = is_unrolled(solver, slice);
	solver->stamp++;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		struct anchor anchor = read_step(solver, at);
		if (anchor.node == NO_INDEX)
			continue;
		enum landmark_kind kind =
			landmark_at(solver, solver->traces->steps[at].landmark)->kind;
		struct node_facts *facts = &solver->facts[anchor.node];
		struct anchor *last = arrlenu(solver->anchors) > state->first_anchor
					      ? &arrlast(solver->anchors)
					      : NULL;
		if (state->selects && facts->is_conditional && kind != LANDMARK_CALL)
			continue;
		if ((state->is_all_merged ||
		     (state->is_merged && solver->traces->steps[at].is_shared)))
			anchor.worth = DOUBTFUL_WORTH;
		/* The scheduler interleaves the instructions of neighbours, so only the first
		 * counts. */
		if (last && last->node == anchor.node && last->other_node == anchor.other_node)
			last->worth = MAX(last->worth, anchor.worth) +
				      (anchor.worth > DOUBTFUL_WORTH &&
				       last->worth < worths[HAS_INSTRUCTIONS] * 2);
		else if (kind != LANDMARK_INSTRUCTION || facts->slice != solver->stamp)
			arrput(solver->anchors, anchor);
		if (last && arrlast(solver->anchors).node == anchor.node)
			arrlast(solver->anchors).has_call |= anchor.has_call;
		facts->slice = solver->stamp;
	}
	state->end_anchor = arrlenu(solver->anchors);
}
