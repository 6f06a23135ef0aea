/* Catch2, versions 2 and 3, tells its reporters of each case's start and end. */
#include "base/text.h"
#include "frameworks/framework.h"

#include <string.h>

static void find_hooks(const struct image *image, struct test_hook **hooks)
{
	test_hooks_add_named(image, "16testCaseStartingERKN",
			     (struct test_hook){ 0, HOOK_BEGINS, &catch2_framework, NULL }, hooks);
	test_hooks_add_named(image, "13testCaseEndedERKN",
			     (struct test_hook){ 0, HOOK_ENDS, &catch2_framework, NULL }, hooks);
}

/* A TestCaseInfo begins with the name. */
static char *read_name(const struct hook_call *call)
{
	uint64_t member = call->arguments[1];
	return memory_std_string(call->memory, &member);
}

static char *declared_cases(const struct case_heading *heading)
{
	const char *macro = heading->macro + (text_starts_with(heading->macro, "CATCH_") ? 6 : 0);
	size_t position = strstr(macro, "_METHOD") != NULL;
	if (position >= arrlenu(heading->arguments))
		return NULL;
	AUTO(free) char *name = text_as_glob(heading->arguments[position]);
	if (text_starts_with(macro, "TEST_CASE"))
		return TAKE(name);
	if (text_starts_with(macro, "SCENARIO"))
		return xasprintf("Scenario: %s", name);
	return text_starts_with(macro, "TEMPLATE_") ? xasprintf("%s - *", name) : NULL;
}

static const struct filter_syntax filter = {
	.usage = "the program's argument",
	.only = { "", .between = "," },
	.everything = "~[.]",
	.nothing = NO_TEST_NAME,
	.escaped = "\\,[]~\"*",
	.wildcard = "*",
	.longest = LONGEST_ARGUMENT,
};

const struct framework catch2_framework = {
	.name = "catch2",
	.library = "libCatch2*.so*",
	.find_hooks = find_hooks,
	.read_name = read_name,
	.harness = "Catch::*",
	.declared_cases = declared_cases,
	.filter = &filter,
};
