/*
 * Functions are paired by name, so that two builds can be compared. Contexts are paired by laying
 * both trees over each other: each node of the overlay gathers what either profile has there.
 */
#include "profile/diff.h"

#include "base/text.h"
#include "profile/tidy.h"

#include <string.h>

enum {
	SIDES = 2
};

struct pair {
	uint32_t procs[SIDES]; /* NO_INDEX where a profile lacks the function. */
	uint32_t *partners;    /* For each of the second's points, the first's or NO_INDEX. */
	bool *has_partner;     /* For each of the first's points. */
};

struct node {
	uint32_t pair;
	uint32_t contexts[SIDES]; /* One of those that were gathered, or NO_INDEX. */
	struct context gathered[SIDES];
};

struct node_key {
	uint32_t parent, site, pair;
};

struct node_entry {
	struct node_key key;
	uint32_t value;
};

struct comparer {
	const struct profile *profiles[SIDES];
	bool only_reached; /* One of them is a `once` profile. */
	struct pair *pairs;
	uint32_t *pair_of[SIDES];
	struct node *nodes;
	struct node_entry *node_index;
	struct profile_diff result;
};

struct named_proc {
	const struct proc *proc;
	const char *file;
	uint32_t index;
};

static int compare_names(const struct named_proc *a, const struct named_proc *b)
{
	return strcmp(a->proc->name, b->proc->name) ?: strcmp(a->file, b->file)
	    ?: text_compare(a->proc->mercury.module, b->proc->mercury.module)
	    ?: text_compare(a->proc->mercury.type, b->proc->mercury.type)
	    ?: COMPARE(a->proc->mercury.kind, b->proc->mercury.kind)
	    ?: COMPARE(a->proc->mercury.arity, b->proc->mercury.arity)
	    ?: COMPARE(a->proc->mercury.mode, b->proc->mercury.mode);
}

static int compare_named_procs(const void *left, const void *right)
{
	const struct named_proc *a = left, *b = right;
	return compare_names(a, b) ?: COMPARE(a->index, b->index);
}

static struct named_proc *procs_by_name(const struct profile *profile)
{
	struct named_proc *named = NULL;
	for (size_t i = ROOT_PROC + 1; i < arrlenu(profile->procs); i++) {
		const struct proc *proc = &profile->procs[i];
		const char *file =
			proc->file == NO_INDEX ? "" : basename(profile->files[proc->file].path);
		arrput(named, ((struct named_proc){ proc, file, i }));
	}
	ARRAY_SORT(named, compare_named_procs);
	return named;
}

static void add_pair(struct comparer *comparer, uint32_t first, uint32_t second)
{
	struct pair pair = { .procs = { first, second } };
	for (int side = 0; side < SIDES; side++)
		if (pair.procs[side] != NO_INDEX)
			comparer->pair_of[side][pair.procs[side]] = arrlenu(comparer->pairs);
	arrput(comparer->pairs, pair);
}

static void pair_procs(struct comparer *comparer)
{
	AUTO(arrfree) struct named_proc *first = procs_by_name(comparer->profiles[0]);
	AUTO(arrfree) struct named_proc *second = procs_by_name(comparer->profiles[1]);
	add_pair(comparer, ROOT_PROC, ROOT_PROC);
	for (size_t i = 0, j = 0; i < arrlenu(first) || j < arrlenu(second);) {
		int order = COMPARE(i == arrlenu(first), j == arrlenu(second))
				    ?: compare_names(&first[i], &second[j]);
		add_pair(comparer, order <= 0 ? first[i].index : NO_INDEX,
			 order >= 0 ? second[j].index : NO_INDEX);
		i += order <= 0;
		j += order >= 0;
	}
}

static const struct proc *proc_of(const struct comparer *comparer, const struct pair *pair,
				  int side)
{
	static const struct proc absent;
	return pair->procs[side] == NO_INDEX ? &absent
					     : &comparer->profiles[side]->procs[pair->procs[side]];
}

/* `where` has the kind, the point and the values; it is named in the given side's terms. */
static void report(struct comparer *comparer, int side, const struct pair *pair, uint32_t context,
		   struct difference where)
{
	for (int i = 0; i < SIDES && comparer->only_reached && where.kind != DIFFERENT_CODE; i++)
		where.values[i] = where.values[i] > 0;
	if (where.values[0] == where.values[1] && where.kind != DIFFERENT_CODE)
		return;
	where.profile = comparer->profiles[side];
	where.proc = pair->procs[side];
	where.context = context;
	arrput(comparer->result.differences, where);
}

/* The next point at or after `from`, or the end of the list. */
static size_t next_point(const struct proc *proc, size_t from, bool only_markers)
{
	while (from < arrlenu(proc->points) && only_markers &&
	       proc->points[from].kind != POINT_MARKER)
		from++;
	return from;
}

