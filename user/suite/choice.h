/* From the work that is in question to the tests that do it, and to their names for a runner. */
#pragma once

#include "frameworks/framework.h"
#include "profile/tests.h"

/* Cases that the recording did not have. */
struct new_cases {
	char *glob;
	const char *framework;
};

struct suite_choice {
	const struct profile *profile;
	bool *is_chosen; /* For each test. */
	struct new_cases *new_cases;
	bool *gains_cases; /* For each test: it is a program that some of those may be in. */
	bool is_open;	   /* There may be further ones, whose names are not known. */
};

struct suite_choice suite_choice_new(const struct profile *profile); /* Of no test. */
void suite_choice_release(struct suite_choice *choice);
static inline void auto_suite_choice_release(struct suite_choice *choice)
{
	suite_choice_release(choice);
}

/*
 * `is_chosen` first marks the owners of some work. This adds each test that the work counts for:
 * those below a marked one, the merged ones, and a program's. It leaves the holders of all of those
 * marked too.
 */
void suite_choice_spread(struct suite_choice *choice);

/*
 * The names of one framework's tests, or with NULL, of the listed ones. They borrow from the
 * choice. The caller frees the arrays with test_choice_release.
 */
struct test_choice suite_choice_names(struct suite_choice *choice,
				      const struct framework *framework);
void test_choice_release(struct test_choice *names);
/* How many of the chosen tests are beyond the framework's filter. */
size_t suite_choice_count_foreign(const struct suite_choice *choice,
				  const struct framework *framework);
