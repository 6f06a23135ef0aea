/* Turns what a builder appended into a profile that keeps the promises of profile.h. */
#include "base/parallel.h"
#include "profile/index.h"
#include "profile/order.h"
#include "profile/tidy.h"

#include <sys/param.h>

struct tidier {
	struct profile *profile;
	bool *has_unmeasured; /* For each procedure: some point is. */
};

static void drop_meaningless_counts(const struct tidier *tidier, struct context *context)
{
	const struct point *points = tidier->profile->procs[context->proc].points;
	bool has_unmeasured = tidier->has_unmeasured[context->proc];
	FOR_EACH(count, context->counts)
		count->value = has_unmeasured && points[count->point].unmeasured
				       ? 0
				       : count_add(count->value, 0);
	FOR_EACH(cut, context->cuts)
		if (points[cut->point].unmeasured)
			cut->count = 0;
	for (size_t i = arrlenu(context->callees); i-- > 0;)
		if (!context->callees[i].count)
			arrdelswap(context->callees, i);
}

static void tidy_context(void *state, size_t index)
{
	const struct tidier *tidier = state;
	drop_meaningless_counts(tidier, &tidier->profile->contexts[index]);
	context_tidy(&tidier->profile->contexts[index]);
}

static void tidy_contexts(struct profile *profile)
{
	AUTO(free) bool *has_unmeasured = xcalloc(arrlenu(profile->procs), sizeof(bool));
	FOR_EACH(proc, profile->procs)
		FOR_EACH(point, proc->points)
			has_unmeasured[proc - profile->procs] |= point->unmeasured;
	parallel_for_many(arrlenu(profile->contexts), tidy_context,
			  &(struct tidier){ profile, has_unmeasured });
	FOR_EACH(context, profile->contexts)
		profile->max_stack_bytes = MAX(profile->max_stack_bytes, context->stack_bytes);
}

void profile_sum_contexts(struct profile *profile)
{
	FOR_EACH(context, profile->contexts)
		context->calls = 0;
	FOR_EACH(context, profile->contexts) {
		struct proc *proc = &profile->procs[context->proc];
		FOR_EACH(call, context->callees) {
			struct context *callee = &profile->contexts[call->callee];
			struct proc *called = &profile->procs[callee->proc];
			callee->calls = count_add(callee->calls, call->count);
			called->calls = count_add(called->calls, call->count);
		}
		FOR_EACH(count, context->counts) {
			struct point *point = &proc->points[count->point];
			point->count = count_add(point->count, count->value);
		}
		FOR_EACH(cut, context->cuts)
			arrput(proc->cuts, *cut);
	}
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
	proc->calls = proc->calls > 0;
	FOR_EACH(point, proc->points)
		point->count = point->count > 0;
}

/* The caller frees the result, which marks the contexts in or below which something happened. */
static bool *find_active_contexts(const struct profile *profile)
{
	bool *active = xcalloc(arrlenu(profile->contexts), sizeof(*active));
	active[ROOT_CONTEXT] = true;
	if (profile->coverage == COVERAGE_ONCE)
		return active;
	FOR_EACH(crash, profile->crashes)
		active[crash->context] = true;
	for (size_t i = arrlenu(profile->contexts) - 1; i > ROOT_CONTEXT; i--) {
		const struct context *context = &profile->contexts[i];
		active[i] |= context->calls || arrlenu(context->counts) || arrlenu(context->cuts) ||
			     arrlenu(context->callees) || arrlenu(context->costs);
		active[context->parent] |= active[i];
	}
	return active;
}

/* A frame that was live before tracing began has no call that leads to it. */
static void link_children(struct profile *profile)
{
	size_t count = arrlenu(profile->contexts);
	AUTO(free) bool *linked = xcalloc(count, sizeof(*linked));
	for (size_t i = 0; i < count; i++)
		FOR_EACH(call, profile->contexts[i].callees)
			linked[call->callee] |= !call_is_recursive(profile, i, call);
	for (size_t i = ROOT_CONTEXT + 1; i < count; i++) {
		const struct context *child = &profile->contexts[i];
		struct call link = { .site = child->site, .callee = i };
		if (!linked[i])
			arrput(profile->contexts[child->parent].callees, link);
	}
	FOR_EACH(context, profile->contexts)
		calls_tidy(context->callees);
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
	tidy_contexts(profile);
	profile_sum_contexts(profile);
	FOR_EACH(proc, profile->procs)
		finish_proc(proc, profile->coverage);
	if (profile->coverage != COVERAGE_DYNAMIC) {
		FOR_EACH(context, profile->contexts) {
			arrfree(context->counts);
			arrfree(context->cuts);
		}
	}
	AUTO(free) bool *active = find_active_contexts(profile);
	order_contexts(profile, active);
	link_children(profile);
	ARRAY_SORT(profile->crashes, compare_crashes);
}
