/*
 * Chooses which anchors of a slice to believe: those that leave the least unexplained, counting
 * both the anchors that are left out and the statements that would have run without a landmark.
 */
#include "statements/solver/solver.h"

#include <string.h>
#include <sys/param.h>

enum {
	FARTHEST_LOOK_BACK = 48,
};

/* One node for one anchor, and the best way to come to it. The first is the slice's start. */
struct reading {
	uint32_t node;
	uint32_t anchor;
	unsigned worth_before; /* Of the anchors before its own. */
	unsigned worth_after;  /* With its own. */
	unsigned cost;
	uint32_t previous;
};

uint32_t solver_start_of(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	switch (solver->copy->slices[slice].start) {
	case AT_JUNCTION:
		return state->arm != NO_INDEX ? state->arm : solver->forks[state->from].node;
	case AT_CALLER:
		return START_NODE;
	case AT_UNWINDER:
		return UNWINDING_NODE;
	case AT_RESUMPTION:
		return SUSPENDED_NODE;
	case AT_LABEL_JUMP:
		return solver->function->nodes[COMPUTED_GOTO_NODE].edge_count ? COMPUTED_GOTO_NODE
									      : NO_INDEX;
	default:
		return NO_INDEX;
	}
}

uint32_t solver_end_of(const struct solver *solver, uint32_t slice)
{
	switch (solver->copy->slices[slice].end) {
	case AT_JUNCTION:
		return solver->forks[solver->states[slice].to].node;
	case AT_CALLER:
		return EXIT_NODE;
	case AT_LABEL_JUMP:
		return solver->function->nodes[COMPUTED_GOTO_NODE].is_reachable ? COMPUTED_GOTO_NODE
										: NO_INDEX;
	default:
		return NO_INDEX;
	}
}

/* A slice is aligned many times over as its forks move, mostly by the same legs. */
static unsigned leg_cost(struct solver *solver, uint32_t from, uint32_t to, unsigned limit)
{
	const struct slice_state *state = solver->current;
	if (solver->banned != NO_INDEX || from == to)
		return paths_cost(&solver->finder, from, to, limit);
	uint32_t fork_node = state->from == NO_INDEX ? NO_INDEX : solver->forks[state->from].node;
	struct leg wanted = {
		solver->legs_stamp, state - solver->states, fork_node, from, to, 0, 0
	};
	struct leg *leg = &solver->legs[(wanted.slice * 97 + from * 31 + to) % KEPT_LEGS];
	if (memcmp(leg, &wanted, offsetof(struct leg, cost)) != 0)
		*leg = wanted;
	limit = MIN(limit, LOST_COST);
	if (leg->cost == leg->limit && leg->limit < limit) {
		leg->cost = paths_cost(&solver->finder, from, to, limit);
		leg->limit = limit;
	}
	return MIN(leg->cost, limit);
}

static void try_after(struct solver *solver, struct reading *reading, uint32_t index)
{
	const struct reading *before = &solver->readings[index];
	if (index && before->node == solver->banned)
		return;
	unsigned cost = before->cost + reading->worth_before - before->worth_after;
	if (before->node != solver->readings[0].node && before->node != reading->node &&
	    reading->node != NO_INDEX)
		cost += solver->facts[before->node].leaving_cost;
	/* Each computed goto leads to some label. */
	if (!index && before->node == COMPUTED_GOTO_NODE && reading->node == COMPUTED_GOTO_NODE)
		cost += POOR_FIT;
	if (cost >= reading->cost || (before->anchor == reading->anchor && index))
		return;
	if (before->node != NO_INDEX && reading->node != NO_INDEX)
		cost += leg_cost(solver, before->node, reading->node, reading->cost - cost);
	if (cost < reading->cost) {
		reading->cost = cost;
		reading->previous = index;
	}
}

static bool goes_back(const struct reading *from, const struct reading *to)
{
	return from->node != NO_INDEX && to->node < from->node && to->node != EXIT_NODE;
}

static void try_after_each(struct solver *solver, struct reading *reading, bool may_go_back)
{
	const struct reading *readings = solver->readings;
	uint32_t count = arrlenu(readings);
	for (uint32_t i = count; i-- > 1 && count - i <= FARTHEST_LOOK_BACK;) {
		if (reading->worth_before >= readings[i].worth_after &&
		    reading->worth_before - readings[i].worth_after >= reading->cost)
			break;
		if (may_go_back || !goes_back(&readings[i], reading))
			try_after(solver, reading, i);
	}
	if (may_go_back || !goes_back(readings, reading))
		try_after(solver, reading, 0);
}

