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

void comparisons_add(struct proc *proc, const struct select *selects)
{
	for (size_t i = arrlenu(proc->comparisons); i < arrlenu(selects); i++)
		arrput(proc->comparisons, comparison_of(&selects[i]));
}

/* False if it is not known: a break beside the select may have come before its count or after. */
static bool count_passes(const struct graph *graph, const struct select *select,
			 const struct solution *solution, uint64_t *out)
{
	uint32_t arc = block_arc(graph, select->block);
	*out = solution->arcs[arc];
	FOR_EACH(item, solution->breaks) {
		if (item->insn == select->insn || item->insn == select->insn + 1)
			return false;
		if (item->insn > select->insn &&
		    item->insn <= block_last_index(&graph->blocks[select->block]))
			*out += item->count;
	}
	return solution->is_known[arc] && !select->is_unseen;
}

void comparisons_count(const struct counted_function *function,
		       const struct counter_plan *counter_plan, const struct solution *solution,
		       const uint64_t *readings, struct count **counts)
{
	FOR_EACH(select, counter_plan->selects) {
		uint32_t point = arrlenu(function->origins) + 2 * (select - counter_plan->selects);
		uint64_t passes, holds = readings[select_counter(counter_plan, select)];
		if (!count_passes(function->graph, select, solution, &passes) || holds > passes)
			continue;
		if (holds < passes)
			arrput(*counts, ((struct count){ point, passes - holds }));
		if (holds)
			arrput(*counts, ((struct count){ point + 1, holds }));
	}
}
