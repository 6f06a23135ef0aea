/* COVTRACE_TEST(name) calls an empty function of covtrace.h. */
#include "frameworks/framework.h"

static void find_hooks(const struct image *image, struct test_hook **hooks)
{
	test_hooks_add_named(image, TEST_MARK_FUNCTION,
			     (struct test_hook){ 0, HOOK_BEGINS, &mark_framework, NULL }, hooks);
}

static char *read_name(const struct hook_call *call)
{
	return memory_string(call->memory, call->arguments[0]);
}

const struct framework mark_framework = {
	.name = "mark",
	.find_hooks = find_hooks,
	.read_name = read_name,
};