/* A search for a way back may spread over a whole loop, so the ways forward set its limit. */
static void add_reading(struct solver *solver, struct reading reading)
{
	reading.cost = solver->limit - 1;
	if (goes_back(&arrlast(solver->readings), &reading))
		try_after_each(solver, &reading, false);
	reading.cost++;
	try_after_each(solver, &reading, true);
	arrput(solver->readings, reading);
}

static void add_visit(struct solver *solver, uint32_t node, uint32_t step, enum doubt doubt)
{
	const struct visit *last = arrlenu(solver->visits) ? &arrlast(solver->visits) : NULL;
	bool is_resumed = last && (last->node == UNWINDING_NODE || last->node == SUSPENDED_NODE) &&
			  node > HEADING_NODE && !solver->function->nodes[node].is_catch;
	/* Landmarks that come again where no way leads back are those of the same visit. */
	for (size_t i = 0; solver->is_lost && i < arrlenu(solver->visits); i++)
		is_resumed |= solver->visits[i].node == node && !solver->visits[i].doubt;
	arrput(solver->visits, ((struct visit){ node, step, doubt, .is_resumed = is_resumed }));
}

static unsigned cost_in_lost_loop(const void *state, uint32_t node)
{
	const struct solver *solver = state;
	const struct node_facts *facts = &solver->facts[node];
	unsigned cost = solver_passing_cost(solver, node);
	bool is_lost_too = solver->function->nodes[node].is_loop_test && !facts->presence;
	return is_lost_too && cost == facts->leaving_cost ? 0 : cost;
}

/* A loop that has no jump left may have gone round any number of times, as may those within it. */
static void doubt_loops(struct solver *solver, uint32_t from, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint32_t index = i ? solver->passed[i - 1].node : from;
		const struct node *node = &solver->function->nodes[index];
		bool has_body_next =
			solver->passed[i].node == index + 1 && solver->passed[i].is_certain;
		if (node->is_loop_test && !solver->facts[index].branch_count &&
		    (node->kind != NODE_TEST || !has_body_next) && node->edge_count > 1) {
			uint32_t stamp = solver->stamp;
			solver->stamp = UINT32_MAX;
			solver->finder.cost = cost_in_lost_loop;
			paths_flood(&solver->finder, index,
				    node_successor(solver->function, index, node->edge_count - 1),
				    &solver->passed);
			solver->finder.cost = solver_passing_cost;
			solver->stamp = stamp;
			arrput(solver->passed, ((struct passage){ index, false }));
		}
	}
}

/* `step` is just after the anchor at `from`, and `last_step` is that of the anchor at `to`. */
static void visit_between(struct solver *solver, uint32_t from, uint32_t to, uint32_t step,
			  uint32_t last_step)
{
	if (from == to || to == NO_INDEX)
		return;
	for (uint32_t at = from == NO_INDEX ? solver_start_of_part(solver, to) : to; at < to; at++)
		add_visit(solver, at, step, DOUBT_NONE);
	arrclear(solver->passed);
	if (from == NO_INDEX || !paths_between(&solver->finder, from, to, &solver->passed)) {
		solver->is_lost |= from != NO_INDEX;
		if (from != NO_INDEX)
			paths_flood(&solver->finder, from, to, &solver->passed);
		FOR_EACH(passage, solver->passed)
			add_visit(solver, passage->node, step, DOUBT_TANGLED);
		return add_visit(solver, to, last_step, DOUBT_NONE);
	}
	size_t count = arrlenu(solver->passed);
	doubt_loops(solver, from, count);
	for (size_t i = count; i < arrlenu(solver->passed); i++)
		add_visit(solver, solver->passed[i].node, step, DOUBT_NO_JUMP);
	for (size_t i = 0; i < count; i++)
		add_visit(solver, solver->passed[i].node, i + 1 == count ? last_step : step,
			  solver->passed[i].is_certain ? DOUBT_NONE : DOUBT_NO_JUMP);
}

/* A landmark that ran and was not believed leaves its node in doubt, unless a call says no. */
static void doubt_dropped(struct solver *solver, uint32_t first, uint32_t end)
{
	for (uint32_t i = first; i < end; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		bool lacks_call =
			solver->facts[anchor->node].presence == HAS_CALL && !anchor->has_call;
		if (anchor->worth > DOUBTFUL_WORTH && !lacks_call)
			arrput(solver->dropped, anchor->node);
	}
}

