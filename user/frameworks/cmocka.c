/*
 * cmocka calls a case, its set-up and its tear-down with the address of the case's state, which it
 * keeps just after a pointer to the case's struct CMUnitTest. So the hooks are the program's own
 * functions, and the library may be any build.
 */
#include "base/text.h"
#include "binary/signatures.h"
#include "frameworks/framework.h"

#define RUNNER "_cmocka_run_group_tests"

static void find_hooks(const struct image *image, struct test_hook **hooks)
{
	if (!image_imports(image, RUNNER) && !image_symbol(image, RUNNER))
		return;
	AUTO(arrfree) uint64_t *entries = image_functions_of_void_pointer_pointer(image);
	FOR_EACH(entry, entries)
		arrput(*hooks, ((struct test_hook){ *entry, HOOK_RUNS, &cmocka_framework, NULL }));
}

/* The struct has the name, and then those three functions. */
static char *read_name(const struct hook_call *call)
{
	uint64_t test = memory_word(call->memory, call->arguments[0] - 8);
	for (uint64_t member = test + 8; test && member <= test + 24; member += 8)
		if (memory_word(call->memory, member) == call->bias + call->hook->vaddr)
			return memory_string(call->memory, memory_word(call->memory, test));
	return NULL;
}

static char *declared_cases(const struct case_heading *heading)
{
	return heading->returns_void && arrlenu(heading->arguments) == 1 &&
			       text_starts_with(heading->arguments[0], "void**")
		       ? xstrdup(heading->macro)
		       : NULL;
}

const struct framework cmocka_framework = {
	.name = "cmocka",
	.find_hooks = find_hooks,
	.read_name = read_name,
	.declared_cases = declared_cases,
	.harness = "?(_)cmocka_*",
};
