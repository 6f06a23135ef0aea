/*
 * The jumps of a run (see source/syntax/runs.c) need not be its tests, nor come in their order. So
 * they are pooled at its first node. Each way through them is open to some values only, and the
 * source says which arms those values take.
 */
#include "statements/solver/solver.h"
#include "statements/values.h"

#include <string.h>

enum {
	WRONG_VALUE_COST = 20,
	MANY_TESTS = 128, /* A run of more is pooled even if its values are too many to follow. */
	STRAY_WORTH = 2,  /* Of an instruction that has drifted in among the jumps. */
};

struct run_jump {
	uint32_t run;
	uint32_t landmark;
};

static int compare_run_jumps(const void *left, const void *right)
{
	const struct run_jump *a = left, *b = right;
	return COMPARE(a->run, b->run) ?: COMPARE(a->landmark, b->landmark);
}

/* Where each test has a jump that is not understood, as for reals, their positions tell more. */
static bool should_pool(const struct solver *solver, const struct run_jump *jumps, size_t count)
{
	AUTO(arrfree) uint32_t *tests = run_tests(solver->function, jumps->run);
	if (arrlenu(tests) < 2)
		return false;
	FOR_EACH(test, tests)
		if (solver->facts[*test].call_count)
			return false;
	AUTO(arrfree) int32_t *values = run_values(solver->function, jumps->run, false);
	bool all_fit = true;
	for (size_t i = 0; i < count; i++) {
		struct condition condition = jump_condition(solver, jumps[i].landmark);
		all_fit &= condition_fit(&condition, values);
	}
	return count < arrlenu(tests) || (values ? all_fit : arrlenu(tests) > MANY_TESTS);
}

void solver_pool_jumps(struct solver *solver, const uint32_t *jumps)
{
	AUTO(arrfree) struct run_jump *all = NULL;
	FOR_EACH(jump, jumps) {
		uint32_t run = solver->function->nodes[solver->jump_nodes[*jump]].run;
		if (run)
			arrput(all, ((struct run_jump){ run, *jump }));
	}
	ARRAY_SORT(all, compare_run_jumps);
	for (size_t first = 0, end = 0; first < arrlenu(all); first = end) {
		while (end < arrlenu(all) && all[end].run == all[first].run)
			end++;
		if (!should_pool(solver, &all[first], end - first))
			continue;
		solver->facts[all[first].run].is_pooled = true;
		for (size_t i = first; i < end; i++)
			solver->jump_nodes[all[i].landmark] = all[first].run;
	}
}

struct pool {
	struct solver *solver;
	uint32_t run;
	int32_t *values;
	bool **leaving; /* By slice, the values that it may have; or NULL. */
};

/* The test at whose position the fork's jump is, or NULL. */
static const struct node *placed_test(const struct solver *solver, uint32_t index)
{
	const struct fork *fork = fork_or_null(solver, index);
	if (!fork || !fork->is_own_branch)
		return NULL;
	uint32_t node = solver_branch_node(solver, fork_landmark(solver, fork));
	return node == NO_INDEX ? NULL : &solver->function->nodes[node];
}

/* From a test in a loop's body back to the loop's own, which then asks about the next value. */
static bool ends_round(const struct solver *solver, const struct slice_state *state)
{
	const struct node *from = placed_test(solver, state->from),
			  *to = placed_test(solver, state->to);
	return from && to && to->is_loop_test && from->first_sibling > to->last_sibling;
}

static bool has_only_own_code(const struct pool *pool, uint32_t slice)
{
	const struct slice_state *state = &pool->solver->states[slice];
	if (ends_round(pool->solver, state))
		return false;
	for (uint32_t i = state->first_anchor; i < state->end_anchor; i++)
		if (pool->solver->anchors[i].node != pool->run &&
		    pool->solver->anchors[i].worth > STRAY_WORTH)
			return false;
	return true;
}

/* Whether the slice only leads from one jump of the pool to another. */
static bool stays_within(const struct pool *pool, uint32_t slice)
{
	return pool->leaving[slice] && !pool->solver->states[slice].leaves_run &&
	       has_only_own_code(pool, slice);
}

