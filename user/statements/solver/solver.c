#include "statements/solver/solver.h"

#include "base/search.h"

#include <sys/param.h>

enum {
	STRAY_COST = 12,	/* That of passing two marks. */
	UNTIED_STRAY_COST = 40, /* That of a call that is missing. */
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

static int compare_shares(const void *left, const void *right)
{
	const struct node_share *a = left, *b = right;
	return COMPARE(a->node, b->node) ?: COMPARE(a->weight, b->weight);
}

static void add_doubts(struct solver *solver, uint32_t node, uint32_t item)
{
	const struct node_share *doubts = solver->doubts, last = { node, NO_INDEX };
	for (size_t i = COUNT_UP_TO(doubts, &last, compare_shares); i && doubts[i - 1].node == node;
	     i--)
		counts_add_doubt(solver->counts, item, doubts[i - 1].weight);
}

/* `starts` has where each node's shares begin. */
static void add_item(struct solver *solver, const uint32_t *starts, uint32_t node, struct item item)
{
	if (item.place.file == NO_INDEX)
		return;
	item.is_deduced = true;
	item.is_unnamed |= solver->facts[node].unnamed_way != NO_INDEX;
	if (solver->facts[node].unnamed_way != NO_INDEX)
		return counts_add_share(solver->counts, counts_add_item(solver->counts, item),
					solver->facts[node].unnamed_way);
	item.doubt = MAX(item.doubt, solver->facts[node].doubt);
	if (!solver->facts[node].total && !item.doubt)
		return;
	uint32_t index = counts_add_item(solver->counts, item);
	for (uint32_t i = starts[node]; i < starts[node + 1]; i++)
		counts_add_share(solver->counts, index, solver->shares[i].weight);
	/* Only the first call that may have meant the function was followed. */
	if (solver->index != NO_INDEX || hmgeti(solver->guessed, solver->copy->match.function) < 0)
		add_doubts(solver, node, index);
}

static struct place place_of(const struct solver *solver, uint32_t line)
{
	return catalog_place(&solver->catalog->files[solver->copy->match.function->file], line,
			     solver->copy->scope);
}

/* A line counts as its busiest node, as a loop on one line counts as its test. */
static void add_lines(struct solver *solver, const uint32_t *starts)
{
	const struct node_facts *facts = solver->facts;
	const struct statement_line *lines = solver->function->lines;
	for (size_t first = 0, end; first < arrlenu(lines); first = end) {
		uint32_t busiest = lines[first].node;
		struct item item = { .kind = ITEM_LINE,
				     .place = place_of(solver, lines[first].line) };
		for (end = first; end < arrlenu(lines) && lines[end].line == lines[first].line;
		     end++) {
			uint32_t node = lines[end].node;
			if (facts[node].total > facts[busiest].total ||
			    (!facts[busiest].total && facts[node].doubt))
				busiest = node;
		}
		add_item(solver, starts, busiest, item);
	}
}

/* If it is the test's only run in all its copies, that was one way, though its arms are open. */
static void add_single_run(struct solver *solver, const uint32_t *starts, uint32_t test)
{
	const struct node *node = &solver->function->nodes[test];
	const struct node_facts *facts = solver->facts;
	if (node->kind != NODE_TEST || facts[test].total != 1 || facts[test].doubt)
		return;
	uint32_t arm = node_successor(solver->function, test, 0);
	if (solver_is_open(solver, arm) &&
	    solver_is_open(solver, node_successor(solver->function, test, 1)) &&
	    facts[arm].unnamed_way == NO_INDEX)
		add_item(solver, starts, test,
			 (struct item){ .kind = ITEM_ARM,
					.is_unnamed = true,
					.place = place_of(solver, node->position.line),
					.arm = arm_key(solver->copy->match.function, arm) });
}

static void add_arms(struct solver *solver, const uint32_t *starts)
{
	const struct source_function *function = solver->function;
	for (uint32_t i = 0; i < arrlenu(function->nodes); i++) {
		const struct node *node = &function->nodes[i];
		add_single_run(solver, starts, i);
		for (uint32_t k = 0; k < node_arm_count(node); k++) {
			uint32_t arm = node_arm(function, i, k);
			add_item(
				solver, starts, arm,
				(struct item){ .kind = ITEM_ARM,
					       .place = place_of(solver, node->position.line),
					       .arm = arm_key(solver->copy->match.function, arm) });
		}
	}
}

static void add_items(struct solver *solver)
{
	const struct known_function *function = solver->copy->match.function;
	size_t count = arrlenu(solver->facts), next = 0;
	ARRAY_SORT(solver->shares, compare_shares);
	ARRAY_SORT(solver->doubts, compare_shares);
	AUTO(free) uint32_t *starts = xcalloc(count + 1, sizeof(*starts));
	for (uint32_t node = 0; node <= count; node++) {
		while (next < arrlenu(solver->shares) && solver->shares[next].node < node)
			next++;
		starts[node] = next;
	}
	struct place place = { function->file, function->source->name_line, solver->copy->scope };
	add_lines(solver, starts);
	if (!solver->options.machine_branches)
		add_arms(solver, starts);
	if (solver->index == 0 || solver->copy->is_later_piece)
		return;
	const char *name =
		solver->index == NO_INDEX ? function->symbol : solver->copy->match.symbol;
	add_item(solver, starts, HEADING_NODE,
		 (struct item){ .kind = ITEM_ENTRY, .place = place, .name = name });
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

static void count_slice(struct solver *solver, uint32_t index)
{
	struct slice *slice = &solver->copy->slices[index];
	uint32_t end = solver_stays_suspended(solver, index) ? SUSPENDED_NODE
							     : solver_end_of(solver, index);
	struct alignment way =
		solver_align(solver, index, solver_start_of(solver, index), end, true);
	if (solver_unmerge(solver, index))
		way = solver_align(solver, index, solver_start_of(solver, index), end, true);
	if (is_stray(solver, index, way.cost))
		slice->doubt = slice->doubt ?: DOUBT_TANGLED;
	if (slice_may_have_run(solver, slice) && !slice->doubt)
		solver_weigh_visits(solver, index, way.cost);
	solver_hand_down(solver, index);
	FOR_EACH(visit, solver->visits)
		if (!visit->is_resumed)
			solver_count(solver, visit->node, slice, visit->doubt);
	FOR_EACH(visit, solver->visits)
		if (solver->states[index].is_unrolled && !visit->is_resumed && !visit->doubt &&
		    solver->function->nodes[visit->node].loop_depth)
			solver_count(solver, visit->node, slice, DOUBT_UNROLLED);
	if (slice_may_have_run(solver, slice))
		solver_note_bypass(solver, index);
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

static bool is_outside(const struct proc *proc, uint32_t scope)
{
	return scope == NO_INDEX ? proc->is_outside : proc->scopes[scope].is_outside;
}

static void solve_copy(struct solver *solver, struct copy *copy, uint32_t index, uint32_t depth)
{
	bool has_run = false;
	FOR_EACH(slice, copy->slices)
		has_run |= slice_may_have_run(solver, slice);
	if (!has_run)
		return;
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
	count_slices(solver);
	solver_withdraw_weak_hits(solver);
	solver_subtract_bypasses(solver);
	if (is_outside(solver->proc, copy->scope))
		return;
	solver_count_constant_loops(solver);
	solver_count_outcomes(solver);
	solver_count_hidden_arms(solver);
	add_items(solver);
	if (!solver->proc->evidence.is_unoptimised && !copy->is_variant)
		solver_find_vanished(solver, depth);
}

static void solve_vanished(struct solver *solver)
{
	while (arrlenu(solver->vanished)) {
		struct vanished_call call = arrpop(solver->vanished);
		struct copy copy = { .scope = call.scope,
				     .match.function = call.callee,
				     .slices = call.slices,
				     .arguments = call.arguments };
		solve_copy(solver, &copy, NO_INDEX, call.depth);
		arrfree(call.slices);
		arrfree(call.arguments);
	}
}

static void solver_release(struct solver *solver)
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
	arrfree(solver->bypasses);
	arrfree(solver->vanished);
	arrfree(solver->comparisons);
	hmfree(solver->guessed);
}

static uint32_t *find_jump_blocks(const struct evidence *evidence)
{
	uint32_t *blocks = xcalloc(arrlenu(evidence->landmarks), sizeof(*blocks));
	FOR_EACH(block, evidence->blocks)
		if (block->landmark_count)
			blocks[block->first_landmark + block->landmark_count - 1] =
				block - evidence->blocks;
	return blocks;
}

void statements_deduce(struct catalog *catalog, struct copies *copies, struct count_options options,
		       struct proc_counts *counts)
{
	struct traces traces =
		traces_find(&counts->weights, catalog->profile->coverage == COVERAGE_ONCE);
	struct solver solver = {
		catalog,	   copies->proc,      copies, &traces, counts, .options = options,
		.limit = NO_LIMIT, .banned = NO_INDEX
	};
	solver.finder = (struct pathfinder){ .cost = solver_passing_cost, .state = &solver };
	solver.forks_of_junctions = xcalloc(arrlenu(traces.junctions), sizeof(uint32_t));
	solver.spans = xcalloc(arrlenu(copies->proc->evidence.landmarks), sizeof(*solver.spans));
	solver.jump_numbers = xcalloc(arrlenu(copies->proc->evidence.landmarks), sizeof(uint32_t));
	solver.jump_nodes = xcalloc(arrlenu(copies->proc->evidence.landmarks), sizeof(uint32_t));
	solver.next_tied = xcalloc(arrlenu(copies->all), sizeof(uint32_t));
	solver.jump_blocks = find_jump_blocks(&copies->proc->evidence);
	copies_link(catalog, copies);
	copies_take_runs(copies, &traces);
	solver_place_comparisons(&solver);
	FOR_EACH(copy, copies->all) {
		if (copy->match.function)
			solve_copy(&solver, copy, copy - copies->all, 0);
		arrfree(copy->slices);
		solve_vanished(&solver);
	}
	solver_release(&solver);
	traces_release(&traces);
}
