#include "drain/comparisons.h"

static enum relation relation_of(const struct select *select)
{
	if (select->condition == CONDITION_EQUAL)
		return select->has_constant ? RELATION_EQUAL_TO_CONSTANT : RELATION_EQUAL;
	return select->has_constant ? RELATION_BELOW_CONSTANT : RELATION_ORDER;
}

static struct comparison comparison_of(const struct select *select)
{
	bool includes_constant = select->condition == CONDITION_NOT_ABOVE ||
				 select->condition == CONDITION_NOT_GREATER;
	return (struct comparison){ select->block,
				    select->offset,
				    (int32_t)((uint32_t)select->constant + includes_constant),
				    relation_of(select),
				    { 0 } };
}

static void add_bins(struct proc *proc, const struct histogram *histogram)
{
	for (int32_t start = 0; start < BYTE_VALUES; start++) {
		if (!value_set_has(&histogram->starts, start))
			continue;
		bool is_asked = start == histogram->span[0] || start == histogram->span[1];
		arrput(proc->comparisons,
		       ((struct comparison){ histogram->block, histogram->offset, start,
					     .relation = is_asked ? RELATION_IN_ASKED_BIN
								  : RELATION_IN_BIN }));
	}
}

void comparisons_add(struct proc *proc, const struct counter_plan *counter_plan)
{
	if (proc->comparisons)
		return;
	FOR_EACH(select, counter_plan->selects)
		arrput(proc->comparisons, comparison_of(select));
	FOR_EACH(histogram, counter_plan->histograms)
		add_bins(proc, histogram);
}

/*
 * False if it is not known: a break beside the instruction may have come before a count or after.
 */
static bool count_passes(const struct graph *graph, uint32_t block, uint32_t insn,
			 const struct solution *solution, uint64_t *out)
{
	uint32_t arc = block_arc(graph, block);
	*out = solution->arcs[arc];
	FOR_EACH(item, solution->breaks) {
		if (item->insn == insn || item->insn == insn + 1)
			return false;
		if (item->insn > insn && item->insn <= block_last_index(&graph->blocks[block]))
			*out += item->count;
	}
	return solution->is_known[arc];
}

static void count_selects(const struct counted_function *function,
			  const struct counter_plan *counter_plan, const struct solution *solution,
			  const uint64_t *readings, struct count **counts)
{
	FOR_EACH(select, counter_plan->selects) {
		uint32_t point = arrlenu(function->origins) + 2 * (select - counter_plan->selects);
		uint64_t passes, holds = readings[select_counter(counter_plan, select)];
		if (select->is_unseen ||
		    !count_passes(function->graph, select->block, select->insn, solution,
				  &passes) ||
		    holds > passes)
			continue;
		if (holds < passes)
			arrput(*counts, ((struct count){ point, passes - holds }));
		if (holds)
			arrput(*counts, ((struct count){ point + 1, holds }));
	}
}

static void count_bins(const struct counted_function *function,
		       const struct counter_plan *counter_plan, const struct solution *solution,
		       const uint64_t *readings, struct count **counts)
{
	FOR_EACH(histogram, counter_plan->histograms) {
		const uint64_t *bins = readings + first_bin_counter(counter_plan, histogram);
		uint32_t first = arrlenu(counter_plan->selects) + histogram->first_bin;
		uint64_t passes, sum = 0;
		for (uint32_t i = 0; i < histogram->bin_count; i++)
			sum += bins[i];
		if (!count_passes(function->graph, histogram->block, histogram->insn, solution,
				  &passes) ||
		    sum != passes)
			continue;
		for (uint32_t i = 0; i < histogram->bin_count; i++)
			if (bins[i])
				arrput(*counts, ((struct count){ arrlenu(function->origins) +
									 2 * (first + i) + 1,
								 bins[i] }));
	}
}

void comparisons_count(const struct counted_function *function,
		       const struct counter_plan *counter_plan, const struct solution *solution,
		       const uint64_t *readings, struct count **counts)
{
	count_selects(function, counter_plan, solution, readings, counts);
	if (counter_plan->counts_bins)
		count_bins(function, counter_plan, solution, readings, counts);
}
