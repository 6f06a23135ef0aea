/*
 * A compiler may work out several tests at once, as for a range, and make one jump for all. That
 * jump has the position of any one of them. So flow into it counts only up to the first test, and
 * each of its two ways counts for what that outcome implies.
 */
#include "statements/solver/solver.h"

static bool is_jumpless_before(const struct solver *solver, uint32_t test, uint32_t end)
{
	const struct node *node = &solver->function->nodes[test];
	const struct node_facts *facts = &solver->facts[test];
	return pooled_node(solver, test) == test && !facts->is_decided && !facts->branch_count &&
	       !facts->has_fork && (!node->is_loop_test || end <= node->last_sibling) &&
	       end > test && (end < node->post_dominator || node->post_dominator < test);
}

/* A macro that may leave its function is a test too. */
static bool is_test(const struct node *node)
{
	return node->kind == NODE_TEST || (node->hidden_test_count && node->edge_count > 1);
}

/* A test can share a jump only if its other arm fits a way out of that. */
static bool may_share(struct solver *solver, const struct fork *fork, size_t visit)
{
	const struct slice_state *state = solver->current;
	uint32_t test = solver->visits[visit].node;
	bool fits = false;
	for (uint32_t i = 0; i < solver->function->nodes[test].edge_count; i++) {
		uint32_t other = node_successor(solver->function, test, i);
		FOR_EACH_OUT(out, solver, fork)
			fits = fits || (other != solver->visits[visit + 1].node &&
					solver_cost_from(solver, out, other) <=
						solver->states[out].cost + DOUBTFUL_WORTH);
	}
	solver->current = state;
	return fits;
}

/* In the current slice, perhaps through a function that is inlined there. */
static bool calls_here(const struct solver *solver, uint32_t node)
{
	for (uint32_t i = solver->current->first_anchor; i < solver->current->end_anchor; i++)
		if (solver->anchors[i].node == node && solver->anchors[i].has_call)
			return true;
	return false;
}

static bool makes_call(const struct solver *solver, uint32_t node)
{
	return solver->facts[node].call_count || calls_here(solver, node);
}

/*
 * The visit of the first test that shares the jump at the slice's end, or 0. One test that has no
 * code either may as well have been known beforehand, and `*is_sure` is then false. So it is for
 * the tests of an earlier statement, beyond the last.
 */
static size_t first_combined(struct solver *solver, const struct fork *fork, bool *is_sure)
{
	const struct node *nodes = solver->function->nodes;
	size_t first = 0, count = 0;
	bool has_code = false, is_plain = true;
	for (size_t i = calls_here(solver, fork->node) ? 0 : arrlenu(solver->visits) - 1;
	     i-- > 1;) {
		uint32_t node = solver->visits[i].node;
		if (count && node < nodes[solver->visits[first].node].first_sibling)
			break;
		if (is_test(&nodes[node])) {
			if (!is_jumpless_before(solver, node, fork->node))
				break;
			has_code |= solver->facts[node].has_code;
			is_plain &= nodes[node].kind == NODE_TEST &&
				    (!count || node >= nodes[fork->node].first_sibling);
			first = i;
			count++;
		}
		if (makes_call(solver, node))
			break;
	}
	has_code |= fork_condition(solver, fork).relation == RELATION_SEVERAL;
	bool seem_combined = is_plain && (has_code || count > 1);
	/* A jump that asks only what its own test does leaves the others to some other code. */
	*is_sure =
		!count || (seem_combined && solver_fork_answer(solver, fork).likeness < ASKS_ALIKE);
	uint32_t test = solver->visits[first].node;
	bool is_suspect = has_code || solver->facts[test].presence == HAS_MARK ||
			  test >= nodes[fork->node].first_sibling;
	return !count || seem_combined || (is_suspect && may_share(solver, fork, first)) ? first
											 : 0;
}

static bool has_two_arms(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_OUT(i, solver, fork)
		if (solver->states[i].arm == NO_INDEX)
			return false;
	return fork->first_out != NO_INDEX;
}

/* gcc compares neighbouring members at once, with a constant that is neither test's. */
static bool may_compare_both(const struct solver *solver, const struct fork *fork, uint32_t end)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t next = fork->node + NODES_OF_TEST;
	return next < end && nodes[fork->node].kind == NODE_TEST && nodes[next].kind == NODE_TEST &&
	       !solver->facts[next].is_decided && !solver->facts[next].has_fork &&
	       !nodes[fork->node].call_count && !nodes[next].call_count &&
	       solver_fork_answer(solver, fork).likeness < ASKS_ALIKE;
}

