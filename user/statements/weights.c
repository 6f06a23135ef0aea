#include "statements/weights.h"

#include "base/search.h"

static int compare_counts(const void *left, const void *right)
{
	const struct count *a = left, *b = right;
	return COMPARE(a->point, b->point);
}

uint64_t point_count_in(const struct proc *proc, const struct context *context, uint32_t point)
{
	if (!context)
		return *proc_count_at(proc, point);
	size_t after =
		COUNT_UP_TO(context->counts, &(struct count){ .point = point }, compare_counts);
	return after && context->counts[after - 1].point == point ? context->counts[after - 1].value
								  : 0;
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return COMPARE(a->point, b->point) ?: COMPARE(a->vaddr, b->vaddr);
}

uint64_t block_count_at(const struct proc *proc, const struct context *context, uint32_t point,
			uint64_t vaddr)
{
	if (!is_outcome(proc, point) && proc->points[point].unmeasured)
		return 0;
	const struct cut *cuts = context ? context->cuts : proc->cuts;
	uint64_t count = point_count_in(proc, context, point);
	for (size_t i = COUNT_UP_TO(cuts, (&(struct cut){ point, vaddr, 0 }), compare_cuts);
	     i > 0 && cuts[i - 1].point == point; i--)
		count -= (uint64_t)cuts[i - 1].count;
	return count > COUNT_MAX ? 0 : count;
}

uint64_t weight_in(const struct weights *weights, uint32_t index, const struct context *context)
{
	const struct weight *weight = &weights->all[index];
	uint64_t sums[2] = { 0 };
	for (uint32_t i = 0; i < weight->term_count; i++) {
		const struct term *term = &weights->terms[weight->first_term + i];
		uint64_t count =
			term->point != CALLS_POINT
				? block_count_at(weights->proc, context, term->point, term->vaddr)
			: context ? context->calls
				  : weights->proc->calls;
		sums[term->is_negative] = count_add(sums[term->is_negative],
						    count_multiply(count, term->repeats + 1));
	}
	return sums[0] > sums[1] && !weight->is_unmeasured ? sums[0] - sums[1] : 0;
}

uint32_t weights_add(struct weights *weights, const struct term *terms, size_t count)
{
	const struct proc *proc = weights->proc;
	struct weight weight = { .first_term = arrlenu(weights->terms), .term_count = count };
	for (size_t i = 0; i < count; i++) {
		arrput(weights->terms, terms[i]);
		weight.is_unmeasured |=
			terms[i].point == CALLS_POINT || is_outcome(proc, terms[i].point)
				? proc->unmeasured
				: proc->points[terms[i].point].unmeasured;
	}
	uint32_t index = arrlenu(weights->all);
	arrput(weights->all, weight);
	weights->all[index].total = weight_in(weights, index, NULL);
	return index;
}

uint32_t weights_scale(struct weights *weights, uint32_t index, uint32_t factor)
{
	AUTO(arrfree) struct term *terms = NULL;
	for (uint32_t i = 0; i < weights->all[index].term_count; i++) {
		arrput(terms, weights->terms[weights->all[index].first_term + i]);
		arrlast(terms).repeats = count_multiply(arrlast(terms).repeats + 1, factor) - 1;
	}
	return weights_add(weights, terms, arrlenu(terms));
}

void weights_release(struct weights *weights)
{
	arrfree(weights->all);
	arrfree(weights->terms);
}
