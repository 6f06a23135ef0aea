#include "statements/solver/solver.h"

#include <sys/param.h>

enum {
	STRAY_COST = 12,	/* That of passing two marks. */
	UNTIED_STRAY_COST = 40, /* That of a call that is missing. */
	GUESS_COST = 12,
	MOST_TURNS = 8,
};

void solver_count(struct solver *solver, uint32_t node, const struct slice *slice, enum doubt doubt)
{
	const struct weight *weight = &solver->counts->weights.all[slice->weight];
	struct node_facts *facts = &solver->facts[node];
	if (!slice_may_have_run(solver, slice))
		return;
	doubt = weight->is_unmeasured ? DOUBT_UNMEASURED : solver->copy->is_folded ? DOUBT_FOLDED : slice->doubt ?: doubt;
	facts->doubt = MAX(facts->doubt, doubt);
	arrput(*(doubt ? &solver->doubts : &solver->shares),
	       ((struct node_share){ node, slice->weight }));
	facts->total = count_add(facts->total, doubt ? 0 : weight->total);
}

static void drop_stamped(const struct solver *solver, struct node_share *shares)
{
	size_t kept = 0;
	FOR_EACH(share, shares)
		if (solver->facts[share->node].slice != solver->stamp)
			shares[kept++] = *share;
	arrtruncate(shares, kept);
}

void solver_uncount_stamped(struct solver *solver)
{
	drop_stamped(solver, solver->shares);
	drop_stamped(solver, solver->doubts);
}

static bool has_firm_anchor(const struct solver *solver, const struct slice_state *state,
			    bool may_be_shared)
{
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		if (solver->anchors[i].worth > DOUBTFUL_WORTH &&
		    (may_be_shared || !solver->traces->steps[solver->anchors[i].step].is_shared))
			return true;
	return false;
}

static bool has_inflow(const struct solver *solver, const struct fork *fork)
{
	FOR_EACH_IN(in, solver, fork)
		if (slice_may_have_run(solver, &solver->copy->slices[in]))
			return true;
	return false;
}

/* A branch of the caller's code that no flow of the copy has led to. */
static bool is_foreign(const struct solver *solver, const struct fork *fork)
{
	return solver->index != 0 && !fork->is_own_branch && fork->own_node == NO_INDEX &&
	       !has_inflow(solver, fork);
}

/* Whether an untied copy seems to be entered without at least such a landmark in its own text. */
static bool enters_unseen(const struct solver *solver, const struct slice *slice,
			  enum presence least)
{
	if (slice->start != AT_CALLER || solver->index == 0 || solver->index == NO_INDEX ||
	    solver->copy->is_tied)
		return false;
	for (uint32_t at = slice->first_step; at < slice->end_step; at++) {
		uint32_t index = solver->traces->steps[at].landmark;
		if (copy_of_landmark(solver->copies, index) == solver->index &&
		    solver->spans[index] && solver->copies->presences[index] >= least)
			return false;
	}
	return true;
}

/*
 * A branch that has no position takes that of the code before it, which may be an inlined
 * function's, and a merged tail may be in one. Flow then seems to enter that function and leave it
 * without passing any mark of its own.
 */
static bool is_stray(struct solver *solver, uint32_t index, unsigned cost)
{
	const struct slice *slice = &solver->copy->slices[index];
	const struct slice_state *state = &solver->states[index];
	bool enters = slice->start == AT_CALLER && solver->index != 0 &&
		      solver->facts[HEADING_NODE].presence == HAS_MARK && cost >= STRAY_COST;
	const struct fork *from = fork_or_null(solver, state->from);
	bool strays = !has_firm_anchor(solver, state, !enters) &&
		      (enters || (from && (from->is_stray || is_foreign(solver, from))));
	strays |= cost >= UNTIED_STRAY_COST &&
		  enters_unseen(solver, slice, cost >= LOST_COST ? HAS_BRANCH : ABSENT);
	if (state->to == NO_INDEX || !slice_may_have_run(solver, slice))
		return strays;
	struct fork *fork = &solver->forks[state->to];
	fork->is_stray = strays && (fork->is_stray || !fork->is_reached);
	fork->is_reached = true;
	if (strays && fork->is_own_branch && fork->own_node != NO_INDEX)
		fork->trust = MAX(fork->trust, TRUST_ASTRAY);
	return strays;
}

bool solver_stops_unseen(const struct solver *solver, const struct slice *slice)
{
	if (slice->end != AT_UNKNOWN || slice->first_step == slice->end_step)
		return false;
	uint32_t last = solver->traces->steps[slice->end_step - 1].landmark;
	const struct landmark *call = landmark_at(solver, last);
	return call->kind == LANDMARK_CALL && !call->place.line &&
	       solver->proc->evidence.blocks[solver->jump_blocks[last]].end == BLOCK_STOPS;
}

/* One of the project's own may be known to the compiler not to return. */
static bool may_be_last_call(const struct solver *solver, uint32_t index)
{
	const struct node *node = &solver->function->nodes[index];
	for (uint32_t i = 0;
	     solver->facts[index].call_count < node->call_count && i < node->call_count; i++)
		if (build_first_meaning(solver->build, solver->copy->match.function,
					&solver->function->calls[node->first_call + i]))
			return true;
	return false;
}