/* The last of the tests after the fork's own that the slice works out, and that have no jump. */
static uint32_t last_combined(const struct solver *solver, const struct fork *fork)
{
	const struct slice *slice = &solver->copy->slices[solver->current - solver->states];
	const struct node *nodes = solver->function->nodes;
	uint32_t end = fork->node + 1, last = fork->node;
	while (end <= nodes[fork->node].last_sibling && !solver->facts[end].branch_count &&
	       !solver->facts[end].call_count)
		end++;
	if (fork->own_node > last && fork->own_node <= nodes[last].last_sibling &&
	    nodes[fork->own_node].kind == NODE_TEST && !solver->facts[last].branch_count &&
	    !solver->facts[fork->own_node].has_fork)
		last = fork->own_node;
	if (last == fork->node && may_compare_both(solver, fork, end))
		last = fork->node + NODES_OF_TEST;
	for (uint32_t at = slice->first_step;
	     end > fork->node + NODES_OF_TEST && at < slice->end_step; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		const struct span *span = copy_of_landmark(solver->copies, index) == solver->index
						  ? solver->spans[index]
						  : NULL;
		if (span && span->node > last && span->node < end &&
		    nodes[span->node].kind == NODE_TEST)
			last = span->node;
	}
	return last;
}

/* Whether another test may be made after the fork's jump, by a select or by a stray jump. */
static bool may_test_later(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_OUT(out, solver, fork) {
		const struct slice_state *state = &solver->states[out];
		const struct fork *next = fork_or_null(solver, state->to);
		bool leads_to_stray = next && next->is_own_branch &&
				      (next->own_node == NO_INDEX || next->node != next->own_node ||
				       state->arm == NO_INDEX);
		if (state->selects || (leads_to_stray && state->first_anchor == state->end_anchor))
			return true;
	}
	return false;
}

/* The visit of the last decision, if nothing is called from there to the slice's end; or 0. */
static size_t last_decision(const struct solver *solver)
{
	for (size_t at = arrlenu(solver->visits); at-- > 1;) {
		uint32_t node = solver->visits[at].node;
		if (makes_call(solver, node))
			break;
		if (at + 1 < arrlenu(solver->visits) &&
		    node_decides(&solver->function->nodes[node]))
			return at;
	}
	return 0;
}

/* Of an earlier statement. It has loaded its operands, so its outcome was not known. */
static bool follows_postponed_test(const struct solver *solver, const struct fork *fork)
{
	size_t at = last_decision(solver);
	uint32_t test = solver->visits[at].node;
	return at && solver->proc->evidence.marks_statements && solver->facts[test].has_code &&
	       test < solver->function->nodes[fork->node].first_sibling &&
	       is_jumpless_before(solver, test, fork->node);
}

/* The jumpless tests before such a jump were known beforehand. In a loop, they may be hoisted. */
static bool decides_alone(const struct solver *solver, const struct fork *fork)
{
	return solver_fork_answer(solver, fork).likeness >= ASKS_LIKELY &&
	       !solver->function->nodes[fork->node].loop_depth && !may_test_later(solver, fork) &&
	       !follows_postponed_test(solver, fork);
}

static void suspect_arms(struct solver *solver, uint32_t test)
{
	for (uint32_t i = 0; i < solver->function->nodes[test].edge_count; i++)
		solver_suspect(solver, node_successor(solver->function, test, i),
			       solver->current - solver->states);
}

static void enter(struct solver *solver, struct fork *fork)
{
	if (arrlast(solver->visits).node != fork->node || fork->run || decides_alone(solver, fork))
		return;
	bool is_sure;
	size_t first = first_combined(solver, fork, &is_sure) ?: arrlenu(solver->visits) - 1;
	uint32_t last = last_combined(solver, fork);
	const struct visit *test = &solver->visits[first];
	if (test->node == last)
		return;
	is_sure |= first + 1 == arrlenu(solver->visits);
	if (!is_sure)
		suspect_arms(solver, test->node);
	if (is_sure && !fork->is_combined && !test->doubt && has_two_arms(solver, fork) &&
	    solver->states[fork->first_in].next_in == NO_INDEX) {
		fork->first_test = test->node;
		fork->last_arm = node_successor(solver->function, last, 1);
		arrtruncate(solver->visits, first + 1);
	}
	fork->is_combined = true;
	for (size_t i = first + 1; i < arrlenu(solver->visits); i++)
		solver->visits[i].is_weak = true;
}

/* Whether flow has come to code of the node beyond one of that node's own jumps. */
static bool has_run_on(const struct solver *solver, uint32_t node)
{
	FOR_EACH(state, solver->states) {
		if (state->from == NO_INDEX || solver->forks[state->from].node != node ||
		    !total_of(solver, state - solver->states))
			continue;
		for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
			if (solver->anchors[i].node == node &&
			    solver->anchors[i].worth > DOUBTFUL_WORTH)
				return true;
	}
	return false;
}

/*
 * gcc may join a test with the first of a function that is inlined under it. The marks between the
 * two then come before the one jump, whichever way the outer test would have gone.
 */
static void enter_callee(struct solver *solver, const struct fork *fork)
{
	size_t at = last_decision(solver);
	if (!at || arrlast(solver->visits).node != fork->node)
		return;
	uint32_t test = solver->visits[at].node;
	const struct node *node = &solver->function->nodes[test];
	if (node->kind != NODE_TEST || node->call_count ||
	    !is_jumpless_before(solver, test, fork->node) || !may_share(solver, fork, at) ||
	    has_run_on(solver, fork->node))
		return;
	suspect_arms(solver, test);
	while (++at < arrlenu(solver->visits))
		solver->visits[at].is_weak = solver->visits[at].is_astray = true;
}

