/*
 * A case that only sets a value may have no landmark, but a switch's table still says where it
 * leads. The compiler has subtracted something from the case's value to index the table. That
 * amount is the one with which the table fits the source's labels. A table may hold only some of
 * those, so what counts most is where its entries lead, and then what the check of its bounds did.
 */
#include "base/search.h"
#include "statements/solver/solver.h"

#include <sys/param.h>

#define NO_BIAS INT64_MAX

enum {
	LARGEST_TABLE = 1024,
	WRONG_CASE_COST = 8,
	UNNAMED_CASE_COST = 2,
};

struct table {
	const struct table_entry *entries;
	int64_t size;
	struct case_label *labels; /* Those of its switch whose values are known. */
	size_t unknown_count;
	uint32_t *arms;	      /* For each entry, the one in which its code begins; or NO_INDEX. */
	int64_t checked_bias; /* By the check of its bounds, or NO_BIAS. */
};

/* How well a bias fits a table. Each member counts only where those before it are equal. */
struct table_fit {
	int64_t agreement; /* The entries that lead into their own case, less those that do not. */
	bool is_checked;
	size_t count; /* Of the entries that the labels account for; 0 if they contradict it. */
};

static bool checks_bounds(struct condition condition, size_t size)
{
	return condition.relation == RELATION_BELOW_CONSTANT && (size_t)condition.constant == size;
}

static bool is_within(const struct table *table, const struct case_label *label, int64_t bias)
{
	return label->low >= bias && label->high < bias + table->size;
}

/* The entries that no label accounts for lead to the default, unless their labels are unknown. */
static bool has_one_default(const struct table *table, const bool *is_labelled, uint32_t *target)
{
	size_t votes = 0, strays = 0;
	*target = NO_INDEX;
	for (int64_t i = 0; i < table->size; i++) {
		if (is_labelled[i])
			continue;
		*target = votes ? *target : table->entries[i].target;
		votes += table->entries[i].target == *target ? 1 : -1;
	}
	for (int64_t i = 0; i < table->size; i++)
		strays += !is_labelled[i] && table->entries[i].target != *target;
	return strays <= table->unknown_count;
}

static struct table_fit fit_labels(const struct table *table, int64_t bias,
				   uint32_t *default_target)
{
	bool is_labelled[LARGEST_TABLE] = { 0 };
	uint32_t arm = NO_INDEX, target = NO_INDEX;
	struct table_fit fit = { .is_checked = bias == table->checked_bias }, none = { 0 };
	FOR_EACH(label, table->labels) {
		for (int64_t i = MAX(label->low - bias, 0);
		     i <= label->high - bias && i < table->size; i++, fit.count++) {
			if (is_labelled[i] ||
			    (label->arm == arm && table->entries[i].target != target))
				return none;
			is_labelled[i] = true;
			arm = label->arm;
			target = table->entries[i].target;
			if (table->arms[i] != NO_INDEX)
				fit.agreement += table->arms[i] == arm ? 1 : -1;
		}
	}
	return fit.count && has_one_default(table, is_labelled, default_target) ? fit : none;
}

static int compare_fits(struct table_fit a, struct table_fit b)
{
	if (!a.count || !b.count)
		return COMPARE(a.count, b.count);
	if (a.agreement != b.agreement)
		return COMPARE(a.agreement, b.agreement);
	return COMPARE(a.is_checked, b.is_checked) ?: COMPARE(a.count, b.count);
}

/* A table starts at 0, at a label, or just before one if some are unknown. The fit has no entries
 * if two of those are as good. */
static struct table_fit find_bias(const struct table *table, int64_t *bias)
{
	uint32_t default_target;
	struct table_fit best = fit_labels(table, *bias = 0, &default_target);
	bool is_clear = true;
	FOR_EACH(label, table->labels) {
		for (int64_t tried = (int64_t)label->low - MIN(table->unknown_count, 2);
		     tried <= label->low; tried++) {
			if (tried == *bias)
				continue;
			struct table_fit fit = fit_labels(table, tried, &default_target);
			int order = compare_fits(fit, best);
			if (!fit.count || order < 0)
				continue;
			is_clear = order > 0;
			best = fit;
			*bias = tried;
		}
	}
	return is_clear ? best : (struct table_fit){ 0 };
}

