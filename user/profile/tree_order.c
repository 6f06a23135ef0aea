#include "profile/tree_order.h"

#include "base/parallel.h"
#include "profile/order.h"
#include "profile/tidy.h"

struct tree_order tree_order_begin(struct profile *profile)
{
	size_t count = arrlenu(profile->contexts);
	return (struct tree_order){ profile, xcalloc(count, sizeof(uint32_t)),
				    xcalloc(count, sizeof(bool)), xcalloc(count, sizeof(bool)),
				    xcalloc(count, sizeof(uint32_t)) };
}

#define SET(flag) __atomic_store_n(&(flag), true, __ATOMIC_RELAXED)

void tree_order_note(struct tree_order *order, uint32_t index)
{
	const struct profile *profile = order->profile;
	const struct context *context = &profile->contexts[index];
	bool has_counts = context->shared || arrlenu(context->counts) || arrlenu(context->cuts);
	order->parents[index] = context->parent;
	if (profile->coverage == COVERAGE_ONCE)
		return;
	if ((has_counts && profile->coverage == COVERAGE_DYNAMIC) || arrlenu(context->callees) ||
	    arrlenu(context->costs))
		SET(order->is_kept[index]);
	FOR_EACH(call, context->callees) {
		SET(order->is_kept[call->callee]);
		if (!call_is_recursive(profile, index, call))
			SET(order->is_linked[call->callee]);
	}
}

static int compare_siblings(const void *left, const void *right, void *contexts)
{
	uint32_t i = *(const uint32_t *)left, j = *(const uint32_t *)right;
	const struct context *a = (struct context *)contexts + i,
			     *b = (struct context *)contexts + j;
	return COMPARE(a->site, b->site) ?: COMPARE(a->label, b->label) ?: COMPARE(a->test, b->test) ?: COMPARE(a->proc, b->proc)
	    ?: COMPARE(i, j);
}

static void sort_siblings(uint32_t *siblings, size_t count, struct context *contexts)
{
	size_t sorted = 1;
	while (sorted < count &&
	       compare_siblings(&siblings[sorted - 1], &siblings[sorted], contexts) < 0)
		sorted++;
	if (sorted < count)
		qsort_r(siblings, count, sizeof(*siblings), compare_siblings, contexts);
}

/* Context i's children are list[starts[i]] up to list[starts[i + 1]]. */
struct families {
	uint32_t *starts;
	uint32_t *list;
};

static struct families group_by_parent(const struct tree_order *order, size_t count)
{
	uint32_t *starts = xcalloc(count + 1, sizeof(*starts));
	uint32_t *list = xcalloc(count, sizeof(*list));
	for (size_t i = 1; i < count; i++)
		starts[order->parents[i]] += order->is_kept[i];
	for (size_t i = 0; i < count; i++)
		starts[i + 1] += starts[i];
	for (size_t i = count - 1; i > 0; i--)
		if (order->is_kept[i])
			list[--starts[order->parents[i]]] = i;
	return (struct families){ starts, list };
}

/* Also keeps the ancestors of what is kept. The caller frees the result. */
static uint32_t *measure_subtrees(struct tree_order *order, size_t count)
{
	uint32_t *sizes = xcalloc(count, sizeof(*sizes));
	FOR_EACH(crash, order->profile->crashes)
		order->is_kept[crash->context] |= order->profile->coverage != COVERAGE_ONCE;
	for (size_t i = count - 1; i > 0; i--) {
		if (!order->is_kept[i])
			continue;
		order->is_kept[order->parents[i]] = true;
		sizes[order->parents[i]] += ++sizes[i];
	}
	return sizes;
}

void tree_order_number(struct tree_order *order)
{
	size_t count = arrlenu(order->profile->contexts);
	AUTO(free) uint32_t *sizes = measure_subtrees(order, count);
	memset(order->places + 1, 0xff, (count - 1) * sizeof(*order->places));
	struct families families = group_by_parent(order, count);
	for (size_t i = 0; i < count; i++) {
		uint32_t *children = families.list + families.starts[i];
		size_t child_count = families.starts[i + 1] - families.starts[i];
		sort_siblings(children, child_count, order->profile->contexts);
		uint32_t next = order->places[i] + 1;
		for (size_t k = 0; k < child_count; next += sizes[children[k++]])
			order->places[children[k]] = next;
	}
	free(families.starts);
	free(families.list);
}

/* A frame that was live before tracing began has no call that leads to it. */
static void link_children(const struct tree_order *order)
{
	struct context *contexts = order->profile->contexts;
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(contexts); i++)
		if (order->is_kept[i] && !order->is_linked[i])
			arrput(contexts[contexts[i].parent].callees,
			       ((struct call){ .site = contexts[i].site, .callee = i }));
}

struct mover {
	const struct tree_order *order;
	struct context *ordered;
};

static void move_context(void *state, size_t index)
{
	const struct mover *mover = state;
	const struct tree_order *order = mover->order;
	struct context *context = &order->profile->contexts[index];
	if (order->places[index] == NO_INDEX) {
		context_release(context);
		return;
	}
	context->parent = index_map(order->places, context->parent);
	size_t kept = 0;
	FOR_EACH(call, context->callees) {
		call->callee = order->places[call->callee];
		if (call->callee != NO_INDEX)
			context->callees[kept++] = *call;
	}
	arrtruncate(context->callees, kept);
	calls_tidy(context->callees);
	mover->ordered[order->places[index]] = *context;
}

static void renumber_crashes(const struct tree_order *order)
{
	FOR_EACH(crash, order->profile->crashes) {
		crash->context = order->places[crash->context];
		if (crash->context == NO_INDEX) {
			crash->context = ROOT_CONTEXT;
			crash->place.scope = NO_INDEX;
		}
	}
}

void tree_order_apply(struct tree_order *order)
{
	struct profile *profile = order->profile;
	size_t count = arrlenu(profile->contexts), kept = 0;
	struct mover mover = { order, NULL };
	for (size_t i = 0; i < count; i++)
		kept += order->places[i] != NO_INDEX;
	arrsetlen(mover.ordered, kept);
	link_children(order);
	parallel_for_many(count, move_context, &mover);
	renumber_crashes(order);
	arrfree(profile->contexts);
	profile->contexts = mover.ordered;
	free(order->parents);
	free(order->is_kept);
	free(order->is_linked);
	free(order->places);
}
