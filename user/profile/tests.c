#include "profile/tests.h"

#include "base/suggest.h"
#include "base/text.h"
#include "profile/index.h"

#include <fnmatch.h>
#include <string.h>

uint32_t *profile_copy_tests(struct profile *profile, const struct profile *from)
{
	uint32_t *places = NULL;
	arrput(places, ROOT_TEST);
	for (size_t i = ROOT_TEST + 1; i < arrlenu(from->tests); i++) {
		struct test test = from->tests[i];
		test.parent = places[test.parent];
		arrput(places, profile_add_test(profile, test));
	}
	return places;
}

uint32_t profile_context_in_test(struct profile *profile, uint32_t context, uint32_t test)
{
	if (profile->contexts[context].test == test)
		return context;
	AUTO(arrfree) uint32_t *chain = NULL;
	for (; context != ROOT_CONTEXT; context = profile->contexts[context].parent)
		arrput(chain, context);
	while (arrlenu(chain)) {
		struct context link = profile->contexts[arrpop(chain)];
		link.parent = context;
		link.test = test;
		context = profile_child_like(profile, &link);
	}
	return context;
}

static void move_activity(struct context *sum, struct context *part, const uint32_t *places)
{
	FOR_EACH(call, part->callees)
		call->callee = places[call->callee];
	arrappend(sum->counts, part->counts);
	arrappend(sum->cuts, part->cuts);
	arrappend(sum->callees, part->callees);
	arrappend(sum->costs, part->costs);
	if (part->stack_bytes > sum->stack_bytes)
		sum->stack_bytes = part->stack_bytes;
	context_release(part);
}

void profile_fold_tests(struct profile *profile)
{
	if (!profile->tests)
		return;
	AUTO(arrfree) struct context *parts = TAKE(profile->contexts);
	AUTO(free) uint32_t *places = xcalloc(arrlenu(parts), sizeof(*places));
	arrput(profile->contexts, ((struct context){ .proc = ROOT_PROC,
						     .parent = NO_INDEX,
						     .site = NO_INDEX,
						     .label = NO_INDEX }));
	for (size_t i = ROOT_CONTEXT + 1; i < arrlenu(parts); i++)
		places[i] = profile_child(profile, places[parts[i].parent], parts[i].site,
					  parts[i].proc, parts[i].label);
	FOR_EACH(part, parts)
		move_activity(&profile->contexts[places[part - parts]], part, places);
	FOR_EACH(crash, profile->crashes)
		crash->context = places[crash->context];
	FOR_EACH(proc, profile->procs) {
		proc->calls = 0;
		if (profile->coverage == COVERAGE_DYNAMIC)
			proc_clear_counts(proc);
	}
	profile_finish(profile);
}

static uint32_t depth_of(const struct test *tests, uint32_t test)
{
	uint32_t depth = 0;
	for (; test != ROOT_TEST; test = tests[test].parent)
		depth++;
	return depth;
}

static int compare_siblings(const struct test *a, const struct test *b)
{
	return text_compare(a->name, b->name) ?: COMPARE(a->role, b->role)
	    ?: text_compare(a->framework, b->framework) ?: text_compare(a->symbol, b->symbol);
}

/* The shallower first, so that each comes after its parent. */
static int compare_tests(const void *left, const void *right, void *tests_pointer)
{
	const struct test *tests = tests_pointer;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	int order = COMPARE(depth_of(tests, a), depth_of(tests, b));
	for (; !order && a != b; a = tests[a].parent, b = tests[b].parent)
		order = compare_siblings(&tests[a], &tests[b]);
	return order;
}

void order_tests(struct profile *profile)
{
	size_t count = arrlenu(profile->tests);
	if (!count)
		return;
	AUTO(free) uint32_t *order = xcalloc(count, sizeof(*order));
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		order[i] = i;
	qsort_r(order, count, sizeof(*order), compare_tests, profile->tests);
	AUTO(arrfree) struct test *unsorted = TAKE(profile->tests);
	for (size_t i = 0; i < count; i++) {
		places[order[i]] = i;
		arrput(profile->tests, unsorted[order[i]]);
		arrlast(profile->tests).parent = places[unsorted[order[i]].parent];
	}
	FOR_EACH(context, profile->contexts)
		context->test = places[context->test];
}

bool test_is_within(const struct profile *profile, uint32_t test, uint32_t outer)
{
	while (test > outer)
		test = profile->tests[test].parent;
	return test == outer;
}

uint32_t test_holder(const struct profile *profile, uint32_t test, enum test_role role)
{
	while (test != ROOT_TEST && profile->tests[test].role != role)
		test = profile->tests[test].parent;
	return test;
}

