#include "plan/selects.h"

#include "base/search.h"

/* The last instruction of the block, before this one, that changes a flag; or NO_INDEX. */
static uint32_t comparison_before(const struct graph *graph, const struct block *block,
				  uint32_t insn)
{
	while (insn-- > block->first_insn)
		if (graph->insns[insn].writes & REGSET_FLAGS)
			return insn;
	return NO_INDEX;
}

/* Whether the rest of the block reads the condition, or its opposite, from these flags. */
static bool is_read_after(const struct graph *graph, const struct block *block, uint32_t insn,
			  uint8_t condition)
{
	while (++insn <= block_last_index(block) && !(graph->insns[insn].writes & REGSET_FLAGS))
		if (condition_base(graph->insns[insn].condition) == condition)
			return true;
	return false;
}

/*
 * Where the values compared are also those to choose from, as in a minimum, a tie has the same
 * result either way. The compiler may then count it to the other side than the source does.
 */
static bool may_move_ties(const struct insn *comparison, const struct insn *reader)
{
	return condition_base(reader->condition) != CONDITION_EQUAL && reader->width > 1 &&
	       comparison->reads & reader->reads & REGSET_GENERAL;
}

/* The flags of arithmetic may stand for several tests at once, as those of an `or` do. */
static bool only_compares(const struct insn *insn)
{
	return !(insn->writes & REGSET_GENERAL) && !insn->stores;
}

/* A jump on the same condition has arms. The equality of reals takes two conditions. */
static void add_select(const struct graph *graph, const struct block *block, uint32_t insn,
		       struct select **selects)
{
	const struct insn *reader = &graph->insns[insn];
	uint8_t condition = condition_base(reader->condition);
	if (is_read_after(graph, block, insn, condition))
		return;
	uint32_t index = comparison_before(graph, block, insn);
	if (index == NO_INDEX || reader->reads & ~graph->insns[index].writes & REGSET_FLAGS ||
	    is_read_after(graph, block, index, CONDITION_UNORDERED))
		return;
	const struct insn *comparison = &graph->insns[index];
	bool has_immediate =
		comparison->action == ACTION_COMPARE && comparison->source == IN_IMMEDIATE;
	struct select select = { block - graph->blocks,
				 comparison->vaddr - block->vaddr,
				 insn,
				 .constant = has_immediate ? (int32_t)comparison->immediate : 0,
				 .has_constant = has_immediate || comparison->action == ACTION_TEST,
				 .condition = condition };
	if (only_compares(comparison) &&
	    (select.has_constant || !may_move_ties(comparison, reader)))
		arrput(*selects, select);
}

struct select *selects_find(const struct graph *graph)
{
	struct select *selects = NULL;
	FOR_EACH(block, graph->blocks)
		for (uint32_t i = block->first_insn; i <= block_last_index(block); i++)
			if (graph->insns[i].selects && graph->insns[i].condition != CONDITION_OTHER)
				add_select(graph, block, i, &selects);
	return arrtrim(selects);
}

static int compare_insns(const void *a, const void *b)
{
	return COMPARE(((const struct select *)a)->insn, ((const struct select *)b)->insn);
}

const struct select *selects_at(const struct select *selects, uint32_t insn)
{
	size_t count = COUNT_UP_TO(selects, &(struct select){ .insn = insn }, compare_insns);
	return count && selects[count - 1].insn == insn ? &selects[count - 1] : NULL;
}