static bool is_within(const struct fork *fork, uint32_t node)
{
	return node > fork->first_test && node <= fork->last_arm;
}

static unsigned cost_within(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	bool is_free = solver->function->nodes[node].kind == NODE_WAYPOINT ||
		       (is_within(&solver->forks[solver->current->from], node) &&
			!solver->facts[node].call_count);
	return is_free ? 0 : LOST_COST;
}

/* As the outcome of an inner condition does, which that of an outer one may pass by. */
static bool only_leads_on(const struct solver *solver, size_t visit)
{
	uint32_t node = solver->visits[visit].node;
	return solver->function->nodes[node].kind == NODE_WAYPOINT &&
	       visit + 1 < arrlenu(solver->visits) && solver->visits[visit + 1].node > node;
}

static bool is_anchored_from(const struct solver *solver, size_t visit)
{
	while (visit < arrlenu(solver->visits) && !solver->visits[visit].is_anchored)
		visit++;
	return visit < arrlenu(solver->visits);
}

/* Replaces the visits among the tests by all the ways from the first to where they come out. */
static void leave(struct solver *solver, const struct fork *fork)
{
	struct visit visit = solver->visits[1];
	solver->visits[1].is_weak = true;
	size_t out = 1;
	while (out < arrlenu(solver->visits) &&
	       (is_within(fork, solver->visits[out].node) || only_leads_on(solver, out)))
		out++;
	if (out == 1 || out == arrlenu(solver->visits) || solver->visits[out].doubt)
		return;
	visit.is_weak |=
		solver->visits[out].is_weak || (fork->is_joined && !is_anchored_from(solver, out));
	arrclear(solver->passed);
	solver->finder.cost = cost_within;
	bool is_found = paths_between(&solver->finder, fork->first_test, solver->visits[out].node,
				      &solver->passed);
	solver->finder.cost = solver_passing_cost;
	if (!is_found || arrlenu(solver->passed) < 2)
		return;
	arrdeln(solver->visits, 1, out - 1);
	arrinsn(solver->visits, 1, arrlenu(solver->passed) - 1);
	for (size_t i = 0; i + 1 < arrlenu(solver->passed); i++) {
		visit.node = solver->passed[i].node;
		visit.doubt = solver->passed[i].is_certain ? DOUBT_NONE : DOUBT_NO_JUMP;
		solver->visits[1 + i] = visit;
	}
}

/* Flow counts only up to the first of its tests. */
static void enter_joined(struct solver *solver, const struct fork *from, const struct fork *fork)
{
	size_t end = arrlenu(solver->visits);
	while (end > 1 && is_within(fork, solver->visits[end - 1].node))
		end--;
	if (from && from->is_joined && from->first_test == fork->first_test && from < fork)
		end = 1;
	arrtruncate(solver->visits, end);
}

void solver_share_jumps(struct solver *solver, const struct slice_state *state)
{
	struct fork *from = fork_or_null(solver, state->from),
		    *to = fork_or_null(solver, state->to);
	const struct node *end = to && to->is_own_branch && to->node != NO_INDEX
					 ? &solver->function->nodes[to->node]
					 : NULL;
	if (end && (end->kind == NODE_TEST || end->hidden_test_count) && arrlenu(solver->visits))
		enter(solver, to);
	else if (to && !to->is_own_branch && to->own_node != NO_INDEX && arrlenu(solver->visits) &&
		 solver->proc->evidence.marks_statements)
		enter_callee(solver, to);
	if (to && to->is_joined)
		enter_joined(solver, from, to);
	if (from && (from->is_joined ? arrlenu(solver->visits) > 1
				     : from->is_combined && state->arm != NO_INDEX))
		leave(solver, from);
	else if (from && to && from->node == to->node)
		to->is_combined |= from->is_combined;
}

/*
 * A compiler may work out `a && b` as a value, and then jump on that. The jump is taken to be the
 * last operand's. Flow that an earlier operand has settled comes to it too, and passes by that
 * operand; so it is taken off the arm by which it leaves.
 */

/* Unoptimised code makes the operand's own jump first. */
static bool may_be_on_outcome(const struct solver *solver, const struct fork *fork)
{
	if (!fork->is_own_branch || !solver->proc->evidence.is_unoptimised ||
	    fork->own_node == NO_INDEX)
		return fork->is_own_branch;
	uint32_t jump = fork_landmark(solver, fork);
	return solver->jump_numbers[jump] + 1 == solver->facts[fork->own_node].branch_count;
}

uint32_t solver_outcome_of(const struct solver *solver, uint32_t slice, uint32_t start,
			   uint32_t end)
{
	const struct node *nodes = solver->function->nodes;
	const struct slice_state *state = &solver->states[slice];
	if (start == NO_INDEX || end == NO_INDEX || state->to == NO_INDEX || !nodes[end].outcome ||
	    nodes[start].kind != NODE_ARM || start >= end || start < nodes[end].first_sibling ||
	    !may_be_on_outcome(solver, &solver->forks[state->to]))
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
