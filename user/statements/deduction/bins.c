/*
 * A histogram says how often the value of a run lay in each bin, and the source says which way
 * those values take. Values that an earlier jump has led away are counted by their own arms. If all
 * these add up to the times that the run began, each of its arms is a sum of them.
 */
#include "statements/deduction/comparisons.h"
#include "statements/deduction/deduction.h"
#include "statements/deduction/sums.h"
#include "statements/values.h"

#include <string.h>

enum {
	HIGH_BYTE = 128,
	MOST_NODES = 1024,
};

/* What the comparison of a histogram admits. */
struct asked_span {
	int32_t start, end;
};

/* Some of the times that the run began. */
struct part {
	struct sum sum;
	bool *values; /* Those that it may have had. */
};

/* Of the times that one run began. */
struct division {
	struct solver *solver;
	struct node_sums *sums;
	uint32_t run;
	int32_t *values;
	uint32_t node_count;	  /* From the run's first on. */
	bool *passes;		  /* For each value, which of those nodes it does. */
	struct asked_span *spans; /* Of the histograms that the parts are from. */
	struct part *parts;
	bool *is_seen; /* For each value: some part may have it. */
	uint64_t total;
};

static const struct comparison *bin_at(const struct division *division, uint32_t index)
{
	return &division->solver->proc->comparisons[index];
}

static bool passes(const struct division *division, size_t value, uint32_t node)
{
	return division->passes[value * division->node_count + node - division->run];
}

static bool follow_values(struct division *division)
{
	AUTO(arrfree) uint32_t *passed = NULL;
	const struct source_function *function = division->solver->function;
	FOR_EACH(value, division->values)
		run_follow(function, division->run, *value, &passed);
	FOR_EACH(node, passed)
		if (*node - division->run >= division->node_count)
			division->node_count = *node - division->run + 1;
	if (division->node_count > MOST_NODES)
		return false;
	division->passes = xcalloc(arrlenu(division->values) * division->node_count, sizeof(bool));
	ptrdiff_t value = -1;
	FOR_EACH(node, passed) {
		value += *node == division->run;
		division->passes[value * division->node_count + *node - division->run] = true;
	}
	return true;
}

/* Whether the source tells the value from the one before it. */
static bool is_bound(const struct division *division, int32_t value)
{
	for (size_t i = 1; i < arrlenu(division->values); i++)
		if (division->values[i] == value && division->values[i - 1] == value - 1)
			return memcmp(&division->passes[i * division->node_count],
				      &division->passes[(i - 1) * division->node_count],
				      division->node_count) != 0;
	return false;
}

static bool starts_bin(const struct division *division, uint32_t first, uint32_t end, int32_t value)
{
	while (first < end && bin_at(division, first)->constant < value)
		first++;
	return first < end && bin_at(division, first)->constant == value;
}

/* Every histogram has a bin that starts at 0, and one at HIGH_BYTE. */
static bool just_misses(const struct division *division, uint32_t first, uint32_t end,
			int32_t value)
{
	bool is_beside = false;
	for (int32_t other = value - 1; other <= value + 1; other += 2)
		is_beside |= other % HIGH_BYTE && starts_bin(division, first, end, other);
	return is_beside && !starts_bin(division, first, end, value);
}

/* Otherwise it may be another value's, or differ from the run's by a constant that was added. */
static bool has_bounds_of_run(const struct division *division, uint32_t first)
{
	uint32_t end = comparison_end(division->solver->proc, first);
	bool has_any = false;
	for (uint32_t i = first + 1; i < end; i++) {
		const struct comparison *bin = bin_at(division, i);
		has_any |= bin->relation == RELATION_IN_ASKED_BIN;
		if (bin->relation == RELATION_IN_ASKED_BIN && !is_bound(division, bin->constant))
			return false;
	}
	FOR_EACH(value, division->values)
		if (*value > 0 && *value <= UINT8_MAX && is_bound(division, *value) &&
		    just_misses(division, first, end, *value))
			return false;
	return has_any;
}

