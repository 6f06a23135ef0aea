/*
 * A branch is first taken to be where its landmark says. That is wrong for a branch that the
 * compiler made up, hoisted or shared between statements, and the slices around it then fit badly.
 * Such a fork moves to whichever nearby node fits them best.
 */
#include "statements/solver/solver.h"

enum {
	MOVE_COST = 6,	  /* Of a fork that is not where its landmark says. */
	IDLING_COST = 20, /* Of a loop of the code that is none in the source. */
	BAD_FIT = 3,
	MOST_CANDIDATES = 8,
	ROUNDS = 2,
	SLICE_GROWTH = 4,
};

/* Of a fork at a node, by enum likeness. */
static const uint8_t unlikeness_costs[] = { 3, 2, 1, 1, 0, 0 };

static bool has_start(const struct solver *solver, uint32_t slice)
{
	return solver->states[slice].from == NO_INDEX || solver_start_of(solver, slice) != NO_INDEX;
}

/* Whether the slice that was just aligned comes to a statement with a call by a guess alone. */
static bool ends_unseen(const struct solver *solver, uint32_t slice)
{
	const struct fork *fork = &solver->forks[solver->states[slice].to];
	return fork->own_node == NO_INDEX && fork->node != NO_INDEX &&
	       fork->node != solver_start_of(solver, slice) &&
	       solver->function->nodes[fork->node].kind == NODE_STATEMENT &&
	       solver->facts[fork->node].presence == HAS_CALL &&
	       solver->facts[fork->node].slice != solver->stamp;
}

static unsigned fit_incoming(struct solver *solver, uint32_t slice)
{
	unsigned cost = solver_cost_from(solver, slice, solver_start_of(solver, slice));
	solver->states[slice].cost = cost + (ends_unseen(solver, slice) ? POOR_FIT : 0);
	return solver_weigh_fit(solver, slice);
}

/* Of a loop's jump that leads back to itself, at a node where the source does not go round. */
static unsigned idling_cost(const struct solver *solver, const struct fork *fork)
{
	const struct node *nodes = solver->function->nodes;
	if (!fork->is_own_branch || fork->own_node == NO_INDEX || fork->node == NO_INDEX ||
	    !solver_may_come_again(solver, fork->own_node) ||
	    !node_decides(&nodes[fork->own_node]) || node_decides(&nodes[fork->node]))
		return 0;
	FOR_EACH_OUT(i, solver, fork)
		if (fork_or_null(solver, solver->states[i].to) == fork)
			return IDLING_COST;
	return 0;
}

/* Whether the block of the fork's jump works out the operand at which that jump is. */
static bool follows_own_operand(const struct solver *solver, const struct fork *fork)
{
	const struct junction *junction = &solver->traces->junctions[fork->junction];
	for (uint32_t at = solver->proc->evidence.blocks[junction->block].first_landmark;
	     at < junction->landmark; at++)
		if (copy_of_landmark(solver->copies, at) == solver->index && solver->spans[at] &&
		    solver->spans[at]->node == fork->own_node &&
		    solver->spans[at]->role == ROLE_OPERAND)
			return true;
	return false;
}

/* A jump may be another operand's. A loop's earlier one is often known, and then has none. */
static bool may_be_siblings(const struct solver *solver, const struct fork *fork)
{
	const struct node *nodes = solver->function->nodes;
	if (nodes[fork->node].first_sibling != nodes[fork->own_node].first_sibling)
		return false;
	if (!fork->is_own_branch)
		return true;
	if (fork->node < fork->own_node && nodes[fork->node].is_loop_test &&
	    follows_own_operand(solver, fork))
		return false;
	return solver_answer(solver, fork_condition(solver, fork), fork->own_node).likeness <
	       ASKS_THE_SAME;
}

