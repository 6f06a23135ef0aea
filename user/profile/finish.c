/* Turns what a builder appended into a profile that keeps the promises of profile.h. */
#include "base/parallel.h"
#include "profile/index.h"
#include "profile/order.h"
#include "profile/shared_counts.h"
#include "profile/tidy.h"
#include "profile/tree_order.h"

#include <sys/param.h>

struct tidier {
	struct profile *profile;
	struct tree_order *order;
	bool *has_unmeasured; /* For each procedure: some point is. */
};

static bool is_unmeasured(const struct proc *proc, uint32_t point)
{
	return is_outcome(proc, point) ? proc->unmeasured : proc->points[point].unmeasured;
}

static void drop_meaningless_counts(const struct tidier *tidier, struct context *context)
{
	const struct proc *proc = &tidier->profile->procs[context->proc];
	bool has_unmeasured = tidier->has_unmeasured[context->proc];
	FOR_EACH(count, context->counts)
		count->value = has_unmeasured && is_unmeasured(proc, count->point)
				       ? 0
				       : count_add(count->value, 0);
	FOR_EACH(cut, context->cuts)
		if (proc->points[cut->point].unmeasured)
			cut->count = 0;
	for (size_t i = arrlenu(context->callees); i-- > 0;)
		if (!context->callees[i].count)
			arrdelswap(context->callees, i);
}

static void tidy_context(void *state, size_t index)
{
	const struct tidier *tidier = state;
	struct context *context = &tidier->profile->contexts[index];
	if (context->counts || tidier->has_unmeasured[context->proc])
		context_unshare(tidier->profile, context);
	drop_meaningless_counts(tidier, context);
	if (context->counts || context->cuts || context->callees || context->costs)
		context_tidy(context);
	context->calls = 0;
	tree_order_note(tidier->order, index);
}

static void tidy_contexts(struct profile *profile, struct tree_order *order)
{
	AUTO(free) bool *has_unmeasured = xcalloc(arrlenu(profile->procs), sizeof(bool));
	FOR_EACH(proc, profile->procs)
		FOR_EACH(point, proc->points)
			has_unmeasured[proc - profile->procs] |= point->unmeasured;
	parallel_for_many(arrlenu(profile->contexts), tidy_context,
			  &(struct tidier){ profile, order, has_unmeasured });
}

static void add_counts(struct proc *proc, const struct count *counts, uint64_t times)
{
	FOR_EACH(count, counts) {
		uint64_t *sum = proc_count_at(proc, count->point);
		*sum = count_add(*sum, count_multiply(count->value, times));
	}
}

/* The contexts that share a list of counts. */
struct sharers {
	uint32_t proc;
	uint32_t count;
};

static void sum_context(struct profile *profile, const struct context *context)
{
	struct proc *proc = &profile->procs[context->proc];
	FOR_EACH(call, context->callees) {
		struct context *callee = &profile->contexts[call->callee];
		struct proc *called = &profile->procs[callee->proc];
		callee->calls = count_add(callee->calls, call->count);
		called->calls = count_add(called->calls, call->count);
	}
	add_counts(proc, context->counts, 1);
	arrappend(proc->cuts, context->cuts);
	profile->max_stack_bytes = MAX(profile->max_stack_bytes, context->stack_bytes);
}

void profile_sum_contexts(struct profile *profile)
{
	size_t list_count = arrlenu(profile->shared_counts);
	AUTO(free) struct sharers *sharers = xcalloc(list_count, sizeof(*sharers));
	FOR_EACH(context, profile->contexts) {
		sum_context(profile, context);
		sharers[context->shared] =
			(struct sharers){ context->proc, sharers[context->shared].count + 1 };
	}
	for (size_t i = 1; i < list_count; i++)
		if (sharers[i].count)
			add_counts(&profile->procs[sharers[i].proc], profile->shared_counts[i],
				   sharers[i].count);
	FOR_EACH(proc, profile->procs)
		cuts_tidy(proc->cuts);
}

/* Keeps only the cuts at which a block changes between reached and not. */
static void reduce_cuts_to_once(struct proc *proc)
{
	uint64_t flow = 0;
	for (size_t i = 0; i < arrlenu(proc->cuts); i++) {
		struct cut *cut = &proc->cuts[i];
		if (i == 0 || cut[-1].point != cut->point)
			flow = proc->points[cut->point].count;
		bool was_reached = (int64_t)flow > 0;
		flow -= (uint64_t)cut->count;
		cut->count = was_reached - ((int64_t)flow > 0);
	}
	cuts_tidy(proc->cuts);
}

static void finish_proc(struct proc *proc, enum coverage coverage)
{
	FOR_EACH(point, proc->points)
		point->count = point->unmeasured ? 0 : count_add(point->count, 0);
	if (coverage != COVERAGE_ONCE)
		return;
	reduce_cuts_to_once(proc);
	arrfree(proc->comparisons);
	proc->calls = proc->calls > 0;
	FOR_EACH(point, proc->points)
		point->count = point->count > 0;
}

static void number_contexts(void *order)
{
	tree_order_number(order);
}

static void sum_procs(void *state)
{
	struct profile *profile = ((struct tree_order *)state)->profile;
	profile_sum_contexts(profile);
	FOR_EACH(proc, profile->procs)
		finish_proc(proc, profile->coverage);
}

static int compare_crashes(const void *left, const void *right)
{
	const struct crash *a = left, *b = right;
	return COMPARE(a->context, b->context) ?: COMPARE(a->vaddr, b->vaddr)
	    ?: COMPARE(a->signal, b->signal) ?: COMPARE(a->place.file, b->place.file) ?: COMPARE(a->place.line, b->place.line);
}

void profile_finish(struct profile *profile)
{
	profile_drop_child_index(profile);
	if (profile->coverage == COVERAGE_ONCE) {
		arrfree(profile->tests);
		FOR_EACH(context, profile->contexts)
			context->test = ROOT_TEST;
	}
	order_tables(profile);
	struct tree_order order = tree_order_begin(profile);
	tidy_contexts(profile, &order);
	parallel_both(sum_procs, number_contexts, &order);
	if (profile->coverage != COVERAGE_DYNAMIC) {
		FOR_EACH(context, profile->contexts) {
			context->shared = 0;
			arrfree(context->counts);
			arrfree(context->cuts);
		}
	}
	tree_order_apply(&order);
	ARRAY_SORT(profile->crashes, compare_crashes);
}
