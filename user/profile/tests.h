/*
 * The tests of a profile form a tree. A runner's test holds the programs that it ran, a program its
 * cases, and a case those that COVTRACE_TEST names within it. Each context belongs to one node.
 *
 * What a program does outside its cases is kept once, in its node under the root, however many of a
 * runner's tests ran it.
 */
#pragma once

#include "profile/profile.h"

/* Finds or adds a test, and the root before the first. It copies the strings. */
uint32_t profile_add_test(struct profile *profile, struct test test);
/* Adds all of another profile's. The caller frees the array, which has each one's place. */
uint32_t *profile_copy_tests(struct profile *profile, const struct profile *from);
/* Finds or adds the context that has the same chain of calls, and belongs to the test. */
uint32_t profile_context_in_test(struct profile *profile, uint32_t context, uint32_t test);
/* Adds equal chains of all tests together, so that every context is the root test's. */
void profile_fold_tests(struct profile *profile);
/* For profile_finish: sorts the tests, and mends what refers to them. */
void order_tests(struct profile *profile);

/* Whether the test is `outer`, or lies below it. */
bool test_is_within(const struct profile *profile, uint32_t test, uint32_t outer);
/* The test itself or the nearest above it with that role; or ROOT_TEST. */
uint32_t test_holder(const struct profile *profile, uint32_t test, enum test_role role);
/* What tells two tests of one name apart: the nearest holder that has a name. */
const char *test_holder_name(const struct profile *profile, uint32_t test);
/* The caller frees the result: its name, or in brackets, whose work it has. */
char *test_title(const struct test *test);
/* Of a program under a runner's test: its node under the root. Any other test gives itself. */
uint32_t test_shared_program(const struct profile *profile, uint32_t test);
/* The caller frees the result, which marks the cases, and the runners' tests that have none. */
bool *tests_listed(const struct profile *profile);
bool tests_use_framework(const struct profile *profile, const char *framework);
/* Why the profile has no tests to ask about, and what to record; or NULL. */
struct error *tests_check_present(const struct profile *profile);
/* The caller frees *out, which marks the tests that a glob names, and all below them. */
struct error *tests_matching(const struct profile *profile, const char **globs, bool **out);

static inline enum test_role test_role(const struct profile *profile, uint32_t test)
{
	return test == ROOT_TEST ? ROLE_ROOT : profile->tests[test].role;
}

/* An optimiser may inline a function that is a case into one that belongs to the program. */
struct inlined_cases {
	const struct profile *profile;
	struct inlined_case *by_symbol; /* A hash map. */
};

struct inlined_cases inlined_cases_new(const struct profile *profile);
void inlined_cases_release(struct inlined_cases *cases);
/* The test that owns what a context runs in one of its procedure's scopes, or NO_INDEX's body. */
uint32_t inlined_cases_owner(struct inlined_cases *cases, const struct context *context,
			     uint32_t scope);
