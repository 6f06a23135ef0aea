/* GoogleTest tells its listeners of each case's start and end, through one repeater. */
#include "frameworks/framework.h"

#include <string.h>

static void find_hooks(const struct image *image, struct test_hook **hooks)
{
	test_hooks_add_named(image, "17TestEventRepeater11OnTestStartE",
			     (struct test_hook){ 0, HOOK_BEGINS, &gtest_framework, NULL }, hooks);
	test_hooks_add_named(image, "17TestEventRepeater9OnTestEndE",
			     (struct test_hook){ 0, HOOK_ENDS, &gtest_framework, NULL }, hooks);
}

/* A TestInfo begins with the names of the suite and of the case. */
static char *read_name(const struct hook_call *call)
{
	uint64_t member = call->arguments[1];
	AUTO(free) char *suite = memory_std_string(call->memory, &member);
	AUTO(free) char *name = memory_std_string(call->memory, &member);
	return suite && name ? xasprintf("%s.%s", suite, name) : NULL;
}

static char *declared_cases(const struct case_heading *heading)
{
	if (arrlenu(heading->arguments) != 2)
		return NULL;
	const char *macro = heading->macro, *suite = heading->arguments[0],
		   *name = heading->arguments[1];
	if (!strcmp(macro, "TEST") || !strcmp(macro, "TEST_F") || !strcmp(macro, "GTEST_TEST"))
		return xasprintf("%s.%s", suite, name);
	if (!strcmp(macro, "TEST_P"))
		return xasprintf("*%s.%s/*", suite, name);
	if (!strcmp(macro, "TYPED_TEST") || !strcmp(macro, "TYPED_TEST_P"))
		return xasprintf("*%s/*.%s", suite, name);
	return NULL;
}

static const struct filter_syntax filter = {
	.usage = "--gtest_filter=FILTER",
	.only = { "", .between = ":" },
	.all_but = { "*-", .between = ":" },
	.everything = "*",
	.nothing = "-*",
	.wildcard = "*",
	.unspeakable = ":-*?\n",
	.any_character = "?",
	.longest = LONGEST_ARGUMENT,
};

const struct framework gtest_framework = {
	.name = "gtest",
	.library = "libg[tm][eo][sc][tk]*.so*",
	.find_hooks = find_hooks,
	.read_name = read_name,
	.harness = "@(testing::*|RUN_ALL_TESTS)",
	.declared_cases = declared_cases,
	.filter = &filter,
};