/* Pairs the points in order. If one run has no blocks, its markers are all there is to pair. */
static bool pair_points(struct pair *pair, const struct proc *a, const struct proc *b)
{
	size_t a_count = arrlenu(a->points), b_count = arrlenu(b->points);
	if (!a_count || !b_count)
		return true;
	bool only_markers = a->points[0].kind == POINT_MARKER || b->points[0].kind == POINT_MARKER;
	AUTO(free) bool *has_partner = xcalloc(a_count, sizeof(bool));
	AUTO(free)
	uint32_t *partners =
		memset(xcalloc(b_count, sizeof(uint32_t)), 0xff, b_count * sizeof(uint32_t));
	size_t i = next_point(a, 0, only_markers), j = next_point(b, 0, only_markers);
	while (i < a_count && j < b_count && a->points[i].kind == b->points[j].kind) {
		partners[j] = i;
		has_partner[i] = !a->points[i].unmeasured && !b->points[j].unmeasured;
		i = next_point(a, i + 1, only_markers);
		j = next_point(b, j + 1, only_markers);
	}
	if (i < a_count || j < b_count)
		return false;
	pair->partners = TAKE(partners);
	pair->has_partner = TAKE(has_partner);
	return true;
}

/* The first profile's index for a point that both measured, or NO_INDEX. */
static uint32_t common_point(const struct pair *pair, int side, uint32_t point)
{
	if (!pair->partners)
		return NO_INDEX;
	point = side ? pair->partners[point] : point;
	return point != NO_INDEX && pair->has_partner[point] ? point : NO_INDEX;
}

/* Cuts are compared by block, since their addresses need not agree. */
static void compare_cuts(struct comparer *comparer, const struct pair *pair, uint32_t context,
			 const struct cut *const cuts[SIDES])
{
	if (comparer->profiles[0]->coverage != comparer->profiles[1]->coverage &&
	    comparer->only_reached)
		return;
	AUTO(arrfree) struct cut *both = NULL;
	for (int side = 0; side < SIDES; side++)
		FOR_EACH(cut, cuts[side])
			if (common_point(pair, side, cut->point) != NO_INDEX)
				arrput(both, ((struct cut){ common_point(pair, side, cut->point),
							    side, cut->count }));
	cuts_tidy(both);
	for (size_t i = 0; i < arrlenu(both);) {
		struct difference difference = { DIFFERENT_CUT, .point = both[i].point };
		for (; i < arrlenu(both) && both[i].point == difference.point; i++)
			difference.values[both[i].vaddr] = both[i].count;
		report(comparer, 0, pair, context, difference);
	}
}

static void compare_sums(struct comparer *comparer, struct pair *pair)
{
	const struct proc *a = proc_of(comparer, pair, 0), *b = proc_of(comparer, pair, 1);
	comparer->result.unmeasured += a->unmeasured != b->unmeasured;
	if (!a->unmeasured && !b->unmeasured)
		report(comparer, !a->name, pair, NO_INDEX,
		       (struct difference){ DIFFERENT_CALLS, .values = { a->calls, b->calls } });
	if (!pair_points(pair, a, b) && (a->calls || b->calls))
		report(comparer, 0, pair, NO_INDEX,
		       (struct difference){ DIFFERENT_CODE,
					    .values = { arrlenu(a->points), arrlenu(b->points) } });
	for (size_t j = 0; pair->partners && j < arrlenu(b->points); j++) {
		uint32_t i = pair->partners[j];
		if (i == NO_INDEX)
			continue;
		comparer->result.unmeasured += a->points[i].unmeasured != b->points[j].unmeasured;
		if (pair->has_partner[i])
			report(comparer, 0, pair, NO_INDEX,
			       (struct difference){
				       DIFFERENT_COUNT, .point = i,
				       .values = { a->points[i].count, b->points[j].count } });
	}
	compare_cuts(comparer, pair, NO_INDEX, (const struct cut *[]){ a->cuts, b->cuts });
}

/* Sites are paired in order too, and by line where the two builds have different numbers. */
static uint32_t site_key(const struct comparer *comparer, uint32_t pair, int side, uint32_t site)
{
	const struct proc *own = proc_of(comparer, &comparer->pairs[pair], side);
	const struct proc *other = proc_of(comparer, &comparer->pairs[pair], !side);
	return arrlenu(own->sites) == arrlenu(other->sites) ? site : own->sites[site].place.line;
}

static uint32_t node_at(struct comparer *comparer, struct node_key key)
{
	if (hmgeti(comparer->node_index, key) < 0) {
		hmput(comparer->node_index, key, arrlenu(comparer->nodes));
		arrput(comparer->nodes,
		       ((struct node){ key.pair, .contexts = { NO_INDEX, NO_INDEX } }));
	}
	return hmget(comparer->node_index, key);
}