/* The statement such as `exit(1)` to which flow must go on from a node, or NO_INDEX. */
static uint32_t stop_after(const struct solver *solver, uint32_t at)
{
	const struct node *nodes = solver->function->nodes;
	while (nodes[at].edge_count == 1 && node_successor(solver->function, at, 0) > at &&
	       !may_be_last_call(solver, at))
		at = node_successor(solver->function, at, 0);
	return !nodes[at].edge_count && nodes[at].kind == NODE_STATEMENT ? at : NO_INDEX;
}

static uint32_t last_node_of(struct solver *solver, uint32_t index)
{
	if (solver_stays_suspended(solver, index))
		return SUSPENDED_NODE;
	if (!solver_stops_unseen(solver, &solver->copy->slices[index]))
		return solver_end_of(solver, index);
	uint32_t last = solver_align(solver, index, solver_start_of(solver, index), NO_INDEX, false)
				.last_node;
	return last == NO_INDEX ? NO_INDEX : stop_after(solver, last);
}

/* A function that may have left no trace may have gone any way that makes no call. */
static void doubt_all_ways(struct solver *solver, const struct slice *slice)
{
	AUTO(arrfree) uint32_t *reached = NULL;
	solver_walk(solver, (struct walk){ START_NODE, NO_INDEX, WITNESS_CALL }, &reached);
	FOR_EACH(node, reached)
		solver_count(solver, *node, slice, slice->doubt);
}

/* A whole call that makes no call and no jump may be code that was moved ahead of its place. */
static bool is_mere_trace(const struct solver *solver, uint32_t index)
{
	const struct slice *slice = &solver->copy->slices[index];
	const struct slice_state *state = &solver->states[index];
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		if (solver->anchors[i].has_call)
			return false;
	return slice->start == AT_CALLER && slice->end == AT_CALLER;
}

static void note_uncalled_children(const struct solver *solver)
{
	FOR_EACH(index, solver->copy->children) {
		struct copy *child = &solver->copies->all[*index];
		child->is_uncalled = !child->is_tied && child->call_node != NO_INDEX &&
				     !solver->facts[child->call_node].total;
	}
}

/* Instructions that are out of order look like a second round. */
static void find_guesses(struct solver *solver, bool fits_badly)
{
	solver->stamp++;
	FOR_EACH(visit, solver->visits) {
		if (visit->doubt)
			continue;
		struct node_facts *facts = &solver->facts[visit->node];
		visit->is_guess = visit->is_weak && (fits_badly || facts->slice == solver->stamp);
		facts->slice = solver->stamp;
	}
}

static void count_slice(struct solver *solver, uint32_t index)
{
	struct slice *slice = &solver->copy->slices[index];
	if (solver->copy->is_uncalled && is_mere_trace(solver, index))
		slice->doubt = slice->doubt ?: DOUBT_TANGLED;
	if (solver->index == NO_INDEX && slice->doubt)
		doubt_all_ways(solver, slice);
	uint32_t end = last_node_of(solver, index);
	struct alignment way =
		solver_align(solver, index, solver_start_of(solver, index), end, true);
	if (solver_unmerge(solver, index))
		way = solver_align(solver, index, solver_start_of(solver, index), end, true);
	solver->states[index].is_unrolled |= solver_calls_for_loop(solver);
	if (is_stray(solver, index, way.cost))
		slice->doubt = slice->doubt ?: DOUBT_TANGLED;
	if (slice_may_have_run(solver, slice) && !slice->doubt)
		solver_weigh_visits(solver, index, way.cost);
	if (slice_may_have_run(solver, slice)) {
		solver_drop_idle_rounds(solver, index);
		solver_find_collapsed(solver, index);
	}
	if (!slice->doubt)
		find_guesses(solver, way.cost >= GUESS_COST || slice->is_guess);
	solver_drop_start_of_part(solver, slice);
	solver_hand_down(solver, index);
	FOR_EACH(visit, solver->visits) {
		if (visit->is_guess && !visit->is_resumed)
			arrput(solver->guesses,
			       ((struct node_share){ visit->node, slice->weight }));
		else if (!visit->is_resumed)
			solver_count(solver, visit->node, slice, visit->doubt);
	}
	FOR_EACH(visit, solver->visits)
		if ((!visit->is_resumed || visit->may_repeat) && !visit->doubt &&
		    solver_may_repeat(solver, index, visit))
			solver_count(solver, visit->node, slice, DOUBT_UNROLLED);
	if (slice_may_have_run(solver, slice)) {
		solver_note_bypass(solver, index);
		solver_note_guards(solver, slice);
	}
}

/* Of those that never ran, an inlined copy needs only the other ways out of its own branches. */
static bool is_worth_aligning(const struct solver *solver, uint32_t index)
{
	const struct fork *from = fork_or_null(solver, solver->states[index].from);
	return slice_may_have_run(solver, &solver->copy->slices[index]) ||
	       (solver->copy->children && from && !from->is_own_branch);
}

