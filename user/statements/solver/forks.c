/*
 * A branch is first taken to be where its landmark says. That is wrong for a branch that the
 * compiler made up, hoisted or shared between statements, and the slices around it then fit badly.
 * Such a fork moves to whichever nearby node fits them best.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	WRONG_ARM_COST = 20,  /* Of a way that the condition of its jump says is the other. */
	SECOND_JUMP_COST = 2, /* Of a test of integers that takes several. */
	SAME_ARM_COST = 50,   /* Of a test's jump whose two ways are not its true and its false. */
	MOVE_COST = 6,	      /* Of a fork that is not where its landmark says. */
	IDLING_COST = 20,     /* Of a loop of the code that is none in the source. */
	MOST_UNRUN_COST = 10,
	BAD_FIT = 3,
	FIRST_LIMIT = 10,
	CALL_WORTH = 5, /* More than instructions alone come to. */
	MOST_CANDIDATES = 8,
	ROUNDS = 2,
	SLICE_GROWTH = 4,
};

/* Of a fork at a node, by enum likeness. */
static const uint8_t unlikeness_costs[] = { 3, 2, 1, 1, 0, 0 };

static unsigned align_from(struct solver *solver, uint32_t slice, uint32_t start)
{
	return solver_align(solver, slice, start, solver_end_of(solver, slice), false).cost;
}

/* Of a slice from a test to the same: it comes back to its jump, or enters its loop's code. */
static bool goes_round(const struct solver *solver, uint32_t index, const struct fork *fork)
{
	const struct node *test = &solver->function->nodes[fork->node];
	const struct slice *slice = &solver->copy->slices[index];
	bool enters = !test->is_opaque && slice->end_step > slice->first_step &&
		      solver->traces->steps[slice->end_step - 1].is_in_loop;
	bool comes_back = fork_or_null(solver, solver->states[index].to) == fork;
	return test->is_loop_test ? enters || comes_back
				  : comes_back && (test->loop_depth || solver->finder.recursive) &&
					    !test->is_opaque;
}

/* A test may take several jumps, as one of floating-point numbers does. */
static unsigned cost_of_staying(struct solver *solver, uint32_t slice, const struct fork *fork)
{
	const struct slice_state *state = &solver->states[slice];
	if (solver_end_of(solver, slice) != fork->node || goes_round(solver, slice, fork))
		return LOST_COST * 2;
	unsigned cost = 1;
	const struct node *test = &solver->function->nodes[fork->node];
	bool has_parts = test->is_opaque;
	if (!has_parts && !test->call_count && !solver->proc->evidence.is_unoptimised &&
	    fork_condition(solver, fork).relation < RELATION_SEVERAL)
		cost += SECOND_JUMP_COST;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		/* What a plain test calls comes before its first jump. */
		if (anchor->node != fork->node || (!has_parts && anchor->worth >= CALL_WORTH))
			cost += anchor->worth;
	}
	return cost;
}

/* A chain of `else if` may become a switch or a table, with its jumps placed at the first test. */
static unsigned same_arm_cost(const struct solver *solver, const struct fork *fork, int arm)
{
	const struct source_function *function = solver->function;
	uint32_t taken = node_successor(function, fork->node, arm);
	uint32_t next =
		function->nodes[taken].edge_count ? node_successor(function, taken, 0) : taken;
	bool may_be_nexts = arm == 1 && next > function->nodes[fork->node].last_sibling &&
			    function->nodes[next].kind == NODE_TEST &&
			    !solver->facts[next].branch_count && !function->nodes[next].call_count;
	if (solver->proc->evidence.is_unoptimised)
		return LOST_COST;
	return may_be_nexts ? 0 : SAME_ARM_COST;
}

/* What a way out of a test's jump may be, after its two arms. */
enum {
	STAYS = 2,
	CHOICES
};

/* Gives a slice its arm if only that fits, and returns its choice. */
static int settle_arm(struct solver *solver, uint32_t slice, uint32_t test,
		      const bool fits[CHOICES])
{
	solver->states[slice].is_torn = fits[0] && fits[1];
	if (fits[0] == fits[1] || fits[STAYS])
		return STAYS;
	solver->states[slice].arm = node_successor(solver->function, test, fits[1]);
	return fits[1];
}

/* A way that never ran does not outweigh what the jump asks, however badly it fits. */
static unsigned cost_of_arm(struct solver *solver, uint32_t index, const struct fork *fork,
			    struct answer answer, int arm)
{
	const struct slice *slice = &solver->copy->slices[index];
	unsigned cost =
		align_from(solver, index, node_successor(solver->function, fork->node, arm));
	if (answer.likeness < ASKS_LIKELY)
		return cost;
	if ((answer.is_true_if_taken == slice->is_taken) != (arm == 0))
		return cost + WRONG_ARM_COST;
	return answer.likeness == ASKS_THE_SAME && !slice_may_have_run(solver, slice)
		       ? MIN(cost, MOST_UNRUN_COST)
		       : cost;
}

/* Of each way to give two slices their arms. */
struct pairs {
	unsigned costs[2][CHOICES];
	unsigned totals[CHOICES * CHOICES];
	unsigned best;
};

