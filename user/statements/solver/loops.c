/* Doubts about loops whose code does not go round as their source does. */
#include "statements/solver/solver.h"

enum {
	UNROLLED_JUMPS = 4 /* Two for the loop, and two for the rounds that are left over. */
};

static bool is_at_loop_test(const struct solver *solver, const struct fork *fork)
{
	return fork && fork->is_own_branch && fork->node != NO_INDEX &&
	       solver->function->nodes[fork->node].is_loop_test;
}

/* A loop that makes two rounds at once asks afterwards whether their number was odd. */
static bool asks_for_odd_round(const struct solver *solver, uint32_t test)
{
	const struct node *nodes = solver->function->nodes;
	FOR_EACH(fork, solver->forks) {
		if (!fork->is_own_branch || fork->own_node == NO_INDEX || fork->own_node < test ||
		    fork->own_node > nodes[nodes[test].first_sibling - 1].last_source)
			continue;
		struct condition condition = fork_condition(solver, fork);
		if (condition.relation == RELATION_NO_BITS && condition.constant == 1 &&
		    nodes[fork->own_node].question.mask != 1)
			return true;
	}
	return false;
}

static bool has_unrolled_jumps(const struct solver *solver, uint32_t test)
{
	if (test == NO_INDEX || solver->function->nodes[test].is_opaque ||
	    solver->proc->evidence.marks_statements || solver->proc->evidence.is_unoptimised)
		return false;
	uint32_t jumps = solver->facts[test].branch_count;
	return jumps >= UNROLLED_JUMPS ||
	       (jumps == UNROLLED_JUMPS - 1 && asks_for_odd_round(solver, test));
}

/* The test of the loop whose every round passes the node, or NO_INDEX. */
static uint32_t loop_test_above(const struct source_function *function, uint32_t index)
{
	const struct node *nodes = function->nodes;
	while (index > HEADING_NODE && nodes[index].kind != NODE_ARM && !nodes[index].is_loop_test)
		index = nodes[index].dominator;
	uint32_t test = nodes[index].dominator;
	return nodes[index].kind == NODE_ARM && nodes[test].is_loop_test && index == test + 1
		       ? test
		       : NO_INDEX;
}

bool solver_may_repeat(const struct solver *solver, uint32_t slice, const struct visit *visit)
{
	uint32_t node = visit->node;
	const struct slice_state *state = &solver->states[slice];
	const struct fork *end = fork_or_null(solver, state->to);
	if (solver->copy->slices[slice].may_repeat || visit->may_repeat)
		return true;
	return solver->function->nodes[node].loop_depth &&
	       (state->is_unrolled ||
		(is_at_loop_test(solver, end) && has_unrolled_jumps(solver, end->node)) ||
		has_unrolled_jumps(solver, loop_test_above(solver->function, node)));
}

/* Whether the code calls something at a node whose own text does not. */
static bool makes_unnamed_call(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	return solver->facts[index].has_called && !node->call_count && !node->is_opaque &&
	       node->loop_depth;
}

/* An operator's call looks like one of memset, but a loop of those ends by a jump. */
bool solver_calls_for_loop(const struct solver *solver)
{
	if (solver->proc->evidence.is_unoptimised)
		return false;
	bool has_called = false;
	for (size_t i = 1; i + 1 < arrlenu(solver->visits); i++) {
		uint32_t index = solver->visits[i].node;
		const struct node *node = &solver->function->nodes[index];
		if (has_called && node->is_loop_test && node->kind == NODE_TEST &&
		    solver->visits[i + 1].node == node_successor(solver->function, index, 1))
			return true;
		has_called |= makes_unnamed_call(solver, index);
	}
	return false;
}

/* Whether the visit is of an arm that leaves a loop after a round, and no jump could go round. */
static bool ends_without_jump(const struct solver *solver, size_t at)
{
	const struct visit *visits = solver->visits;
	uint32_t test = visits[at - 1].node;
	const struct node *node = &solver->function->nodes[test];
	return node->kind == NODE_TEST && node->is_loop_test && !node->outcome &&
	       solver->facts[test].branch_count <= 1 && visits[at].node == test + 2 &&
	       !visits[at].doubt && edge_goes_back(visits[at - 3].node, visits[at - 2].node);
}