static void note_targets(struct solver *solver, uint32_t selector, const struct table *table,
			 int64_t bias)
{
	uint32_t default_target = NO_INDEX;
	fit_labels(table, bias, &default_target);
	FOR_EACH(label, table->labels) {
		struct node_facts *facts = &solver->facts[label->arm];
		if (!is_within(table, label, bias))
			continue;
		uint32_t target = table->entries[label->low - bias].target;
		facts->target = facts->target == NO_INDEX || facts->target == target
					? target
					: SEVERAL_TARGETS;
	}
	FOR_EACH(label, table->labels)
		if (!is_within(table, label, bias))
			solver->facts[label->arm].target = SEVERAL_TARGETS;
	FOR_EACH(label, solver->function->labels)
		if (label->selector == selector && !label->is_known)
			solver->facts[label->arm].target = SEVERAL_TARGETS;
	for (uint32_t i = 0; i < solver->function->nodes[selector].edge_count; i++)
		solver->facts[node_successor(solver->function, selector, i)].selector = selector;
	solver->facts[selector].target = default_target;
	solver->legs_stamp++;
}

static int compare_entries(const void *left, const void *right)
{
	const struct table_entry *a = left, *b = right;
	return COMPARE(a->block, b->block);
}

const struct table_entry *solver_table_of(const struct solver *solver, const struct fork *fork,
					  size_t *size)
{
	const struct table_entry *entries = solver->proc->evidence.table_entries;
	struct table_entry key = { solver->traces->junctions[fork->junction].block, 0 };
	size_t end = COUNT_UP_TO(entries, &key, compare_entries), first = end;
	while (first && entries[first - 1].block == key.block)
		first--;
	*size = end - first;
	return *size ? &entries[first] : NULL;
}

/* clang orders the values of a byte as if it had a sign. */
static bool changes_with_sign(const struct case_label *label)
{
	return label->low > INT8_MAX && label->high <= UINT8_MAX;
}

/* NULL if they would be the same. */
static struct case_label *signed_labels(const struct case_label *labels)
{
	bool changes = false;
	FOR_EACH(label, labels)
		changes |= changes_with_sign(label);
	struct case_label *all = NULL;
	FOR_EACH(label, changes ? labels : NULL) {
		arrput(all, *label);
		if (changes_with_sign(label)) {
			arrlast(all).low -= UINT8_MAX + 1;
			arrlast(all).high -= UINT8_MAX + 1;
		}
	}
	return all;
}

/* The check of its bounds was not about the value itself, but one that earlier code had lowered. */
static void forget_values(struct solver *solver, const struct fork *fork)
{
	FOR_EACH_OUT(out, solver, fork) {
		solver->states[out].possible_count = 0;
		solver->states[out].leaves_run = false;
	}
}

static void match_table(struct solver *solver, const struct fork *fork, const struct table *plain)
{
	struct table bytes = *plain;
	bytes.labels = signed_labels(plain->labels);
	int64_t bias, byte_bias;
	struct table_fit fit = find_bias(plain, &bias);
	if (bytes.labels && compare_fits(find_bias(&bytes, &byte_bias), fit) > 0)
		note_targets(solver, fork->node, &bytes, byte_bias);
	else if (fit.count)
		note_targets(solver, fork->node, plain, bias);
	if (!bytes.labels && fit.agreement > 0 && !fit.is_checked)
		forget_values(solver, fork);
	arrfree(bytes.labels);
}

/* That of the block's first code in the copy's own text, or NO_INDEX. */
static uint32_t first_node_of(const struct solver *solver, uint32_t index)
{
	const struct code_block *blocks = solver->proc->evidence.blocks;
	if (index >= arrlenu(blocks) || !blocks[index].landmark_count)
		return NO_INDEX;
	uint32_t first = blocks[index].first_landmark;
	return copy_of_landmark(solver->copies, first) == solver->index && solver->spans[first]
		       ? solver->spans[first]->node
		       : NO_INDEX;
}

/* The arm of the switch under which a node is written, or NO_INDEX. */
static uint32_t case_of(const struct source_function *function, uint32_t selector, uint32_t node)
{
	const struct node *head = &function->nodes[selector];
	const uint32_t *arms = &function->successors[head->first_edge];
	if (node == NO_INDEX || (head->post_dominator > selector && node >= head->post_dominator))
		return NO_INDEX;
	size_t count = count_up_to(arms, head->edge_count, sizeof(*arms), &node, compare_nodes);
	return count ? arms[count - 1] : NO_INDEX;
}

static int64_t checked_bias_of(const struct solver *solver, const struct fork *fork, size_t size)
{
	const struct fork *check =
		fork->first_in == NO_INDEX
			? NULL
			: fork_or_null(solver, solver->states[fork->first_in].from);
	if (!check || solver->function->nodes[fork->node].question.is_computed)
		return NO_BIAS;
	struct condition bounds = fork_condition(solver, check);
	return checks_bounds(bounds, size) && !bounds.is_computed ? -(int64_t)bounds.added
								  : NO_BIAS;
}

