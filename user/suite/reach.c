#include "suite/reach.h"

#include "profile/tests.h"

int slot_count_compare(const void *left, const void *right)
{
	const struct slot_count *a = left, *b = right;
	return COMPARE(a->slot, b->slot);
}

static void add_up(struct slot_count *counts)
{
	size_t kept = 0;
	ARRAY_SORT(counts, slot_count_compare);
	FOR_EACH(count, counts) {
		if (kept && counts[kept - 1].slot == count->slot)
			counts[kept - 1].count = count_add(counts[kept - 1].count, count->count);
		else
			counts[kept++] = *count;
	}
	arrtruncate(counts, kept);
}

/* A long list is added up before it has to grow, since many contexts run the same lines. */
static void add_count(struct slot_count **counts, struct slot_count count)
{
	if (arrlenu(*counts) >= 1024 && arrlenu(*counts) == arrcap(*counts)) {
		add_up(*counts);
		arrsetcap(*counts, 2 * arrlenu(*counts));
	}
	arrput(*counts, count);
}

static bool *find_routed_procs(const struct routes *routes)
{
	bool *is_routed = xcalloc(arrlenu(routes->procs), sizeof(*is_routed));
	for (size_t proc = 0; proc < arrlenu(routes->procs); proc++)
		FOR_EACH(slot, routes->procs[proc])
			is_routed[proc] |= *slot != NO_INDEX;
	return is_routed;
}

static void gather(struct suite_reach *reach, const struct tally *tally)
{
	struct inlined_cases inlined = inlined_cases_new(reach->profile);
	AUTO(free) bool *is_routed = find_routed_procs(&reach->routes);
	AUTO(arrfree) struct item_count *counted = NULL;
	FOR_EACH(context, reach->profile->contexts) {
		const struct proc_counts *counts = &tally->procs[context->proc];
		if (!is_routed[context->proc] || (!context->calls && !context->counts))
			continue;
		proc_counts_in(counts, context, &counted);
		proc_doubts_in(counts, context, &counted);
		FOR_EACH(count, counted) {
			uint32_t slot = reach->routes.procs[context->proc][count->item];
			const struct item *item = &counts->items[count->item];
			uint32_t test = inlined_cases_owner(&inlined, context, item->place.scope);
			uint32_t untold = routes_untold_arms(&reach->routes, tally, item);
			for (uint32_t i = 0; untold != NO_INDEX && i < 2; i++)
				add_count(&reach->own[test], (struct slot_count){ untold + i, 0 });
			if (slot != NO_INDEX)
				add_count(&reach->own[test],
					  (struct slot_count){ slot, count->count });
		}
	}
	inlined_cases_release(&inlined);
}

struct suite_reach *suite_reach_new(const struct view *view)
{
	const struct profile *profile = view->profile;
	size_t count = arrlenu(profile->tests);
	struct suite_reach *reach = xcalloc(1, sizeof(*reach));
	*reach = (struct suite_reach){ .profile = profile,
				       .routes = routes_find(view),
				       .is_listed = tests_listed(profile),
				       .children = xcalloc(count, sizeof(*reach->children)),
				       .own = xcalloc(count, sizeof(struct slot_count *)) };
	reach->is_line = xcalloc(arrlenu(reach->routes.totals), sizeof(bool));
	FOR_EACH(file, view->tally->files) {
		const uint32_t *slots = reach->routes.files[file - view->tally->files].lines;
		FOR_EACH(line, file->lines)
			reach->is_line[slots[line - file->lines]] = !line->is_heading;
	}
	gather(reach, view->tally);
	for (uint32_t test = 0; test < count; test++) {
		add_up(reach->own[test]);
		if (test != ROOT_TEST)
			arrput(reach->children[profile->tests[test].parent], test);
	}
	return reach;
}

void suite_reach_free(struct suite_reach *reach)
{
	if (!reach)
		return;
	for (size_t test = 0; test < arrlenu(reach->profile->tests); test++) {
		arrfree(reach->own[test]);
		arrfree(reach->children[test]);
	}
	routes_release(&reach->routes);
	free(reach->own);
	free(reach->children);
	free(reach->is_line);
	free(reach->is_listed);
	free(reach);
}

struct slot_count *suite_reach_within(const struct suite_reach *reach, uint32_t test)
{
	struct slot_count *counts = NULL;
	AUTO(arrfree) uint32_t *pending = NULL;
	for (arrput(pending, test); arrlenu(pending);) {
		uint32_t next = arrpop(pending);
		FOR_EACH(count, reach->own[next])
			arrput(counts, *count);
		FOR_EACH(child, reach->children[next])
			arrput(pending, *child);
	}
	if (reach->children[test])
		add_up(counts);
	return counts;
}

const struct slot_count *suite_reach_at(const struct suite_reach *reach, uint32_t test,
					uint32_t slot)
{
	const struct slot_count *own = reach->own[test], key = { slot, 0 };
	return own ? bsearch(&key, own, arrlenu(own), sizeof(*own), slot_count_compare) : NULL;
}

uint32_t suite_line_slot(const struct suite_reach *reach, const struct tally *tally,
			 const struct tally_file *file, uint32_t line)
{
	const struct file_slots *slots = &reach->routes.files[file - tally->files];
	const struct tally_line *found = tally_line_at(file, line);
	if (found)
		return slots->lines[found - file->lines];
	FOR_EACH(marker, file->markers)
		if (marker->line == line)
			return slots->first_marker + (marker - file->markers);
	return NO_INDEX;
}

static uint32_t common_holder(const struct profile *profile, uint32_t a, uint32_t b)
{
	while (a != b) {
		uint32_t *later = a > b ? &a : &b;
		*later = profile->tests[*later].parent;
	}
	return a;
}

/* For each slot, one more than the least test that holds all who reached it; or 0. */
static uint32_t *find_holders(const struct suite_reach *reach)
{
	uint32_t *holders = xcalloc(arrlenu(reach->routes.totals), sizeof(*holders));
	for (uint32_t test = 0; test < arrlenu(reach->profile->tests); test++) {
		FOR_EACH(count, reach->own[test]) {
			uint32_t *holder = &holders[count->slot];
			if (count->count)
				*holder = 1 + common_holder(reach->profile, test,
							    *holder ? *holder - 1 : test);
		}
	}
	return holders;
}

struct test_lines *suite_count_lines(const struct suite_reach *reach)
{
	struct test_lines *lines = xcalloc(arrlenu(reach->profile->tests), sizeof(*lines));
	AUTO(free) uint32_t *holders = find_holders(reach);
	for (uint32_t test = 0; test < arrlenu(reach->profile->tests); test++) {
		AUTO(arrfree)
		struct slot_count *counts =
			reach->is_listed[test] ? suite_reach_within(reach, test) : NULL;
		FOR_EACH(count, counts) {
			if (!count->count || !reach->is_line[count->slot])
				continue;
			lines[test].reached++;
			lines[test].alone +=
				test_is_within(reach->profile, holders[count->slot] - 1, test);
		}
	}
	return lines;
}
