#include "profile/tidy.h"

#include <string.h>

/* How to treat one kind of item. */
struct list_kind {
	size_t size;
	int (*compare)(const void *a, const void *b);
	void (*add)(void *sum, const void *item);
	bool (*is_zero)(const void *item);
};

/* Inlined so that each kind gets direct calls: this runs over every count of every context. */
static inline __attribute__((always_inline)) void tidy(void *list, struct list_kind kind)
{
	char *items = list;
	size_t count = arrlenu(items), sorted = 1, kept = 0;
	if (!count)
		return;
	while (kept < count && !(kind.is_zero && kind.is_zero(items + kept * kind.size)) &&
	       (!kept ||
		kind.compare(items + (kept - 1) * kind.size, items + kept * kind.size) < 0))
		kept++;
	if (kept == count)
		return;
	kept = 0;
	while (sorted < count &&
	       kind.compare(items + (sorted - 1) * kind.size, items + sorted * kind.size) <= 0)
		sorted++;
	if (sorted < count)
		array_sort(items, count, kind.size, kind.compare);
	for (size_t i = 0; i < count;) {
		char *sum = memmove(items + kept * kind.size, items + i++ * kind.size, kind.size);
		while (i < count && kind.compare(sum, items + i * kind.size) == 0)
			kind.add(sum, items + i++ * kind.size);
		kept += !kind.is_zero || !kind.is_zero(sum);
	}
	arrtruncate(items, kept);
}

static int compare_counts(const void *left, const void *right)
{
	const struct count *a = left, *b = right;
	return COMPARE(a->point, b->point);
}

static void add_count(void *sum, const void *item)
{
	struct count *count = sum;
	count->value = count_add(count->value, ((const struct count *)item)->value);
}

static bool count_is_zero(const void *item)
{
	return !((const struct count *)item)->value;
}

static int compare_cuts(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;
	return COMPARE(a->point, b->point) ?: COMPARE(a->vaddr, b->vaddr);
}

static void add_cut(void *sum, const void *item)
{
	struct cut *cut = sum;
	cut->count = (int64_t)((uint64_t)cut->count + (uint64_t)((const struct cut *)item)->count);
}

static bool cut_is_zero(const void *item)
{
	return !((const struct cut *)item)->count;
}

static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return COMPARE(a->site, b->site) ?: COMPARE(a->callee, b->callee);
}

static void add_call(void *sum, const void *item)
{
	struct call *call = sum;
	call->count = count_add(call->count, ((const struct call *)item)->count);
}

static int compare_costs(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;
	return COMPARE(a->event, b->event) ?: COMPARE(a->vaddr, b->vaddr) ?: COMPARE(a->is_untraced, b->is_untraced);
}

static void add_cost(void *sum, const void *item)
{
	struct cost *cost = sum;
	cost->value = count_add(cost->value, ((const struct cost *)item)->value);
}

static bool cost_is_zero(const void *item)
{
	return !((const struct cost *)item)->value;
}

void cuts_tidy(struct cut *cuts)
{
	tidy(cuts, (struct list_kind){ sizeof(*cuts), compare_cuts, add_cut, cut_is_zero });
}

void calls_tidy(struct call *calls)
{
	tidy(calls, (struct list_kind){ sizeof(*calls), compare_calls, add_call, NULL });
}

void context_tidy(struct context *context)
{
	tidy(context->counts,
	     (struct list_kind){ sizeof(struct count), compare_counts, add_count, count_is_zero });
	tidy(context->costs,
	     (struct list_kind){ sizeof(struct cost), compare_costs, add_cost, cost_is_zero });
	cuts_tidy(context->cuts);
	calls_tidy(context->callees);
}