static unsigned fit_at(struct solver *solver, struct fork *fork, uint32_t node)
{
	fork->node = node;
	unsigned cost = solver_choose_ways(solver, fork) + idling_cost(solver, fork);
	FOR_EACH_IN(i, solver, fork)
		if (has_start(solver, i) &&
		    solver->states[i].from != (uint32_t)(fork - solver->forks))
			cost += fit_incoming(solver, i);
	bool is_moved = fork->own_node != NO_INDEX && node != fork->own_node;
	cost += unlikeness_costs[solver_fork_answer(solver, fork).likeness];
	return cost + (is_moved && !may_be_siblings(solver, fork) ? MOVE_COST : 0);
}

/* The nearest node that every way from both comes to, or NO_INDEX. */
static uint32_t meeting_of(struct solver *solver, uint32_t a, uint32_t b)
{
	const struct node *nodes = solver->function->nodes;
	uint32_t search = ++solver->stamp;
	for (; a != NO_INDEX; a = nodes[a].post_dominator)
		solver->facts[a].slice = search;
	while (b != NO_INDEX && solver->facts[b].slice != search)
		b = nodes[b].post_dominator;
	return b;
}

struct candidates {
	uint32_t nodes[MOST_CANDIDATES];
	size_t count;
};

static void offer(struct candidates *candidates, uint32_t node)
{
	for (size_t i = 0; i < candidates->count; i++)
		if (candidates->nodes[i] == node)
			return;
	if (node != NO_INDEX && candidates->count < MOST_CANDIDATES)
		candidates->nodes[candidates->count++] = node;
}

/* A branch with no position may be that of the next decision, if that has no other. */
static uint32_t next_decision(const struct solver *solver, uint32_t node)
{
	const struct node *nodes = solver->function->nodes;
	for (unsigned turns = 0; node != NO_INDEX && nodes[node].edge_count == 1 && turns < 2;) {
		uint32_t next = node_successor(solver->function, node, 0);
		turns += edge_goes_back(node, next);
		node = next;
	}
	return node != NO_INDEX && node_decides(&nodes[node]) ? node : NO_INDEX;
}

/* The node of the slice's last good anchor, whether or not that fits; or NO_INDEX. */
static uint32_t last_anchored(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	for (uint32_t at = state->end_anchor; at-- > state->first_anchor;)
		if (solver->anchors[at].worth > DOUBTFUL_WORTH)
			return solver->anchors[at].node;
	return NO_INDEX;
}

static struct candidates list_candidates(struct solver *solver, const struct fork *fork)
{
	struct candidates candidates = { 0 }, arrivals = { 0 };
	uint32_t meeting = NO_INDEX;
	FOR_EACH_IN(i, solver, fork) {
		uint32_t last = has_start(solver, i)
					? solver_align(solver, i, solver_start_of(solver, i),
						       NO_INDEX, false)
						  .last_node
					: NO_INDEX;
		if (last != NO_INDEX)
			meeting = arrivals.count ? meeting_of(solver, meeting, last) : last;
		offer(&arrivals, last);
	}
	offer(&candidates, fork->own_node == NO_INDEX ? NO_INDEX : fork->node);
	offer(&candidates, fork->own_node);
	if (fork->is_own_branch)
		offer(&candidates, next_decision(solver, meeting));
	offer(&candidates, meeting);
	if (fork->is_own_branch && fork->own_node != NO_INDEX &&
	    solver->function->nodes[fork->own_node].is_in_loop_head)
		offer(&candidates, next_decision(solver, fork->own_node));
	const struct node *nodes = solver->function->nodes;
	for (size_t i = 0; i < arrivals.count && i < MOST_CANDIDATES / 2; i++)
		offer(&candidates, arrivals.nodes[i]);
	FOR_EACH_IN(i, solver, fork)
		offer(&candidates,
		      fork->own_node == NO_INDEX ? last_anchored(solver, i) : NO_INDEX);
	if (fork->own_node != NO_INDEX && fork->is_own_branch)
		for (uint32_t i = nodes[fork->own_node].first_sibling;
		     i <= nodes[fork->own_node].last_sibling; i++)
			if (node_decides(&nodes[i]))
				offer(&candidates, i);
	return candidates;
}