/* No type is known, and the code may even extend a negative byte with zeros. */
static bool *values_of_bin(const struct division *division, uint32_t index, uint32_t end,
			   bool has_no_sign)
{
	int64_t start = bin_at(division, index)->constant;
	int64_t next = index + 1 < end ? bin_at(division, index + 1)->constant : INT64_MAX;
	bool may_be_negative = index + 1 == end || (start >= HIGH_BYTE && !has_no_sign);
	size_t count = arrlenu(division->values);
	bool *values = xcalloc(count, sizeof(*values));
	/* Each stands for all up to the next, and the first for all before it as well. */
	for (size_t i = 0; i < count; i++)
		values[i] = ((!i || division->values[i] < next) &&
			     (i + 1 == count || division->values[i + 1] > start)) ||
			    (may_be_negative && (!i || division->values[i] < 0));
	return values;
}

static void add_part(struct division *division, struct part part)
{
	for (size_t i = 0; i < arrlenu(division->values); i++)
		division->is_seen[i] |= part.values[i];
	division->total = count_add(division->total, part.sum.total);
	arrput(division->parts, part);
}

static bool is_unseen(const struct division *division, const bool *values)
{
	for (size_t i = 0; i < arrlenu(division->values); i++)
		if (values[i] && division->is_seen[i])
			return false;
	return true;
}

static void free_parts(struct part **parts)
{
	FOR_EACH(part, *parts) {
		arrfree(part->sum.terms);
		free(part->values);
	}
	arrfree(*parts);
}

static struct asked_span span_of(const struct proc *proc, uint32_t first)
{
	struct asked_span span = { 0 };
	for (uint32_t end = comparison_end(proc, first); first < end; first++)
		if (proc->comparisons[first].relation == RELATION_IN_ASKED_BIN)
			span = (struct asked_span){ span.end, proc->comparisons[first].constant };
	return span;
}

static struct part *parts_of_histogram(const struct division *division, uint32_t first)
{
	const struct proc *proc = division->solver->proc;
	uint32_t end = comparison_end(proc, first);
	bool has_no_sign = span_of(proc, first).end > HIGH_BYTE;
	struct part *parts = NULL;
	for (uint32_t i = first; i < end; i++) {
		if (!bin_at(division, i)->counts[true])
			continue;
		struct part part = { .sum.total = bin_at(division, i)->counts[true],
				     .values = values_of_bin(division, i, end, has_no_sign) };
		arrput(part.sum.terms, ((struct term){ .point = outcome_point(proc, i, true) }));
		arrput(parts, part);
	}
	return parts;
}

/* One that follows another sees its values again. Duplicated code asks the same in each copy. */
static void add_histogram(struct division *division, uint32_t first)
{
	struct part *parts = parts_of_histogram(division, first);
	struct asked_span span = span_of(division->solver->proc, first);
	bool is_new = true;
	FOR_EACH(part, parts)
		is_new &= is_unseen(division, part->values);
	FOR_EACH(other, division->spans)
		is_new |= other->start == span.start && other->end == span.end;
	if (is_new)
		arrput(division->spans, span);
	while (is_new && arrlenu(parts))
		add_part(division, arrpop(parts));
	free_parts(&parts);
}

static void add_arms(struct division *division)
{
	const struct solver *solver = division->solver;
	for (uint32_t arm = division->run; arm < division->run + division->node_count; arm++) {
		const struct node *node = &solver->function->nodes[arm];
		if (node->kind != NODE_ARM || node->run != division->run ||
		    !solver->facts[arm].total || solver->facts[arm].doubt ||
		    solver->facts[arm].total > solver->facts[division->run].total - division->total)
			continue;
		struct part part = { .values = xcalloc(arrlenu(division->values), sizeof(bool)) };
		for (size_t i = 0; i < arrlenu(division->values); i++)
			part.values[i] = passes(division, i, arm);
		if (is_unseen(division, part.values)) {
			sum_include(&part.sum, &division->sums[arm].count);
			add_part(division, part);
		} else {
			free(part.values);
		}
	}
}

