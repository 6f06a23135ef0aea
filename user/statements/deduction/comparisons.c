#include "statements/deduction/comparisons.h"

#include "base/search.h"

static int compare_offsets(const void *left, const void *right)
{
	return COMPARE(((const struct landmark *)left)->offset,
		       ((const struct landmark *)right)->offset);
}

static uint32_t landmark_of(const struct evidence *evidence, const struct comparison *comparison)
{
	const struct code_block *block = &evidence->blocks[comparison->block];
	const struct landmark *first = evidence->landmarks + block->first_landmark;
	size_t count =
		count_up_to(first, block->landmark_count, sizeof(*first),
			    &(struct landmark){ .offset = comparison->offset }, compare_offsets);
	return count && first[count - 1].kind != LANDMARK_STATEMENT
		       ? block->first_landmark + count - 1
		       : NO_INDEX;
}

static int compare_placed(const void *left, const void *right)
{
	const struct placed_comparison *a = left, *b = right;
	return COMPARE(a->copy, b->copy) ?: COMPARE(a->index, b->index);
}

uint32_t comparison_end(const struct proc *proc, uint32_t index)
{
	const struct comparison *all = proc->comparisons;
	while (++index < arrlenu(all) && comparison_is_bin(&all[index - 1]) &&
	       comparison_is_bin(&all[index]) && all[index].constant > all[index - 1].constant)
		;
	return index;
}

uint64_t comparison_held(const struct proc *proc, uint32_t index)
{
	uint64_t total = 0;
	for (uint32_t end = comparison_end(proc, index); index < end; index++)
		total = count_add(total, proc->comparisons[index].counts[true]);
	return total;
}

/* A merged run may not have counted it, nor a context that was interrupted beside it. */
static bool was_always_seen(const struct proc *proc, uint32_t index)
{
	const struct comparison *first = &proc->comparisons[index];
	uint32_t point = proc->evidence.blocks[first->block].point;
	uint64_t seen = count_add(first->counts[false], comparison_held(proc, index));
	return seen &&
	       seen == block_count_at(proc, NULL, point, proc->points[point].vaddr + first->offset);
}

/* The select that reads the comparison, or for a histogram also the jump; or NO_INDEX. */
static uint32_t reader_of(const struct evidence *evidence, const struct comparison *comparison)
{
	const struct code_block *block = &evidence->blocks[comparison->block];
	for (uint32_t at = block->first_landmark;
	     at < block->first_landmark + block->landmark_count; at++) {
		const struct landmark *landmark = &evidence->landmarks[at];
		if (landmark->offset > comparison->offset &&
		    (landmark->kind == LANDMARK_SELECT ||
		     (landmark->kind == LANDMARK_BRANCH && comparison_is_bin(comparison))))
			return at;
	}
	return NO_INDEX;
}

static void place_at(struct solver *solver, uint32_t index, uint32_t landmark, uint32_t other)
{
	if (landmark == NO_INDEX)
		return;
	struct placed_comparison placed = { copy_of_landmark(solver->copies, landmark), index,
					    landmark, other };
	if (comparison_is_bin(&solver->proc->comparisons[index]))
		arrput(solver->histograms, placed);
	else
		arrput(solver->comparisons, placed);
}

/* A comparison may have the position of what it loads, as in an accessor, and its reader the
 * test's. */
void solver_place_comparisons(struct solver *solver)
{
	const struct proc *proc = solver->proc;
	for (uint32_t index = 0; index < arrlenu(proc->comparisons);
	     index = comparison_end(proc, index)) {
		const struct comparison *comparison = &proc->comparisons[index];
		if (comparison->block >= arrlenu(proc->evidence.blocks) ||
		    !was_always_seen(proc, index))
			continue;
		uint32_t landmark = landmark_of(&proc->evidence, comparison);
		place_at(solver, index, landmark, NO_INDEX);
		place_at(solver, index, reader_of(&proc->evidence, comparison), landmark);
	}
	ARRAY_SORT(solver->comparisons, compare_placed);
	ARRAY_SORT(solver->histograms, compare_placed);
}

struct placed_range solver_placed_in(const struct placed_comparison *list, uint32_t copy)
{
	const struct placed_comparison last = { copy, .index = NO_INDEX };
	size_t end = COUNT_UP_TO(list, &last, compare_placed), first = end;
	while (first && list[first - 1].copy == copy)
		first--;
	return first < end ? (struct placed_range){ &list[first], &list[end] }
			   : (struct placed_range){ 0 };
}
