#include "suite/choice.h"

#include "base/text.h"

#include <string.h>

struct suite_choice suite_choice_new(const struct profile *profile)
{
	return (struct suite_choice){ .profile = profile,
				      .is_chosen = xcalloc(arrlenu(profile->tests), sizeof(bool)),
				      .gains_cases =
					      xcalloc(arrlenu(profile->tests), sizeof(bool)) };
}

void suite_choice_release(struct suite_choice *choice)
{
	FOR_EACH(cases, choice->new_cases)
		free(cases->glob);
	arrfree(choice->new_cases);
	free(choice->is_chosen);
	free(choice->gains_cases);
}

/* A program that ran no case, and for no runner's test, may have served any test. */
static void spread_over_programs(const struct profile *profile, bool *marks)
{
	size_t count = arrlenu(profile->tests);
	AUTO(free) bool *has_tests = xcalloc(count, sizeof(*has_tests));
	for (uint32_t test = ROOT_TEST + 1; test < count; test++) {
		uint32_t parent = profile->tests[test].parent;
		has_tests[parent] = true;
		if (profile->tests[test].role != ROLE_PROGRAM || !parent)
			continue;
		uint32_t shared = test_shared_program(profile, test);
		has_tests[shared] = true;
		marks[test] |= marks[shared];
	}
	for (uint32_t test = ROOT_TEST + 1; test < count; test++)
		if (profile->tests[test].role == ROLE_PROGRAM && !profile->tests[test].parent)
			marks[ROOT_TEST] |= marks[test] && !has_tests[test];
}

void suite_choice_spread(struct suite_choice *choice)
{
	const struct test *tests = choice->profile->tests;
	bool *marks = choice->is_chosen, needs_merged = false;
	FOR_EACH(test, tests)
		needs_merged |= test->role == ROLE_MERGED && marks[test - tests];
	spread_over_programs(choice->profile, marks);
	spread_over_programs(choice->profile, choice->gains_cases);
	FOR_EACH(test, tests)
		marks[test - tests] |= marks[test->parent] || (test->is_merged && needs_merged);
	for (size_t test = arrlenu(tests); test-- > ROOT_TEST + 1;)
		marks[tests[test].parent] |= marks[test] && tests[test].parent != ROOT_TEST;
}

static bool is_of(const struct test *test, const struct framework *framework)
{
	return test_is_named(test) && !text_compare(test->framework, framework->name);
}

static void sort_distinct(const char **names)
{
	size_t kept = 0;
	ARRAY_SORT(names, text_compare_at);
	FOR_EACH(name, names)
		if (!kept || strcmp(names[kept - 1], *name) != 0)
			names[kept++] = *name;
	arrtruncate(names, kept);
}

/* Two programs may have cases of one name, and a filter cannot tell them apart. */
static void drop_chosen(struct test_choice *names)
{
	size_t kept = 0;
	FOR_EACH(name, names->others)
		if (!names->chosen || !bsearch(name, names->chosen, arrlenu(names->chosen),
					       sizeof(*name), text_compare_at))
			names->others[kept++] = *name;
	arrtruncate(names->others, kept);
	if (!kept)
		arrfree(names->others);
}

/* For each test: whether it is a program that was run for one case, and under that case's name. */
static bool *find_runs_of_one_case(const struct profile *profile)
{
	const struct test *tests = profile->tests;
	bool *is_one = xcalloc(arrlenu(tests), sizeof(*is_one));
	AUTO(free) uint32_t *cases = xcalloc(arrlenu(tests), sizeof(*cases));
	FOR_EACH(test, tests) {
		uint32_t run = test->role == ROLE_CASE
				       ? test_holder(profile, test->parent, ROLE_RUN)
				       : ROOT_TEST;
		if (run)
			is_one[test->parent] =
				!cases[test->parent]++ && strstr(tests[run].name, test->name);
	}
	return is_one;
}

/*
 * A runner may run a whole program as one test, which then has the new cases too. Or it discovers
 * the cases, and gives each a test of a like name. True if it does that for some program.
 */
static bool add_runs_of_new_cases(struct suite_choice *choice)
{
	const struct profile *profile = choice->profile;
	AUTO(free) bool *is_one = find_runs_of_one_case(profile);
	AUTO(free) bool *is_discovered = xcalloc(arrlenu(profile->tests), sizeof(bool));
	bool discovers = false;
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++)
		if (is_one[test] && choice->gains_cases[test])
			discovers = is_discovered[test_shared_program(profile, test)] = true;
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++) {
		if (!choice->gains_cases[test] || is_discovered[test_shared_program(profile, test)])
			continue;
		for (uint32_t run = test; (run = profile->tests[run].parent);)
			choice->is_chosen[run] = true;
	}
	return discovers;
}

static void add_new_cases(struct suite_choice *choice, const struct framework *framework,
			  struct test_choice *names)
{
	bool is_runner = framework && !framework->find_hooks;
	bool discovers = is_runner && add_runs_of_new_cases(choice) && framework->filter->wildcard;
	for (size_t i = 0, count = arrlenu(choice->new_cases); discovers && i < count; i++) {
		/* A discovered name may have a prefix, and its parameters spelled out. */
		const char *glob = choice->new_cases[i].glob, *dot = strrchr(glob, '.');
		struct new_cases cases = { xasprintf("*%s*", strchr(glob, '*') && dot ? dot : glob),
					   framework->name };
		arrput(choice->new_cases, cases);
	}
	FOR_EACH(cases, choice->new_cases)
		if (!framework || strcmp(cases->framework, framework->name) == 0)
			arrput(names->new_globs, cases->glob);
	sort_distinct(names->new_globs);
}

struct test_choice suite_choice_names(struct suite_choice *choice,
				      const struct framework *framework)
{
	const struct test *tests = choice->profile->tests;
	AUTO(free) bool *is_listed = tests_listed(choice->profile);
	struct test_choice names = { .is_open = choice->is_open };
	add_new_cases(choice, framework, &names);
	FOR_EACH(test, tests) {
		if (framework ? !is_of(test, framework) : !is_listed[test - tests])
			continue;
		if (choice->is_chosen[test - tests])
			arrput(names.chosen, test->name);
		else
			arrput(names.others, test->name);
	}
	sort_distinct(names.chosen);
	sort_distinct(names.others);
	drop_chosen(&names);
	return names;
}

void test_choice_release(struct test_choice *names)
{
	arrfree(names->chosen);
	arrfree(names->others);
	arrfree(names->new_globs);
}

size_t suite_choice_count_foreign(const struct suite_choice *choice,
				  const struct framework *framework)
{
	const struct test *tests = choice->profile->tests;
	AUTO(free) bool *is_listed = tests_listed(choice->profile);
	AUTO(free) bool *is_run = xcalloc(arrlenu(tests), sizeof(*is_run));
	size_t count = 0;
	for (size_t test = ROOT_TEST + 1; test < arrlenu(tests); test++) {
		is_run[test] = is_run[tests[test].parent] || is_of(&tests[test], framework);
		count += is_listed[test] && choice->is_chosen[test] && !is_run[test];
	}
	return count;
}