/* The busiest comes first, as it follows no other. */
static uint32_t *usable_histograms(const struct division *division)
{
	const struct proc *proc = division->solver->proc;
	uint32_t *usable = NULL;
	FOR_EACH(first, division->sums[division->run].histograms) {
		size_t at = 0;
		while (at < arrlenu(usable) &&
		       comparison_held(proc, usable[at]) >= comparison_held(proc, *first))
			at++;
		if (has_bounds_of_run(division, *first))
			arrins(usable, at, *first);
	}
	return usable;
}

static bool divide_run(struct division *division, const uint32_t *histograms)
{
	uint64_t wanted = division->sums[division->run].count.total;
	FOR_EACH(first, histograms)
		add_histogram(division, *first);
	if (division->total < wanted)
		add_arms(division);
	return division->total == wanted;
}

/* Adds the parts that surely pass the node. False if others may. */
static bool sum_parts(const struct division *division, uint32_t node, struct sum *sum)
{
	bool is_whole = true;
	FOR_EACH(part, division->parts) {
		bool ways[2] = { false, false };
		for (size_t i = 0; i < arrlenu(division->values); i++)
			ways[passes(division, i, node)] |= part->values[i];
		if (!ways[false])
			sum_include(sum, &part->sum);
		is_whole &= ways[false] != ways[true];
	}
	return is_whole;
}

static void settle_run(const struct division *division)
{
	struct solver *solver = division->solver;
	for (uint32_t node = division->run + 1; node < division->run + division->node_count;
	     node++) {
		struct sum sum = { 0 };
		if (solver->function->nodes[node].run != division->run)
			continue;
		if (sum_parts(division, node, &sum))
			sums_prove(solver, division->sums, node, &sum);
		else
			sums_recount(solver, division->sums, node, &sum, DOUBT_NO_JUMP);
		arrfree(sum.terms);
	}
}

/* An operand before it may be asked later, unless that is what makes it safe to load the value. */
static bool may_be_hoisted(const struct source_function *function, uint32_t run)
{
	const struct node *nodes = function->nodes;
	for (uint32_t at = nodes[run].first_sibling; at < run; at++)
		if (nodes[at].kind == NODE_TEST &&
		    (!nodes[run].has_address || nodes[at].hidden_test_count > 1))
			return true;
	return false;
}

static void take_histograms(struct solver *solver, struct node_sums *sums, uint32_t run)
{
	if (!sums[run].histograms || solver->function->nodes[run].question.is_sum ||
	    solver_asks_about_derived(solver, run) || !solver->facts[run].total ||
	    solver->facts[run].doubt || may_be_hoisted(solver->function, run))
		return;
	AUTO(arrfree) int32_t *values = run_values(solver->function, run, false);
	AUTO(free) bool *is_seen = xcalloc(arrlenu(values), sizeof(*is_seen));
	struct division division = { solver, sums, run, values, .is_seen = is_seen };
	if (!values || !follow_values(&division))
		return;
	AUTO(arrfree) uint32_t *histograms = usable_histograms(&division);
	if (histograms && divide_run(&division, histograms))
		settle_run(&division);
	free_parts(&division.parts);
	arrfree(division.spans);
	free(division.passes);
}

/* The run at whose position the landmark is, or 0. */
static uint32_t run_at(const struct solver *solver, uint32_t landmark)
{
	uint32_t node = solver_branch_node(solver, landmark);
	return node == NO_INDEX ? 0 : solver->function->nodes[node].run;
}

void solver_count_bins(struct solver *solver)
{
	struct placed_range own = solver_placed_in(solver->histograms, solver->index);
	if (!own.first)
		return;
	struct node_sums *sums = sums_new(solver);
	for (const struct placed_comparison *placed = own.first; placed < own.end; placed++) {
		uint32_t run = run_at(solver, placed->landmark), **known = &sums[run].histograms;
		if (run && (!*known || arrlast(*known) != placed->index))
			arrput(*known, placed->index);
	}
	sums_finish(solver, sums, take_histograms);
}