const char *test_holder_name(const struct profile *profile, uint32_t test)
{
	uint32_t parent = profile->tests[test].parent;
	uint32_t run = test_holder(profile, parent, ROLE_RUN);
	if (test_role(profile, parent) != ROLE_PROGRAM)
		return profile->tests[parent].name ?: "";
	return run ? profile->tests[run].name : basename(profile->tests[parent].name);
}

char *test_title(const struct test *test)
{
	if (test->role == ROLE_PROGRAM)
		return xasprintf("(%s, outside its tests)", basename(test->name));
	if (test->role == ROLE_MERGED)
		return xstrdup("(the tests that were merged at the memory cap)");
	return xstrdup(test->name ?: "(no test)");
}

/* The root's children come first, by name. */
uint32_t test_shared_program(const struct profile *profile, uint32_t test)
{
	const struct test *tests = profile->tests;
	if (tests[test].role != ROLE_PROGRAM)
		return test;
	struct test wanted = { .role = ROLE_PROGRAM, .name = tests[test].name };
	for (uint32_t low = ROOT_TEST + 1, high = test; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		int order = tests[middle].parent ? 1 : compare_siblings(&tests[middle], &wanted);
		if (!order)
			return middle;
		*(order < 0 ? &low : &high) = middle + (order < 0);
	}
	return test;
}

bool *tests_listed(const struct profile *profile)
{
	size_t count = arrlenu(profile->tests);
	bool *listed = xcalloc(count, sizeof(*listed));
	AUTO(free) bool *holds_listed = xcalloc(count, sizeof(*holds_listed));
	for (size_t i = count; i-- > ROOT_TEST + 1;) {
		const struct test *test = &profile->tests[i];
		listed[i] = test->role == ROLE_CASE || (test->role == ROLE_RUN && !holds_listed[i]);
		holds_listed[test->parent] |= listed[i] || holds_listed[i];
	}
	return listed;
}

bool tests_use_framework(const struct profile *profile, const char *framework)
{
	FOR_EACH(test, profile->tests)
		if (!text_compare(test->framework, framework))
			return true;
	return false;
}

struct error *tests_check_present(const struct profile *profile)
{
	if (profile->coverage == COVERAGE_ONCE)
		return error_new("tests need contexts; record without --once");
	if (!profile->tests)
		return error_new(
			"the profile has no tests; record a suite of GoogleTest, Catch2, "
			"doctest, cmocka or Rust, or a run of CTest, Meson or Automake, or "
			"name the cases with --test-function or COVTRACE_TEST");
	return NULL;
}

static struct error *mark_matches(const struct profile *profile, const char *glob, bool *marks)
{
	struct suggestion suggestion = { .typed = glob };
	bool found = false;
	FOR_EACH(test, profile->tests)
		if (test_is_named(test) &&
		    (strcmp(glob, test->name) == 0 || fnmatch(glob, test->name, 0) == 0))
			found = marks[test - profile->tests] = true;
	if (found)
		return NULL;
	FOR_EACH(test, profile->tests)
		if (test_is_named(test))
			suggestion_offer(&suggestion, test->name);
	AUTO(free) char *remedy = suggestion_text(&suggestion, "", "`covtrace tests` lists them");
	return error_new("the profile has no test '%s'; %s", glob, remedy);
}

struct error *tests_matching(const struct profile *profile, const char **globs, bool **out)
{
	TRY(tests_check_present(profile));
	AUTO(free) bool *marks = xcalloc(arrlenu(profile->tests), sizeof(*marks));
	FOR_EACH(glob, globs)
		TRY(mark_matches(profile, *glob, marks));
	FOR_EACH(test, profile->tests)
		marks[test - profile->tests] |= marks[test->parent];
	*out = TAKE(marks);
	return NULL;
}

struct inlined_case {
	struct inlined_key {
		const char *symbol; /* Compared as a pointer. */
		uint64_t parent;
	} key;
	uint32_t value;
};

struct inlined_cases inlined_cases_new(const struct profile *profile)
{
	struct inlined_cases cases = { profile, NULL };
	FOR_EACH(test, profile->tests) {
		struct inlined_key key = { test->symbol, test->parent };
		if (test->symbol)
			hmput(cases.by_symbol, key, test - profile->tests);
	}
	return cases;
}

void inlined_cases_release(struct inlined_cases *cases)
{
	hmfree(cases->by_symbol);
}

uint32_t inlined_cases_owner(struct inlined_cases *cases, const struct context *context,
			     uint32_t scope)
{
	const struct scope *scopes = cases->profile->procs[context->proc].scopes;
	uint32_t owner = context->test;
	for (; cases->by_symbol && scope != NO_INDEX; scope = scopes[scope].call.scope) {
		struct inlined_key key = { scopes[scope].name, context->test };
		owner = hmget(cases->by_symbol, key) ?: owner;
	}
	return owner;
}