/* No table is made for one arm. The jump before it has then asked about something else. */
static bool is_refuted_by_table(const struct solver *solver, const struct fork *fork, uint32_t in)
{
	size_t size;
	return solver->states[in].possible_count == 1 && solver_table_of(solver, fork, &size);
}

/* False if flow comes to the fork from elsewhere, or by a way that is not known yet. */
static bool gather_values(const struct pool *pool, const struct fork *fork, bool *arriving)
{
	const struct solver *solver = pool->solver;
	bool is_within = fork->first_in != NO_INDEX;
	memset(arriving, false, arrlenu(pool->values));
	FOR_EACH_IN(in, solver, fork) {
		if (!slice_may_have_run(solver, &solver->copy->slices[in]))
			continue;
		is_within &= stays_within(pool, in) && !is_refuted_by_table(solver, fork, in);
		for (size_t i = 0; is_within && i < arrlenu(pool->values); i++)
			arriving[i] |= pool->leaving[in][i];
	}
	if (!is_within)
		memset(arriving, true, arrlenu(pool->values));
	return is_within;
}

/* A table is indexed by the value as the check of its bounds had it, just before. */
static void look_up_values(const struct pool *pool, uint32_t slice, bool *possible)
{
	const struct solver *solver = pool->solver;
	const struct fork *fork = &solver->forks[solver->states[slice].from];
	const struct slice_state *in =
		fork->first_in == NO_INDEX ? NULL : &solver->states[fork->first_in];
	size_t size;
	const struct table_entry *entries = solver_table_of(solver, fork, &size);
	if (!size || !in || in->next_in != NO_INDEX || !stays_within(pool, fork->first_in))
		return;
	struct condition bounds = fork_condition(solver, &solver->forks[in->from]);
	if (!bounds.is_unsigned || !condition_fit(&bounds, pool->values) ||
	    (size_t)bounds.constant != size)
		return;
	for (size_t i = 0; i < arrlenu(pool->values); i++) {
		uint32_t index = condition_operand(bounds, pool->values[i]);
		possible[i] &= index < size &&
			       entries[index].target == solver->copy->slices[slice].first_block;
	}
}

static bool *values_of_way(const struct pool *pool, uint32_t slice, const bool *arriving)
{
	const struct solver *solver = pool->solver;
	size_t count = arrlenu(pool->values);
	bool *possible = memcpy(xmalloc(count), arriving, count);
	struct condition condition =
		fork_condition(solver, &solver->forks[solver->states[slice].from]);
	bool holds = condition.holds_if_taken == solver->copy->slices[slice].is_taken;
	if (condition_fit(&condition, pool->values))
		for (size_t i = 0; i < count; i++)
			possible[i] &= condition_holds_for(condition, pool->values[i]) == holds;
	look_up_values(pool, slice, possible);
	return possible;
}

/* Adds the arms that the value takes, and returns the node at which it leaves the run. */
static uint32_t take_arms(struct solver *solver, uint32_t run, int32_t value, uint32_t **passed)
{
	const struct node *nodes = solver->function->nodes;
	arrclear(*passed);
	uint32_t out = run_follow(solver->function, run, value, passed);
	FOR_EACH(node, *passed) {
		if (nodes[*node].kind == NODE_ARM && solver->facts[*node].slice != solver->stamp)
			arrput(solver->possible_arms, *node);
		solver->facts[*node].slice = solver->stamp;
	}
	return nodes[run].kind == NODE_SWITCH ? arrlast(*passed) : out;
}

/* The code may go on to a test whose answer it could have known. A loop leads to an earlier one. */
static bool goes_on_asking(const struct pool *pool, uint32_t slice)
{
	const struct slice_state *state = &pool->solver->states[slice];
	return state->to != NO_INDEX && state->to > state->from &&
	       pool->solver->forks[state->to].own_node == pool->run &&
	       has_only_own_code(pool, slice);
}