/* Several rounds in a row are those of a loop that was unrolled in full. */
static void mark_only_round(struct solver *solver, size_t exit)
{
	uint32_t test = solver->visits[exit - 1].node;
	size_t first = exit - 1, rounds = 0;
	while (first > 0 && solver->visits[first - 1].node >= test - 1 &&
	       solver->visits[first - 1].node <= solver->function->nodes[test - 1].last_source)
		rounds += solver->visits[--first].node == test + 1;
	const struct node *start = &solver->function->nodes[solver->visits[0].node];
	if (rounds > 1 || (!rounds && start->is_in_loop_head))
		return;
	while (first < exit)
		solver->visits[first++].may_repeat = true;
}

void solver_find_collapsed(struct solver *solver, uint32_t slice)
{
	const struct fork *from = fork_or_null(solver, solver->states[slice].from);
	if (solver->proc->evidence.is_unoptimised)
		return;
	if (solver_may_hide_loop(solver, from) && !solver->function->nodes[from->node].outcome)
		solver_count(solver, from->node, &solver->copy->slices[slice], DOUBT_UNROLLED);
	for (size_t at = 3; at < arrlenu(solver->visits); at++)
		if (ends_without_jump(solver, at))
			mark_only_round(solver, at);
}

/*
 * The last visit before `end` of one of the loop's tests, if nothing is called after it; or `end`.
 */
static size_t start_of_round(const struct solver *solver, const struct node *test, size_t end)
{
	for (size_t at = end; at-- > 0;) {
		const struct node *node = &solver->function->nodes[solver->visits[at].node];
		if (node->kind == NODE_TEST && node->first_sibling == test->first_sibling)
			return at;
		if (node->call_count)
			break;
	}
	return end;
}

/* A round of a `while` that only changes variables, as `p++` does, nearly always is. */
static bool is_worked_out_ahead(const struct solver *solver, size_t start, size_t end)
{
	for (size_t at = start + 1; at < end; at++) {
		const struct node *node = &solver->function->nodes[solver->visits[at].node];
		const struct node_facts *facts = &solver->facts[solver->visits[at].node];
		if (node->has_address || node->is_opaque || node_decides(node) ||
		    facts->call_count || facts->first_tied != NO_INDEX ||
		    (node->is_in_loop_head && node->kind == NODE_STATEMENT))
			return false;
	}
	return solver->visits[start].node == solver->visits[end].node;
}

/*
 * clang may work out a small body ahead of its loop's test, and keep the result only if that holds.
 * So a round that calls nothing is believed only after a jump.
 */
void solver_doubt_first_round(struct solver *solver, const struct slice_state *state)
{
	const struct evidence *evidence = &solver->proc->evidence;
	const struct fork *fork = fork_or_null(solver, state->to);
	if (evidence->is_unoptimised || evidence->marks_statements ||
	    !is_at_loop_test(solver, fork) || !arrlenu(solver->visits))
		return;
	const struct node *test = &solver->function->nodes[fork->node];
	size_t end = arrlenu(solver->visits) - 1;
	while (end > 0 && solver->visits[end - 1].node >= test->first_sibling &&
	       solver->visits[end - 1].node < solver->visits[end].node)
		end--;
	size_t start = start_of_round(solver, test, end);
	if (!start || start == end)
		return;
	for (size_t at = start + 1; at < end; at++)
		solver->visits[at].is_weak = true;
	if (!is_worked_out_ahead(solver, start, end))
		return;
	for (size_t at = start + 1; at < end; at++)
		solver_suspect(solver, solver->visits[at].node, state - solver->states);
	arrdeln(solver->visits, start, end - start);
}

/* A statement's own mark or a call does not come out of order, as instructions do. */
static bool is_firm(const struct solver *solver, const struct anchor *anchor)
{
	uint32_t landmark = solver->traces->steps[anchor->step].landmark;
	return anchor->has_call || (solver->copies->presences[landmark] == HAS_MARK &&
				    copy_of_landmark(solver->copies, landmark) == solver->index &&
				    !solver->function->nodes[anchor->node].is_in_loop_head);
}

static bool repeats_firm_anchor(struct solver *solver, const struct slice_state *state)
{
	solver->stamp++;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		struct node_facts *facts = &solver->facts[solver->anchors[i].node];
		if (!is_firm(solver, &solver->anchors[i]))
			continue;
		if (facts->slice == solver->stamp)
			return true;
		facts->slice = solver->stamp;
	}
	return false;
}

