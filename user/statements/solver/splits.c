/*
 * Several statements may share one branch: gcc merges the tails of checks that end alike, and all
 * ways out of a block meet at its destructors and part again. No one node fits such a fork. Where
 * the counts tell which way out each way in has taken, each gets a fork of its own.
 */
#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	LONGEST_DISPATCH = 4 /* In branches. */
};

/* Two slices that ran, and that the same flow passed. */
struct pairing {
	uint32_t in;
	uint32_t out;
};

static bool has_run(const struct solver *solver, uint32_t slice)
{
	return slice_may_have_run(solver, &solver->copy->slices[slice]);
}

/* Of the slice, if it starts at the node. It may lead to more branches that are no statement's. */
static unsigned cost_from(struct solver *solver, uint32_t slice, uint32_t node, unsigned depth)
{
	const struct slice_state *state = &solver->states[slice];
	if (state->to == NO_INDEX || solver->forks[state->to].own_node != NO_INDEX ||
	    state->first_anchor < state->end_anchor || depth == LONGEST_DISPATCH ||
	    only_other_way(solver, &solver->forks[state->to]) == NO_INDEX)
		return solver_align(solver, slice, node, solver_end_of(solver, slice), false).cost;
	unsigned best = UINT32_MAX;
	FOR_EACH_OUT(next, solver, &solver->forks[state->to]) {
		unsigned cost = has_run(solver, next) ? cost_from(solver, next, node, depth + 1)
						      : UINT32_MAX;
		best = MIN(best, cost);
	}
	return best;
}

static uint32_t best_way_out(struct solver *solver, uint32_t in, const uint32_t *outs)
{
	if (arrlenu(outs) == 1)
		return outs[0];
	uint32_t last =
		solver_align(solver, in, solver_start_of(solver, in), NO_INDEX, false).last_node;
	uint32_t way = outs[0];
	unsigned best = UINT32_MAX;
	FOR_EACH(out, outs) {
		bool has_room = total_of(solver, *out) >= total_of(solver, in);
		unsigned cost = has_room ? cost_from(solver, *out, last, 0) : UINT32_MAX;
		if (cost < best) {
			best = cost;
			way = *out;
		}
	}
	return way;
}

static bool is_balanced(const struct solver *solver, const struct pairing *pairings,
			const uint32_t *outs)
{
	FOR_EACH(out, outs) {
		uint64_t sum = 0;
		FOR_EACH(pairing, pairings)
			sum = count_add(sum,
					pairing->out == *out ? total_of(solver, pairing->in) : 0);
		if (sum != total_of(solver, *out))
			return false;
	}
	return true;
}

/* NULL if the fork fits as it is, or if the counts do not tell. */
static struct pairing *pair_ways(struct solver *solver, uint32_t index)
{
	const struct fork *fork = &solver->forks[index];
	AUTO(arrfree) struct pairing *pairings = NULL;
	AUTO(arrfree) uint32_t *outs = NULL;
	unsigned misfit = fork->own_node == NO_INDEX ? POOR_FIT / 2 : POOR_FIT;
	bool misfits = false;
	FOR_EACH_IN(in, solver, fork) {
		if (solver->states[in].from == index || solver->copy->slices[in].doubt)
			return NULL;
		if (has_run(solver, in))
			arrput(pairings, ((struct pairing){ in, NO_INDEX }));
		misfits |= has_run(solver, in) && solver->states[in].cost >= misfit;
	}
	FOR_EACH_OUT(out, solver, fork)
		if (has_run(solver, out))
			arrput(outs, out);
	if (!misfits || arrlenu(pairings) < 2 || !outs ||
	    (arrlenu(outs) > 1 && fork->own_node != NO_INDEX))
		return NULL;
	FOR_EACH(pairing, pairings)
		pairing->out = best_way_out(solver, pairing->in, outs);
	return is_balanced(solver, pairings, outs) ? TAKE(pairings) : NULL;
}

/* Moves the way in to a copy of the fork. All its flow leaves by a copy of the way out. */
static void branch_off(struct solver *solver, uint32_t index, struct pairing pairing, uint32_t none)
{
	uint32_t *link = &solver->forks[index].first_in, made = arrlenu(solver->forks);
	while (*link != pairing.in)
		link = &solver->states[*link].next_in;
	*link = solver->states[pairing.in].next_in;
	struct fork fork = solver->forks[index];
	fork.first_in = pairing.in;
	fork.first_out = NO_INDEX;
	arrput(solver->forks, fork);
	solver->states[pairing.in].to = made;
	solver->states[pairing.in].next_in = NO_INDEX;
	FOR_EACH_OUT(out, solver, &solver->forks[index]) {
		if (out != pairing.out && has_run(solver, out))
			continue;
		struct slice slice = solver->copy->slices[out];
		struct slice_state state = solver->states[out];
		slice.weight = out == pairing.out ? solver->copy->slices[pairing.in].weight : none;
		state.from = made;
		arrput(solver->copy->slices, slice);
		solver_link_slice(solver, state);
	}
}

void solver_split_fork(struct solver *solver, uint32_t index)
{
	/* Counts that only say whether something ran do not add up. */
	if (!solver->traces->junctions[solver->forks[index].junction].is_branch ||
	    solver->catalog->profile->coverage == COVERAGE_ONCE)
		return;
	AUTO(arrfree) struct pairing *pairings = pair_ways(solver, index);
	if (!pairings)
		return;
	uint32_t none = weights_add(&solver->counts->weights, NULL, 0);
	FOR_EACH(pairing, pairings)
		branch_off(solver, index, *pairing, none);
	FOR_EACH_OUT(out, solver, &solver->forks[index])
		solver->copy->slices[out].weight = none;
}
