#include "frameworks/framework.h"

#include "base/search.h"

#include <fnmatch.h>
#include <string.h>

const struct framework *const frameworks[] = {
	&gtest_framework,    &catch2_framework,
	&doctest_framework,  &cmocka_framework,
	&cargo_framework,    &mark_framework,
	&ctest_framework,    &meson_framework,
	&automake_framework, NULL,
};

const struct framework *framework_named(const char *name)
{
	FOR_EACH_FRAMEWORK(framework)
	if (name && strcmp(framework->name, name) == 0)
		return framework;
	return NULL;
}

bool frameworks_know_library(const char *path)
{
	FOR_EACH_FRAMEWORK(framework)
	if (framework->library && fnmatch(framework->library, basename(path), 0) == 0)
		return true;
	return false;
}

struct test_hook *test_hooks_find(const struct image *image)
{
	struct test_hook *hooks = NULL;
	FOR_EACH_FRAMEWORK(framework)
	if (framework->find_hooks)
		framework->find_hooks(image, &hooks);
	ARRAY_SORT(hooks, compare_leading_address);
	return hooks;
}

void test_hooks_free(struct test_hook *hooks)
{
	FOR_EACH(hook, hooks) {
		FOR_EACH(known, hook->cases)
			free(known->name);
		arrfree(hook->cases);
	}
	arrfree(hooks);
}

static bool all_symbols_hold(const struct image *image, uint64_t vaddr, const char *text)
{
	for (size_t i = image_first_symbol(image, vaddr);
	     i < arrlenu(image->symbols) && image->symbols[i].vaddr == vaddr; i++)
		if (image->symbols[i].size && !strstr(image->symbols[i].name, text))
			return false;
	return true;
}

void test_hooks_add_named(const struct image *image, const char *text, struct test_hook like,
			  struct test_hook **hooks)
{
	FOR_EACH(function, image->functions) {
		/* A clone has other arguments, and what is declared within the function is not it.
		 */
		if (!strstr(function->name, text) || strstr(function->name, ".part") ||
		    strstr(function->name, ".isra") || strstr(function->name, ".constprop") ||
		    strstr(function->name, "ZZN") || strstr(function->name, "IZN") ||
		    !all_symbols_hold(image, function->entry, text))
			continue;
		like.vaddr = function->entry;
		arrput(*hooks, like);
	}
}