/* In unoptimised code, an operand that has jumps of its own needs no other's. */
static bool is_fixed(const struct solver *solver, const struct fork *fork)
{
	if (!solver->proc->evidence.is_unoptimised || !fork->is_own_branch ||
	    fork->own_node == NO_INDEX)
		return false;
	const struct node *nodes = solver->function->nodes, *test = &nodes[fork->own_node];
	for (uint32_t i = test->first_sibling; i <= test->last_sibling; i++)
		if (nodes[i].kind == NODE_TEST && !solver->facts[i].branch_count)
			return false;
	return test->kind == NODE_TEST;
}

static void place_fork(struct solver *solver, struct fork *fork)
{
	if (is_fixed(solver, fork))
		return (void)fit_at(solver, fork, fork->node);
	struct candidates candidates = list_candidates(solver, fork);
	uint32_t best_node = candidates.count ? candidates.nodes[0] : fork->node;
	unsigned best = UINT32_MAX;
	for (size_t i = 0; i < candidates.count; i++)
		if (node_decides(&solver->function->nodes[candidates.nodes[i]]))
			candidates.nodes[i] = pooled_node(solver, candidates.nodes[i]);
	for (size_t i = 0; candidates.count > 1 && i < candidates.count && best; i++) {
		unsigned cost = fit_at(solver, fork, candidates.nodes[i]);
		if (cost < best) {
			best = cost;
			best_node = candidates.nodes[i];
		}
	}
	fit_at(solver, fork, best_node);
}

static bool fits_badly(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_IN(i, solver, fork)
		if (solver->states[i].cost >= BAD_FIT)
			return true;
	FOR_EACH_OUT(i, solver, fork)
		if (solver->states[i].cost >= BAD_FIT)
			return true;
	return false;
}

static struct fork make_fork(const struct solver *solver, uint32_t index)
{
	const struct junction *junction = &solver->traces->junctions[index];
	const struct fork unknown = { index,	NO_INDEX, NO_INDEX,
				      NO_INDEX, NO_INDEX, .first_test = NO_INDEX };
	struct fork fork = unknown;
	if (!junction->is_branch || junction->landmark == NO_INDEX)
		return fork;
	uint32_t child = copies_child_toward(solver->copies, solver->index,
					     copy_of_landmark(solver->copies, junction->landmark));
	fork.is_own_branch = child == solver->index;
	if (child != NO_INDEX)
		fork.own_node = fork.is_own_branch ? solver->jump_nodes[junction->landmark]
						   : solver->copies->all[child].call_node;
	/* The clean-ups that an exception runs are placed at the statements that needed them. */
	if (junction->is_cleanup && solver->copy->is_ordinary &&
	    (fork.own_node == NO_INDEX || !solver->function->nodes[fork.own_node].in_handler))
		return unknown;
	fork.node = fork.own_node;
	return fork;
}

static uint32_t fork_at(struct solver *solver, uint32_t junction)
{
	if (junction == NO_INDEX)
		return NO_INDEX;
	uint32_t *known = &solver->forks_of_junctions[junction];
	if (*known >= arrlenu(solver->forks) || solver->forks[*known].junction != junction) {
		*known = arrlenu(solver->forks);
		arrput(solver->forks, make_fork(solver, junction));
	}
	return *known;
}

/* gcc may give all the jumps of an expression one position. The operand before each tells them
 * apart. */
static void follow_operand(struct solver *solver, const struct slice_state *state)
{
	struct fork *fork = &solver->forks[state->to];
	const struct node *nodes = solver->function->nodes;
	if (!fork->is_own_branch || fork->own_node == NO_INDEX ||
	    solver->facts[fork->own_node].branch_count < 2 ||
	    solver->facts[fork->own_node].is_pooled)
		return;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		uint32_t node = solver->anchors[i].node;
		if (node > fork->node && node <= nodes[fork->own_node].last_sibling &&
		    nodes[node].kind == NODE_TEST && !solver->facts[node].branch_count)
			fork->node = node;
	}
}

