/* Turns the counts of a copy's nodes into those of its lines, its arms and its entry. */
#include "base/search.h"
#include "statements/deduction/deduction.h"

#include <sys/param.h>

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

/* `starts` has where each node's shares begin. Returns the item's index, or NO_INDEX for none. */
static uint32_t add_item(struct solver *solver, const uint32_t *starts, uint32_t node,
			 struct item item)
{
	if (item.place.file == NO_INDEX)
		return NO_INDEX;
	item.is_deduced = true;
	if (solver->facts[node].unnamed_way != NO_INDEX) {
		item.is_unnamed = true;
		uint32_t index = counts_add_item(solver->counts, item);
		counts_add_share(solver->counts, index, solver->facts[node].unnamed_way);
		return index;
	}
	item.doubt = MAX(item.doubt, solver->facts[node].doubt);
	if (!solver->facts[node].total && !item.doubt)
		return NO_INDEX;
	uint32_t index = counts_add_item(solver->counts, item);
	for (uint32_t i = starts[node]; i < starts[node + 1]; i++)
		counts_add_share(solver->counts, index, solver->shares[i].weight);
	/* Only the first call that may have meant the function was followed. */
	if (solver->index != NO_INDEX || hmgeti(solver->guessed, solver->copy->match.function) < 0)
		add_doubts(solver, node, index);
	return index;
}

static struct place place_of(const struct solver *solver, uint32_t line)
{
	return catalog_place(&solver->catalog->files[solver->copy->match.function->file], line,
			     solver->copy->scope);
}

/*
 * A line counts as its busiest node, as a loop on one line counts as its test. That is a lower
 * bound if the test has one.
 */
static void add_line(struct solver *solver, const uint32_t *starts,
		     const struct statement_line *first, const struct statement_line *end)
{
	const struct node_facts *facts = solver->facts;
	uint32_t busiest = first->node, rival = NO_INDEX;
	for (const struct statement_line *line = first; line < end; line++) {
		uint32_t node = line->node;
		if (facts[node].total > facts[busiest].total ||
		    (!facts[busiest].total && facts[node].doubt))
			busiest = node;
		if (facts[node].doubt && solver->function->nodes[node].is_loop_test &&
		    solver->function->nodes[node].first_sibling == node)
			rival = node;
	}
	struct item item = { .kind = ITEM_LINE, .place = place_of(solver, first->line) };
	if (rival != NO_INDEX && !facts[busiest].doubt)
		item.doubt = facts[rival].doubt;
	uint32_t index = add_item(solver, starts, busiest, item);
	if (item.doubt && index != NO_INDEX)
		add_doubts(solver, rival, index);
}

static void add_lines(struct solver *solver, const uint32_t *starts)
{
	const struct statement_line *lines = solver->function->lines;
	for (size_t first = 0, end = 0; first < arrlenu(lines); first = end) {
		while (end < arrlenu(lines) && lines[end].line == lines[first].line)
			end++;
		add_line(solver, starts, &lines[first], &lines[end]);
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

/* Only a call can end a test without an arm. A `once` profile has no sums to compare. */
static void doubt_short_arms(struct solver *solver, uint32_t index)
{
	const struct node *test = &solver->function->nodes[index];
	if (test->kind != NODE_TEST || test->call_count || test->is_opaque ||
	    solver->catalog->profile->coverage == COVERAGE_ONCE)
		return;
	struct node_facts *arms[2];
	for (int i = 0; i < 2; i++) {
		arms[i] = &solver->facts[node_successor(solver->function, index, i)];
		if (arms[i]->doubt || arms[i]->unnamed_way != NO_INDEX)
			return;
	}
	if (count_add(arms[0]->total, arms[1]->total) < solver->facts[index].total)
		arms[0]->doubt = arms[1]->doubt = DOUBT_TANGLED;
}

static void add_arms(struct solver *solver, const uint32_t *starts)
{
	const struct source_function *function = solver->function;
	for (uint32_t i = 0; i < arrlenu(function->nodes); i++) {
		const struct node *node = &function->nodes[i];
		doubt_short_arms(solver, i);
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

void solver_add_items(struct solver *solver)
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
