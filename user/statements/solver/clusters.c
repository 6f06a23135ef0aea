/*
 * The branches of an inlined destructor, or of any code without a position, are no statement's. Where
 * they follow one another with no landmark in between, flow has not moved on in the source. Such
 * forks hold each other in place, however badly that fits, so they are also moved together.
 */
#include "statements/solver/solver.h"

enum {
	MOST_PLACES = 6
};

struct cluster {
	uint32_t *forks;
	uint32_t *borders; /* The slices that have run, and that enter it or leave it. */
	uint32_t *places;  /* The nodes to try. */
};

static bool is_adrift(const struct solver *solver, uint32_t index)
{
	return index != NO_INDEX && solver->forks[index].own_node == NO_INDEX &&
	       !solver->forks[index].is_own_branch;
}

static bool is_inner(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	return is_adrift(solver, state->from) && is_adrift(solver, state->to) &&
	       state->first_anchor == state->end_anchor;
}

static void add_once(uint32_t **list, uint32_t item)
{
	FOR_EACH(known, *list)
		if (*known == item)
			return;
	arrput(*list, item);
}

static void follow(const struct solver *solver, struct cluster *cluster, bool *is_taken,
		   uint32_t slice, uint32_t other_end)
{
	if (!slice_may_have_run(solver, &solver->copy->slices[slice]))
		return;
	if (!is_inner(solver, slice)) {
		add_once(&cluster->borders, slice);
	} else if (!is_taken[other_end]) {
		is_taken[other_end] = true;
		arrput(cluster->forks, other_end);
	}
}

static void gather(const struct solver *solver, struct cluster *cluster, bool *is_taken)
{
	for (size_t i = 0; i < arrlenu(cluster->forks); i++) {
		const struct fork *fork = &solver->forks[cluster->forks[i]];
		if (fork->node != NO_INDEX && arrlenu(cluster->places) < MOST_PLACES)
			add_once(&cluster->places, fork->node);
		FOR_EACH_IN(in, solver, fork)
			follow(solver, cluster, is_taken, in, solver->states[in].from);
		FOR_EACH_OUT(out, solver, fork)
			follow(solver, cluster, is_taken, out, solver->states[out].to);
	}
}

static unsigned cost_of(struct solver *solver, uint32_t slice)
{
	return solver->states[slice].cost = solver_align(solver, slice, solver_start_of(solver, slice),
							 solver_end_of(solver, slice), false)
						    .cost;
}

static unsigned cost_as_placed(struct solver *solver, const struct cluster *cluster)
{
	unsigned cost = 0;
	FOR_EACH(slice, cluster->borders)
		cost += cost_of(solver, *slice);
	FOR_EACH(fork, cluster->forks)
		FOR_EACH_OUT(out, solver, &solver->forks[*fork])
			if (is_inner(solver, out) &&
			    slice_may_have_run(solver, &solver->copy->slices[out]))
				cost += cost_of(solver, out);
	return cost;
}

static void move_to(struct solver *solver, const struct cluster *cluster, uint32_t node)
{
	FOR_EACH(fork, cluster->forks)
		solver->forks[*fork].node = node;
}

static void move_to_best(struct solver *solver, const struct cluster *cluster)
{
	unsigned best = cost_as_placed(solver, cluster);
	if (best < POOR_FIT)
		return;
	AUTO(arrfree) uint32_t *nodes = NULL;
	FOR_EACH(fork, cluster->forks)
		arrput(nodes, solver->forks[*fork].node);
	uint32_t best_place = NO_INDEX;
	FOR_EACH(place, cluster->places) {
		move_to(solver, cluster, *place);
		unsigned cost = cost_as_placed(solver, cluster);
		if (cost < best) {
			best = cost;
			best_place = *place;
		}
	}
	FOR_EACH(fork, cluster->forks)
		solver->forks[*fork].node =
			best_place == NO_INDEX ? nodes[fork - cluster->forks] : best_place;
	cost_as_placed(solver, cluster);
}

void solver_move_clusters(struct solver *solver)
{
	AUTO(free) bool *is_taken = xcalloc(arrlenu(solver->forks), sizeof(*is_taken));
	for (uint32_t first = 0; first < arrlenu(solver->forks); first++) {
		if (is_taken[first] || !is_adrift(solver, first))
			continue;
		struct cluster cluster = { 0 };
		is_taken[first] = true;
		arrput(cluster.forks, first);
		gather(solver, &cluster, is_taken);
		if (arrlenu(cluster.places) > 1)
			move_to_best(solver, &cluster);
		arrfree(cluster.forks);
		arrfree(cluster.borders);
		arrfree(cluster.places);
	}
}