/* Whether flow that has not been counted yet is all that leads to the slice. */
static bool must_wait(const struct solver *solver, uint32_t index)
{
	const struct fork *from = fork_or_null(solver, solver->states[index].from);
	return from && !from->is_reached && has_inflow(solver, from);
}

/* Trust is passed along the flow, and the slices that splitting has added come out of turn. */
static void count_slices(struct solver *solver)
{
	AUTO(arrfree) uint32_t *waiting = NULL;
	for (uint32_t i = 0; i < arrlenu(solver->copy->slices); i++)
		if (is_worth_aligning(solver, i))
			arrput(waiting, i);
	for (unsigned turn = 1; arrlenu(waiting); turn++) {
		size_t kept = 0;
		FOR_EACH(index, waiting) {
			if (turn < MOST_TURNS && must_wait(solver, *index))
				waiting[kept++] = *index;
			else
				count_slice(solver, *index);
		}
		arrtruncate(waiting, kept);
	}
}

/* Beside flow that is known, they only say that there may be more. */
static void count_guesses(struct solver *solver)
{
	for (int has_flow = true; has_flow >= false; has_flow--) {
		size_t kept = 0;
		FOR_EACH(guess, solver->guesses) {
			if (has_flow && !solver->facts[guess->node].total)
				solver->guesses[kept++] = *guess;
			else
				solver_count(solver, guess->node,
					     &(struct slice){ .weight = guess->weight },
					     has_flow ? DOUBT_TANGLED : DOUBT_NONE);
		}
		arrtruncate(solver->guesses, kept);
	}
}

bool solver_solve(struct solver *solver, struct copy *copy, uint32_t index)
{
	bool has_run = false;
	FOR_EACH(slice, copy->slices)
		has_run |= slice_may_have_run(solver, slice);
	if (!has_run)
		return false;
	solver->index = index;
	solver->copy = copy;
	solver->function = copy->match.function->source;
	pathfinder_begin(&solver->finder, solver->function);
	arrclear(solver->shares);
	arrclear(solver->doubts);
	solver->legs_stamp++;
	solver_trim_pieces(solver);
	solver_find_facts(solver);
	solver_pass_arguments(solver);
	solver_place_forks(solver);
	solver_join_forks(solver);
	solver_find_shared_calls(solver);
	count_slices(solver);
	count_guesses(solver);
	solver_withdraw_weak_hits(solver);
	solver_subtract_bypasses(solver);
	solver_count_guards(solver);
	note_uncalled_children(solver);
	return true;
}

static uint32_t *find_jump_blocks(const struct evidence *evidence)
{
	uint32_t *blocks = xcalloc(arrlenu(evidence->landmarks), sizeof(*blocks));
	FOR_EACH(block, evidence->blocks)
		if (block->landmark_count)
			blocks[block_last_landmark(block)] = block - evidence->blocks;
	return blocks;
}

void solver_init(struct solver *solver, struct catalog *catalog, struct copies *copies,
		 const struct traces *traces, struct proc_counts *counts)
{
	size_t landmark_count = arrlenu(copies->proc->evidence.landmarks);
	*solver = (struct solver){ catalog,
				   catalog_build(catalog, copies->proc),
				   copies->proc,
				   copies,
				   traces,
				   counts,
				   .limit = NO_LIMIT,
				   .banned = NO_INDEX };
	solver->finder = (struct pathfinder){ .cost = solver_passing_cost, .state = solver };
	solver->forks_of_junctions = xcalloc(arrlenu(traces->junctions), sizeof(uint32_t));
	solver->spans = xcalloc(landmark_count, sizeof(*solver->spans));
	solver->jump_numbers = xcalloc(landmark_count, sizeof(uint32_t));
	solver->jump_nodes = xcalloc(landmark_count, sizeof(uint32_t));
	solver->next_tied = xcalloc(arrlenu(copies->all), sizeof(uint32_t));
	solver->jump_blocks = find_jump_blocks(&copies->proc->evidence);
}

void solver_release(struct solver *solver)
{
	pathfinder_release(&solver->finder);
	free(solver->forks_of_junctions);
	free(solver->spans);
	free(solver->jump_nodes);
	free(solver->jump_blocks);
	arrfree(solver->possible_arms);
	free(solver->jump_numbers);
	free(solver->next_tied);
	arrfree(solver->facts);
	arrfree(solver->states);
	arrfree(solver->anchors);
	arrfree(solver->forks);
	arrfree(solver->shares);
	arrfree(solver->doubts);
	arrfree(solver->readings);
	arrfree(solver->passed);
	arrfree(solver->visits);
	arrfree(solver->lost_calls);
	arrfree(solver->dropped);
	arrfree(solver->suspects);
	arrfree(solver->guesses);
	arrfree(solver->bypasses);
	arrfree(solver->guard_arms);
	arrfree(solver->vanished);
	arrfree(solver->waiting);
	arrfree(solver->comparisons);
	arrfree(solver->histograms);
	hmfree(solver->guessed);
}