void solver_link_slice(struct solver *solver, struct slice_state state)
{
	uint32_t index = arrlenu(solver->states);
	if (state.from != NO_INDEX) {
		state.next_out = solver->forks[state.from].first_out;
		solver->forks[state.from].first_out = index;
	}
	if (state.to != NO_INDEX) {
		state.next_in = solver->forks[state.to].first_in;
		solver->forks[state.to].first_in = index;
	}
	arrput(solver->states, state);
}

static void add_slice(struct solver *solver, const struct slice *slice)
{
	struct slice_state state = { .arm = NO_INDEX, .next_in = NO_INDEX, .next_out = NO_INDEX };
	state.from = fork_at(solver, slice->from);
	state.to = fork_at(solver, slice->to);
	solver_find_anchors(solver, slice, &state);
	if (state.to != NO_INDEX)
		follow_operand(solver, &state);
	if (state.to != NO_INDEX && state.from != NO_INDEX)
		solver_follow_bounds(solver, &state);
	solver_link_slice(solver, state);
}

/* Each split adds slices, so there is a limit to them. */
static void split_forks(struct solver *solver)
{
	size_t most = SLICE_GROWTH * arrlenu(solver->states);
	for (size_t i = 0, count = arrlenu(solver->forks);
	     i < count && arrlenu(solver->states) < most; i++) {
		size_t made = arrlenu(solver->forks);
		solver_split_fork(solver, i);
		for (; made < arrlenu(solver->forks); made++)
			place_fork(solver, &solver->forks[made]);
	}
}

/* Whether flow comes to it, but only from forks that have no place yet. */
static bool must_wait(const struct solver *solver, const struct fork *fork)
{
	bool has_flow = false;
	FOR_EACH_IN(in, solver, fork) {
		if (!slice_may_have_run(solver, &solver->copy->slices[in]))
			continue;
		if (has_start(solver, in))
			return false;
		has_flow = true;
	}
	return has_flow;
}

static void place_waiting_forks(struct solver *solver)
{
	for (int round = 0; round <= ROUNDS; round++)
		FOR_EACH(fork, solver->forks)
			if (fork->node == NO_INDEX && fork->first_out != NO_INDEX &&
			    (round == ROUNDS || !must_wait(solver, fork)))
				place_fork(solver, fork);
}

/* Forks are in the order in which flow first comes to them. */
void solver_place_forks(struct solver *solver)
{
	arrclear(solver->forks);
	arrclear(solver->states);
	arrclear(solver->anchors);
	FOR_EACH(slice, solver->copy->slices)
		add_slice(solver, slice);
	solver_follow_values(solver);
	for (uint32_t i = 0; i < arrlenu(solver->states); i++)
		if (solver->states[i].from == NO_INDEX && solver->states[i].to != NO_INDEX)
			solver->states[i].cost =
				solver_cost_from(solver, i, solver_start_of(solver, i));
	FOR_EACH(fork, solver->forks) {
		if (fork->node == NO_INDEX && fork->first_out != NO_INDEX &&
		    !must_wait(solver, fork))
			place_fork(solver, fork);
		if (fork->node != NO_INDEX &&
		    solver->function->nodes[fork->node].kind == NODE_SWITCH)
			solver_read_table(solver, fork);
		if (fork->node != NO_INDEX)
			solver_choose_ways(solver, fork);
	}
	place_waiting_forks(solver);
	split_forks(solver);
	for (int round = 0; round < ROUNDS; round++)
		FOR_EACH(fork, solver->forks)
			if (fork->first_out != NO_INDEX &&
			    (fits_badly(solver, fork) || (!round && fork->own_node == NO_INDEX)))
				place_fork(solver, fork);
	FOR_EACH(fork, solver->forks)
		if (fork->is_own_branch && fork->node != NO_INDEX)
			solver->facts[fork->node].has_fork = true;
}