static void find_possible_arms(const struct pool *pool, uint32_t slice)
{
	struct solver *solver = pool->solver;
	struct slice_state *state = &solver->states[slice];
	uint32_t first = arrlenu(solver->possible_arms), way_out = NO_INDEX;
	size_t ways = 0;
	AUTO(arrfree) uint32_t *passed = NULL;
	/* Where the jumps tell nothing, the value need not even be an integer. */
	if (!memchr(pool->leaving[slice], false, arrlenu(pool->values)))
		return;
	solver->stamp++;
	for (size_t i = 0; i < arrlenu(pool->values); i++) {
		uint32_t out = pool->leaving[slice][i]
				       ? take_arms(solver, pool->run, pool->values[i], &passed)
				       : way_out;
		ways += out != way_out;
		way_out = out;
	}
	state->first_possible = first;
	state->possible_count = arrlenu(solver->possible_arms) - first;
	state->leaves_run = ways == 1 && !goes_on_asking(pool, slice);
	if (ways)
		array_sort(solver->possible_arms + first, state->possible_count, sizeof(uint32_t),
			   compare_nodes);
}

static bool ignores_sign(const struct solver *solver, uint32_t run)
{
	FOR_EACH(fork, solver->forks) {
		struct condition condition = fork_condition(solver, fork);
		if (fork->is_own_branch && fork->own_node == run && condition.is_unsigned &&
		    !condition.added)
			return true;
	}
	return false;
}

/* A jump without a position belongs to the pool if it follows one that left the way open. */
static void follow_pool(struct solver *solver, uint32_t run)
{
	AUTO(arrfree)
	int32_t *values = solver_asks_about_derived(solver, run)
				  ? NULL
				  : run_values(solver->function, run, ignores_sign(solver, run));
	AUTO(free) bool *arriving = xmalloc(arrlenu(values));
	AUTO(free) bool **leaving = xcalloc(arrlenu(solver->states), sizeof(*leaving));
	const struct pool pool = { solver, run, values, leaving };
	FOR_EACH(fork, values ? solver->forks : NULL) {
		if (!fork->is_own_branch || (fork->own_node != run && fork->own_node != NO_INDEX) ||
		    (!gather_values(&pool, fork, arriving) && fork->own_node != run))
			continue;
		fork->run = fork->node = fork->own_node = run;
		FOR_EACH_OUT(out, solver, fork) {
			leaving[out] = values_of_way(&pool, out, arriving);
			find_possible_arms(&pool, out);
		}
	}
	for (size_t i = 0; i < arrlenu(solver->states); i++)
		free(leaving[i]);
}

void solver_follow_values(struct solver *solver)
{
	const struct node *nodes = solver->function->nodes;
	arrclear(solver->possible_arms);
	FOR_EACH(fork, solver->forks) {
		uint32_t node = fork->is_own_branch && !fork->run ? fork->own_node : NO_INDEX;
		if (node != NO_INDEX && (solver->facts[node].is_pooled ||
					 (nodes[node].run && nodes[node].kind == NODE_SWITCH)))
			follow_pool(solver, node);
	}
}

uint32_t solver_sure_arm(const struct solver *solver, uint32_t slice)
{
	const struct slice_state *state = &solver->states[slice];
	if (!state->leaves_run)
		return NO_INDEX;
	const uint32_t *arms = solver->possible_arms + state->first_possible;
	uint32_t run = solver->forks[state->from].run;
	return state->possible_count == 1 || arms[1] != node_successor(solver->function, run, 1)
		       ? arms[0]
		       : NO_INDEX;
}

bool solver_is_told_by_values(const struct solver *solver, uint32_t node)
{
	const struct slice_state *state = solver->current;
	const struct fork *fork = state->possible_count ? &solver->forks[state->from] : NULL;
	return fork && fork->node == fork->run && solver->function->nodes[node].run == fork->run;
}

bool solver_values_admit(const struct solver *solver, const struct slice_state *state, uint32_t arm)
{
	return state->possible_count && bsearch(&arm, solver->possible_arms + state->first_possible,
						state->possible_count, sizeof(arm), compare_nodes);
}

unsigned solver_value_cost(const struct solver *solver, uint32_t node)
{
	bool is_wrong = solver->function->nodes[node].kind == NODE_ARM &&
			solver_is_told_by_values(solver, node) &&
			!solver_values_admit(solver, solver->current, node);
	return is_wrong ? WRONG_VALUE_COST : 0;
}