/* A slice that leaves a decision, and of which nothing more is known, took one of its arms. */
static void doubt_arms(struct solver *solver, const struct slice_state *state, uint32_t step)
{
	const struct fork *fork = fork_or_null(solver, state->from);
	if (!fork || !fork->is_own_branch || arrlenu(solver->visits) != 1 ||
	    !node_decides(&solver->function->nodes[fork->node]))
		return;
	for (uint32_t i = 0; i < solver->function->nodes[fork->node].edge_count; i++)
		add_visit(solver, node_successor(solver->function, fork->node, i), step,
			  DOUBT_TANGLED);
}

/* `step` is just after the anchor at the leg's start. Returns the same for its end. */
static uint32_t visit_leg(struct solver *solver, const struct reading *end, uint32_t step)
{
	const struct reading *start = &solver->readings[end->previous];
	const struct anchor *anchor =
		end->anchor == NO_INDEX ? NULL : &solver->anchors[end->anchor];
	struct chosen_leg leg = { start->node,
				  end->node,
				  end->anchor,
				  end->previous ? start->anchor + 1 : solver->current->first_anchor,
				  anchor ? end->anchor : solver->current->end_anchor,
				  arrlenu(solver->visits),
				  end->cost - start->cost };
	visit_between(solver, leg.from, leg.to, step, anchor ? anchor->step : step);
	if (anchor && anchor->worth > DOUBTFUL_WORTH && arrlenu(solver->visits)) {
		arrlast(solver->visits).is_anchored = true;
		arrlast(solver->visits).is_borrowed =
			solver->traces->steps[anchor->step].is_shared &&
			solver->current->has_stray_call && solver->current->from != NO_INDEX;
	}
	if (leg.from != NO_INDEX)
		solver_judge_leg(solver, &leg);
	doubt_dropped(solver, leg.first_dropped, leg.end_dropped);
	return (anchor ? anchor->step : step) + 1;
}

static void find_visits(struct solver *solver, const struct slice *slice,
			const struct slice_state *state)
{
	AUTO(arrfree) uint32_t *chosen = NULL;
	for (uint32_t at = arrlenu(solver->readings) - 1; at; at = solver->readings[at].previous)
		arrput(chosen, at);
	uint32_t node = solver->readings[0].node, step = slice->first_step;
	uint32_t first = state->arm == NO_INDEX ? node : solver->forks[state->from].node;
	arrclear(solver->visits);
	solver->is_lost = false;
	arrclear(solver->dropped);
	if (first != NO_INDEX)
		arrput(solver->visits, ((struct visit){ first, step, .is_resumed = true }));
	if (state->arm != NO_INDEX)
		add_visit(solver, node, step, DOUBT_NONE);
	while (arrlenu(chosen)) {
		step = visit_leg(solver, &solver->readings[arrpop(chosen)], step);
		step = MIN(step, slice->end_step);
	}
	if (arrlast(solver->readings).node == NO_INDEX && first != NO_INDEX)
		doubt_arms(solver, state, step);
}

struct alignment solver_align(struct solver *solver, uint32_t slice, uint32_t start, uint32_t end,
			      bool visits)
{
	const struct slice_state *state = solver->current = &solver->states[slice];
	end = solver_outcome_of(solver, slice, start, end);
	solver->stamp++;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		solver->facts[solver->anchors[i].node].slice = solver->stamp;
	arrclear(solver->readings);
	arrput(solver->readings, ((struct reading){ .node = start, .anchor = NO_INDEX }));
	unsigned worth = 0;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++) {
		const struct anchor *anchor = &solver->anchors[i];
		if (!anchor->worth)
			continue;
		struct reading reading = { anchor->node, i, worth, worth + anchor->worth, 0, 0 };
		add_reading(solver, reading);
		reading.node = anchor->other_node;
		if (reading.node != NO_INDEX)
			add_reading(solver, reading);
		worth += anchor->worth;
	}
	add_reading(solver, (struct reading){ end, NO_INDEX, worth, worth, 0, 0 });
	if (visits)
		find_visits(solver, &solver->copy->slices[slice], state);
	const struct reading *last = &arrlast(solver->readings);
	return (struct alignment){ last->cost, solver->readings[last->previous].node };
}

unsigned solver_cost_from(struct solver *solver, uint32_t slice, uint32_t start)
{
	return solver_align(solver, slice, start, solver_end_of(solver, slice), false).cost;
}