static struct pairs try_pairs(struct solver *solver, const struct fork *fork,
			      const uint32_t slices[2], unsigned limit)
{
	struct pairs pairs = { .best = UINT32_MAX };
	struct answer answer = solver_fork_answer(solver, fork);
	solver->limit = limit;
	for (int i = 0; i < 2; i++) {
		for (int arm = 0; arm < 2; arm++)
			pairs.costs[i][arm] = cost_of_arm(solver, slices[i], fork, answer, arm);
		pairs.costs[i][STAYS] = cost_of_staying(solver, slices[i], fork);
	}
	solver->limit = NO_LIMIT;
	for (int pair = 0; pair < CHOICES * CHOICES; pair++) {
		int first = pair / CHOICES, second = pair % CHOICES;
		pairs.totals[pair] =
			pairs.costs[0][first] + pairs.costs[1][second] +
			(first == second && first != STAYS ? same_arm_cost(solver, fork, first)
							   : 0);
		pairs.best = MIN(pairs.best, pairs.totals[pair]);
	}
	return pairs;
}

/* Mostly one pair fits well, and it then does not matter how badly the others do. */
static unsigned choose_arms(struct solver *solver, const struct fork *fork,
			    const uint32_t slices[2])
{
	struct pairs pairs = try_pairs(solver, fork, slices, FIRST_LIMIT);
	if (pairs.best + DOUBTFUL_WORTH >= FIRST_LIMIT)
		pairs = try_pairs(solver, fork, slices, NO_LIMIT);
	bool fits[2][CHOICES] = { 0 };
	for (int pair = 0; pair < CHOICES * CHOICES; pair++) {
		int picks[] = { pair / CHOICES, pair % CHOICES };
		/* A doubtful anchor does not tell true from false. */
		bool is_close = pairs.totals[pair] <= pairs.best + DOUBTFUL_WORTH &&
				!solver->proc->evidence.is_unoptimised;
		for (int i = 0; i < 2; i++)
			fits[i][picks[i]] |=
				pairs.totals[pair] == pairs.best || (is_close && picks[i] != STAYS);
	}
	for (int i = 0; i < 2; i++) {
		int choice = settle_arm(solver, slices[i], fork->node, fits[i]);
		solver->states[slices[i]].cost = MIN(pairs.costs[i][choice], pairs.best);
	}
	return pairs.best;
}

/* A branch that two statements share belongs to the one that ran. */
static unsigned weigh(const struct solver *solver, uint32_t slice)
{
	unsigned cost = solver->states[slice].cost;
	return slice_may_have_run(solver, &solver->copy->slices[slice])
		       ? cost
		       : MIN(cost, MOST_UNRUN_COST);
}

/* Returns how badly the slices that leave the fork fit. */
static unsigned fit_outgoing(struct solver *solver, const struct fork *fork)
{
	bool is_at_test = fork->is_own_branch && fork->node != NO_INDEX &&
			  solver->function->nodes[fork->node].kind == NODE_TEST;
	uint32_t slices[] = { fork->first_out, only_other_way(solver, fork) };
	FOR_EACH_OUT(i, solver, fork) {
		solver->states[i].arm =
			fork->node == fork->run ? solver_sure_arm(solver, i) : NO_INDEX;
		solver->states[i].is_torn = false;
		solver->states[i].is_dispatched = is_at_test && slices[1] == NO_INDEX;
	}
	if (is_at_test && slices[1] != NO_INDEX && !solver->facts[fork->node].is_pooled)
		return choose_arms(solver, fork, slices);
	unsigned cost = 0;
	FOR_EACH_OUT(i, solver, fork) {
		solver->states[i].cost = align_from(solver, i, solver_start_of(solver, i));
		cost += fork->own_node == NO_INDEX ? weigh(solver, i) : solver->states[i].cost;
	}
	return cost;
}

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
	unsigned cost = align_from(solver, slice, solver_start_of(solver, slice));
	solver->states[slice].cost = cost + (ends_unseen(solver, slice) ? POOR_FIT : 0);
	return weigh(solver, slice);
}

/* Of a loop's jump that leads back to itself, at a node where the source does not go round. */
static unsigned idling_cost(const struct solver *solver, const struct fork *fork)
{
	const struct node *nodes = solver->function->nodes;
	if (!fork->is_own_branch || fork->own_node == NO_INDEX || fork->node == NO_INDEX ||
	    !(nodes[fork->own_node].loop_depth || solver->finder.recursive) ||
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
	unsigned cost = fit_outgoing(solver, fork) + idling_cost(solver, fork);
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
			solver->states[i].cost = align_from(solver, i, solver_start_of(solver, i));
	FOR_EACH(fork, solver->forks) {
		if (fork->node == NO_INDEX && fork->first_out != NO_INDEX &&
		    !must_wait(solver, fork))
			place_fork(solver, fork);
		if (fork->node != NO_INDEX &&
		    solver->function->nodes[fork->node].kind == NODE_SWITCH)
			solver_read_table(solver, fork);
		if (fork->node != NO_INDEX)
			fit_outgoing(solver, fork);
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