void solver_read_table(struct solver *solver, const struct fork *fork)
{
	size_t size;
	const struct table_entry *entries = solver_table_of(solver, fork, &size);
	if (!entries || size > LARGEST_TABLE)
		return;
	struct table table = { entries, size, .checked_bias = checked_bias_of(solver, fork, size) };
	for (size_t i = 0; i < size; i++)
		arrput(table.arms, case_of(solver->function, fork->node,
					   first_node_of(solver, entries[i].target)));
	FOR_EACH(label, solver->function->labels) {
		if (label->selector == fork->node && label->is_known)
			arrput(table.labels, *label);
		table.unknown_count += label->selector == fork->node && !label->is_known;
	}
	if (arrlenu(table.labels) <= LARGEST_TABLE)
		match_table(solver, fork, &table);
	arrfree(table.labels);
	arrfree(table.arms);
}

/* That of the last label before the block's first code, or NO_INDEX. */
static uint32_t switch_at(const struct solver *solver, uint32_t index)
{
	uint32_t node = first_node_of(solver, index);
	return node == NO_INDEX ? NO_INDEX : function_switch_before(solver->function, node);
}

/* That which most of the entries speak for, if there are several; or NO_INDEX. */
static uint32_t switch_of_entries(const struct solver *solver, const struct table_entry *entry,
				  const struct table_entry *end)
{
	uint32_t selector = NO_INDEX;
	size_t votes = 0;
	for (uint32_t last = NO_INDEX; entry < end; last = entry++->target) {
		uint32_t named =
			entry->target == last ? NO_INDEX : switch_at(solver, entry->target);
		if (named == NO_INDEX)
			continue;
		selector = votes ? selector : named;
		votes += named == selector ? 1 : -1;
	}
	return votes > 1 ? selector : NO_INDEX;
}

void solver_place_tables(struct solver *solver)
{
	const struct evidence *evidence = &solver->proc->evidence;
	const struct table_entry *entries = evidence->table_entries;
	for (size_t first = 0, end; solver->function->labels && first < arrlenu(entries);
	     first = end) {
		end = COUNT_UP_TO(entries, &entries[first], compare_entries);
		const struct code_block *block = &evidence->blocks[entries[first].block];
		uint32_t jump = block_last_landmark(block);
		if (block->landmark_count && landmark_at(solver, jump)->kind == LANDMARK_BRANCH &&
		    copy_of_landmark(solver->copies, jump) == solver->index &&
		    solver->jump_nodes[jump] == NO_INDEX)
			solver->jump_nodes[jump] =
				switch_of_entries(solver, &entries[first], &entries[end]);
	}
}

/* A chain of tests may become a table, whose jump has no position but that of its bounds. */
void solver_follow_bounds(struct solver *solver, const struct slice_state *state)
{
	const struct fork *check = &solver->forks[state->from];
	struct fork *jump = &solver->forks[state->to];
	size_t size;
	if (!jump->is_own_branch || jump->own_node != NO_INDEX || !check->is_own_branch ||
	    check->own_node == NO_INDEX || !solver_table_of(solver, jump, &size))
		return;
	if (checks_bounds(fork_condition(solver, check), size) &&
	    solver->function->nodes[check->own_node].kind == NODE_TEST &&
	    !solver->facts[check->own_node].is_pooled)
		jump->node = jump->own_node = check->own_node;
}

static bool names_a_case(const struct solver *solver, uint32_t selector, uint32_t target)
{
	for (uint32_t i = 0; i < solver->function->nodes[selector].edge_count; i++)
		if (solver->facts[node_successor(solver->function, selector, i)].target == target)
			return target != solver->facts[selector].target;
	return false;
}

bool solver_case_is_shared(const struct solver *solver, uint32_t arm)
{
	uint32_t selector = solver->facts[arm].selector, target = solver->facts[arm].target;
	if (selector == NO_INDEX || target >= SEVERAL_TARGETS)
		return false;
	size_t count = solver->facts[selector].target == target;
	for (uint32_t i = 0; i < solver->function->nodes[selector].edge_count; i++)
		count += solver->facts[node_successor(solver->function, selector, i)].target ==
			 target;
	return count > 1;
}

unsigned solver_case_cost(const struct solver *solver, uint32_t arm)
{
	const struct node_facts *facts = &solver->facts[arm];
	const struct slice_state *state = solver->current;
	uint32_t target = solver->copy->slices[state - solver->states].first_block;
	if (state->from == NO_INDEX || solver->forks[state->from].node != facts->selector ||
	    facts->target == target)
		return 0;
	if (facts->target < SEVERAL_TARGETS)
		return WRONG_CASE_COST;
	return names_a_case(solver, facts->selector, target) ? UNNAMED_CASE_COST : 0;
}