/* The next visit of the same statement in a loop's body, or 0. */
static size_t next_round(const struct solver *solver, size_t first)
{
	const struct visit *visit = &solver->visits[first];
	const struct node *node = &solver->function->nodes[visit->node];
	if (visit->doubt || visit->is_resumed || !node->loop_depth || node->is_in_loop_head ||
	    node->kind == NODE_WAYPOINT || node->kind == NODE_ARM)
		return 0;
	for (size_t at = first + 1; at < arrlenu(solver->visits); at++)
		if (solver->visits[at].node == visit->node && !solver->visits[at].doubt)
			return at;
	return 0;
}

/* Whether the visits have a statement with a landmark that the later ones do not come to. */
static bool has_own_statement(struct solver *solver, size_t first, size_t end)
{
	solver->stamp++;
	for (size_t at = end; at < arrlenu(solver->visits); at++)
		solver->facts[solver->visits[at].node].slice = solver->stamp;
	for (size_t at = first; at < end; at++) {
		const struct visit *visit = &solver->visits[at];
		if (visit->is_anchored && solver->facts[visit->node].presence >= HAS_MARK &&
		    !solver->function->nodes[visit->node].is_in_loop_head &&
		    solver->facts[visit->node].slice != solver->stamp)
			return true;
	}
	return false;
}

void solver_drop_idle_rounds(struct solver *solver, uint32_t slice)
{
	if (solver->proc->evidence.is_unoptimised ||
	    repeats_firm_anchor(solver, &solver->states[slice]))
		return;
	for (size_t first = 0; first < arrlenu(solver->visits); first++) {
		for (size_t again; (again = next_round(solver, first)) &&
				   !has_own_statement(solver, first, again);) {
			for (size_t at = first; at < again; at++)
				solver_suspect(solver, solver->visits[at].node, slice);
			solver->visits[again].step = solver->visits[first].step;
			solver->visits[again].is_anchored |= solver->visits[first].is_anchored;
			arrdeln(solver->visits, first, again - first);
		}
	}
}

/* The operands of a loop's test may be asked in another order, which looks like a round. */
void solver_doubt_swapped_operands(struct solver *solver, const struct slice_state *state)
{
	const struct fork *from = fork_or_null(solver, state->from),
			  *to = fork_or_null(solver, state->to);
	if (!is_at_loop_test(solver, from) || !is_at_loop_test(solver, to) ||
	    to->node >= from->node || (from->node == from->own_node && to->node == to->own_node))
		return;
	const struct node *test = &solver->function->nodes[from->node];
	if (to->node < test->first_sibling)
		return;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		if (solver->anchors[i].node > test->last_sibling)
			return;
	FOR_EACH(visit, solver->visits)
		visit->is_weak = visit->is_astray = true;
	for (uint32_t i = 0; i < test->edge_count; i++)
		solver_suspect(solver, node_successor(solver->function, from->node, i),
			       state - solver->states);
}

static void suspect_body(struct solver *solver, uint32_t test)
{
	const struct node *nodes = solver->function->nodes;
	for (uint32_t i = solver->current->first_anchor; i < solver->current->end_anchor; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		if (anchor->node > test && anchor->node <= nodes[test].last_source &&
		    nodes[anchor->node].loop_depth > nodes[test].loop_depth &&
		    !solver->traces->steps[anchor->step].is_border)
			arrput(solver->dropped, anchor->node);
	}
}

bool solver_may_hide_loop(const struct solver *solver, const struct fork *fork)
{
	return is_at_loop_test(solver, fork) && fork->first_out != NO_INDEX &&
	       solver->states[fork->first_out].is_torn;
}

static void suspect_collapsed(struct solver *solver)
{
	const struct fork *from = fork_or_null(solver, solver->current->from);
	if (solver_may_hide_loop(solver, from))
		solver_walk(solver, (struct walk){ from->node, NO_INDEX, WITNESS_LANDMARK },
			    &solver->dropped);
}

/* A loop that has code and no jump was unrolled, however little that code weighs. */
void solver_suspect_unrolled(struct solver *solver)
{
	suspect_collapsed(solver);
	solver->stamp++;
	FOR_EACH(visit, solver->proc->evidence.is_unoptimised ? NULL : solver->visits) {
		const struct node *node = &solver->function->nodes[visit->node];
		struct node_facts *facts = &solver->facts[visit->node];
		if (node->kind != NODE_TEST || !node->is_loop_test || facts->branch_count ||
		    facts->has_fork || visit->doubt || facts->slice == solver->stamp)
			continue;
		facts->slice = solver->stamp;
		suspect_body(solver, visit->node);
	}
}