/* Counts are gathered under the first profile's indices, and recursion under its site's key. */
static void gather(struct comparer *comparer, int side, uint32_t index, const uint32_t *node_of)
{
	const struct profile *profile = comparer->profiles[side];
	const struct context *context = &profile->contexts[index];
	struct node *node = &comparer->nodes[node_of[index]];
	const struct pair *pair = &comparer->pairs[node->pair];
	struct context *sum = &node->gathered[side];
	node->contexts[side] = index;
	sum->calls = count_add(sum->calls, context->calls);
	FOR_EACH(count, context->counts)
		if (!is_outcome(&profile->procs[context->proc], count->point) &&
		    common_point(pair, side, count->point) != NO_INDEX)
			arrput(sum->counts, ((struct count){ common_point(pair, side, count->point),
							     count->value }));
	FOR_EACH(cut, context->cuts)
		arrput(sum->cuts, *cut);
	FOR_EACH(call, context->callees)
		if (call_is_recursive(profile, index, call))
			arrput(sum->callees,
			       ((struct call){ site_key(comparer, node->pair, side, call->site),
					       node_of[call->callee], call->count }));
	context_tidy(sum);
}

static void overlay(struct comparer *comparer, int side)
{
	const struct context *contexts = comparer->profiles[side]->contexts;
	AUTO(arrfree) uint32_t *node_of = NULL;
	FOR_EACH(context, contexts) {
		struct node_key key = { .parent = NO_INDEX,
					.pair = comparer->pair_of[side][context->proc] };
		if (context->parent != NO_INDEX) {
			key.parent = node_of[context->parent];
			key.site = site_key(comparer, comparer->nodes[key.parent].pair, side,
					    context->site);
		}
		arrput(node_of, node_at(comparer, key));
	}
	for (size_t i = 0; i < arrlenu(contexts); i++)
		gather(comparer, side, i, node_of);
}

static void compare_counts(struct comparer *comparer, const struct node *node)
{
	const struct count *a = node->gathered[0].counts, *b = node->gathered[1].counts;
	for (size_t i = 0, j = 0; i < arrlenu(a) || j < arrlenu(b);) {
		int order = COMPARE(i == arrlenu(a), j == arrlenu(b))
				    ?: COMPARE(a[i].point, b[j].point);
		struct difference difference = { DIFFERENT_COUNT,
						 .point = order <= 0 ? a[i].point : b[j].point };
		difference.values[0] = order <= 0 ? a[i++].value : 0;
		difference.values[1] = order >= 0 ? b[j++].value : 0;
		report(comparer, 0, &comparer->pairs[node->pair], node->contexts[0], difference);
	}
}

static void compare_recursion(struct comparer *comparer, const struct node *node)
{
	const struct call *a = node->gathered[0].callees, *b = node->gathered[1].callees;
	for (size_t i = 0, j = 0; i < arrlenu(a) || j < arrlenu(b);) {
		int order = COMPARE(i == arrlenu(a), j == arrlenu(b)) ?: COMPARE(a[i].site, b[j].site) ?: COMPARE(a[i].callee, b[j].callee);
		struct difference difference = { .kind = DIFFERENT_RECURSION };
		difference.values[0] = order <= 0 ? a[i++].count : 0;
		difference.values[1] = order >= 0 ? b[j++].count : 0;
		report(comparer, 0, &comparer->pairs[node->pair], node->contexts[0], difference);
	}
}

/* For a context that one profile lacks, its calls say it all. */
static void compare_node(struct comparer *comparer, const struct node *node)
{
	const struct pair *pair = &comparer->pairs[node->pair];
	const struct context *a = &node->gathered[0], *b = &node->gathered[1];
	int side = node->contexts[0] == NO_INDEX;
	report(comparer, side, pair, node->contexts[side],
	       (struct difference){ DIFFERENT_CALLS, .values = { a->calls, b->calls } });
	if (node->contexts[0] == NO_INDEX || node->contexts[1] == NO_INDEX)
		return;
	compare_recursion(comparer, node);
	compare_counts(comparer, node);
	compare_cuts(comparer, pair, node->contexts[0], (const struct cut *[]){ a->cuts, b->cuts });
}

static void comparer_release(struct comparer *comparer)
{
	FOR_EACH(pair, comparer->pairs) {
		free(pair->partners);
		free(pair->has_partner);
	}
	for (int side = 0; side < SIDES; side++) {
		FOR_EACH(node, comparer->nodes)
			context_release(&node->gathered[side]);
		free(comparer->pair_of[side]);
	}
	arrfree(comparer->pairs);
	arrfree(comparer->nodes);
	hmfree(comparer->node_index);
}

struct profile_diff profile_compare(const struct profile *first, const struct profile *second)
{
	struct comparer comparer = {
		.profiles = { first, second },
		.only_reached =
			first->coverage == COVERAGE_ONCE || second->coverage == COVERAGE_ONCE,
		.pair_of = { xcalloc(arrlenu(first->procs), sizeof(uint32_t)),
			     xcalloc(arrlenu(second->procs), sizeof(uint32_t)) },
	};
	bool has_no_points = first->coverage == COVERAGE_NONE || second->coverage == COVERAGE_NONE;
	comparer.result.by_context =
		!comparer.only_reached && (first->coverage == second->coverage || has_no_points);
	pair_procs(&comparer);
	FOR_EACH(pair, comparer.pairs)
		compare_sums(&comparer, pair);
	for (int side = 0; side < SIDES && comparer.result.by_context; side++)
		overlay(&comparer, side);
	FOR_EACH(node, comparer.nodes)
		compare_node(&comparer, node);
	comparer_release(&comparer);
	return comparer.result;
}
