/* What each test has reached of a tally: its lines, branches, functions and markers. */
#pragma once

#include "report/model/routes.h"

struct slot_count {
	uint32_t slot;
	uint64_t count; /* 0 if the test may have reached it. */
};

int slot_count_compare(const void *left, const void *right); /* By slot. */

struct suite_reach {
	const struct profile *profile;
	struct routes routes;
	bool *is_line;		 /* For each slot. */
	bool *is_listed;	 /* For each test; see tests_listed. */
	uint32_t **children;	 /* Likewise. */
	struct slot_count **own; /* For each test, by slot; without those below it. */
};

/* The profile must have tests. The caller owns the result, which borrows from the view. */
struct suite_reach *suite_reach_new(const struct view *view);
void suite_reach_free(struct suite_reach *reach); /* NULL is fine. */
DEFINE_AUTO(suite_reach_free, struct suite_reach *)

/* By slot: what the test and those below it reached. The caller frees the array. */
struct slot_count *suite_reach_within(const struct suite_reach *reach, uint32_t test);
/* The test's own entry for the slot, or NULL. */
const struct slot_count *suite_reach_at(const struct suite_reach *reach, uint32_t test,
					uint32_t slot);
/* The slot of a line, or else of a marker on it; or NO_INDEX. */
uint32_t suite_line_slot(const struct suite_reach *reach, const struct tally *tally,
			 const struct tally_file *file, uint32_t line);

struct test_lines {
	uint64_t reached;
	uint64_t alone; /* Nothing outside the test reached these. */
};

/* For each test. The caller frees the result. */
struct test_lines *suite_count_lines(const struct suite_reach *reach);
