/*
 * A case that only sets a value may have no landmark, but a switch's table still says where it
 * leads. The compiler has subtracted something from the case's value to index the table. That
 * amount is the one with which the table fits the source's labels.
 */
#include "base/search.h"
#include "statements/solver/solver.h"

#include <sys/param.h>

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
};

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

/* How many entries the labels account for with this bias, or 0 if they contradict the table. */
static size_t fit_labels(const struct table *table, int64_t bias, uint32_t *default_target)
{
	bool is_labelled[LARGEST_TABLE] = { 0 };
	uint32_t arm = NO_INDEX, target = NO_INDEX;
	size_t count = 0;
	FOR_EACH(label, table->labels) {
		for (int64_t i = MAX(label->low - bias, 0);
		     i <= label->high - bias && i < table->size; i++, count++) {
			if (is_labelled[i] ||
			    (label->arm == arm && table->entries[i].target != target))
				return 0;
			is_labelled[i] = true;
			arm = label->arm;
			target = table->entries[i].target;
		}
	}
	return has_one_default(table, is_labelled, default_target) ? count : 0;
}

/* A table starts at 0, at a label, or just before one if some are unknown. Returns how many
 * entries the best of those accounts for, or 0 if two are as good. */
static size_t find_bias(const struct table *table, int64_t *bias)
{
	uint32_t default_target;
	size_t best = fit_labels(table, *bias = 0, &default_target);
	bool is_clear = true;
	FOR_EACH(label, table->labels) {
		for (int64_t tried = (int64_t)label->low - MIN(table->unknown_count, 2);
		     tried <= label->low; tried++) {
			size_t count =
				tried == *bias ? 0 : fit_labels(table, tried, &default_target);
			if (count < best || !count)
				continue;
			is_clear = count > best;
			best = count;
			*bias = tried;
		}
	}
	return is_clear ? best : 0;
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

static void match_table(struct solver *solver, uint32_t selector, const struct table *plain)
{
	struct table bytes = *plain;
	bytes.labels = signed_labels(plain->labels);
	int64_t bias, byte_bias;
	size_t fit = find_bias(plain, &bias);
	if (bytes.labels && find_bias(&bytes, &byte_bias) > fit)
		note_targets(solver, selector, &bytes, byte_bias);
	else if (fit)
		note_targets(solver, selector, plain, bias);
	arrfree(bytes.labels);
}

void solver_read_table(struct solver *solver, const struct fork *fork)
{
	size_t size;
	const struct table_entry *entries = solver_table_of(solver, fork, &size);
	if (!entries || size > LARGEST_TABLE)
		return;
	struct table table = { entries, size, NULL, 0 };
	FOR_EACH(label, solver->function->labels) {
		if (label->selector == fork->node && label->is_known)
			arrput(table.labels, *label);
		table.unknown_count += label->selector == fork->node && !label->is_known;
	}
	if (arrlenu(table.labels) <= LARGEST_TABLE)
		match_table(solver, fork->node, &table);
	arrfree(table.labels);
}

static int compare_arms(const void *left, const void *right)
{
	const struct case_label *a = left, *b = right;
	return COMPARE(a->arm, b->arm);
}

/* That of the last label before the block's first code, or NO_INDEX. */
static uint32_t switch_at(const struct solver *solver, uint32_t index)
{
	const struct code_block *blocks = solver->proc->evidence.blocks;
	if (index >= arrlenu(blocks) || !blocks[index].landmark_count)
		return NO_INDEX;
	uint32_t first = blocks[index].first_landmark;
	if (copy_of_landmark(solver->copies, first) != solver->index || !solver->spans[first])
		return NO_INDEX;
	struct case_label key = { .arm = solver->spans[first]->node };
	size_t count = COUNT_UP_TO(solver->function->labels, &key, compare_arms);
	return count ? solver->function->labels[count - 1].selector : NO_INDEX;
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
		uint32_t jump = block->first_landmark + block->landmark_count - 1;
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
	struct condition bounds = fork_condition(solver, check);
	if (bounds.relation == RELATION_BELOW_CONSTANT && (size_t)bounds.constant == size &&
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
