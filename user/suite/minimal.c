/*
 * The smallest set is a hard problem. This takes the test that adds most, again and again, and then
 * drops each that later ones have made needless. What a program does outside its cases comes with
 * any of them, so it needs no choosing, but a program needs some case.
 */
#include "suite/minimal.h"

#include "profile/tests.h"

struct candidate {
	uint32_t test;
	uint32_t *slots;
	size_t gain; /* No less than what it would add. */
};

struct cover {
	struct candidate *candidates;
	uint32_t *reachers; /* For each slot, how many of the chosen reach it. */
};

static void add_slots(uint32_t **slots, const struct slot_count *counts, uint32_t *seen_by,
		      uint32_t test)
{
	FOR_EACH(count, counts) {
		if (count->count && seen_by[count->slot] != test)
			arrput(*slots, count->slot);
		seen_by[count->slot] = count->count ? test : seen_by[count->slot];
	}
}

/* What the holders of a test reach themselves is the same for all below them: one slot for each. */
static void add_holders(const struct suite_reach *reach, uint32_t test, uint32_t **slots)
{
	const struct profile *profile = reach->profile;
	size_t first = arrlenu(reach->routes.totals);
	uint32_t program = test_holder(profile, test, ROLE_PROGRAM);
	if (program && reach->own[test_shared_program(profile, program)])
		arrput(*slots, first + test_shared_program(profile, program));
	if (profile->tests[test].is_merged)
		arrput(*slots, first + test);
	while ((test = profile->tests[test].parent))
		if (reach->own[test] && test != test_shared_program(profile, program))
			arrput(*slots, first + test);
}

static struct candidate *list_candidates(const struct suite_reach *reach)
{
	const struct profile *profile = reach->profile;
	struct candidate *candidates = NULL;
	AUTO(free) uint32_t *seen_by = xcalloc(arrlenu(reach->routes.totals), sizeof(*seen_by));
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++) {
		if (!reach->is_listed[test] || reach->is_listed[profile->tests[test].parent])
			continue;
		struct candidate candidate = { .test = test };
		AUTO(arrfree) struct slot_count *counts = suite_reach_within(reach, test);
		add_slots(&candidate.slots, counts, seen_by, test);
		add_holders(reach, test, &candidate.slots);
		candidate.gain = arrlenu(candidate.slots);
		arrput(candidates, candidate);
	}
	return candidates;
}

static size_t count_with(const struct cover *cover, const struct candidate *candidate,
			 uint32_t reachers)
{
	size_t count = 0;
	FOR_EACH(slot, candidate->slots)
		count += cover->reachers[*slot] == reachers;
	return count;
}

/* Gains only fall, so one that is no more than the best need not be counted again. */
static struct candidate *best_candidate(const struct cover *cover)
{
	struct candidate *best = NULL;
	FOR_EACH(candidate, cover->candidates) {
		if (candidate->gain > (best ? best->gain : 0))
			candidate->gain = count_with(cover, candidate, 0);
		if (candidate->gain > (best ? best->gain : 0))
			best = candidate;
	}
	return best;
}

bool *suite_minimal(const struct suite_reach *reach)
{
	size_t test_count = arrlenu(reach->profile->tests);
	bool *is_chosen = xcalloc(test_count, sizeof(*is_chosen));
	struct cover cover = { list_candidates(reach),
			       xcalloc(arrlenu(reach->routes.totals) + test_count,
				       sizeof(uint32_t)) };
	AUTO(arrfree) struct candidate **taken = NULL;
	for (struct candidate *best; (best = best_candidate(&cover)); arrput(taken, best))
		FOR_EACH(slot, best->slots)
			cover.reachers[*slot]++;
	FOR_EACH(candidate, taken) {
		is_chosen[(*candidate)->test] = count_with(&cover, *candidate, 1);
		FOR_EACH(slot, (*candidate)->slots)
			cover.reachers[*slot] -= !is_chosen[(*candidate)->test];
	}
	FOR_EACH(candidate, cover.candidates)
		arrfree(candidate->slots);
	arrfree(cover.candidates);
	free(cover.reachers);
	return is_chosen;
}
