/*
 * Rust's #[test] leaves a constant for each case, with its name and a function that runs it. The
 * compiler orders the fields as it likes, so each constant is found by the pointers that lead to
 * it, and searched for the two.
 */
#include "base/search.h"
#include "binary/linkage.h"
#include "frameworks/framework.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
	LARGEST_CONSTANT = 256,
	STACK_WORDS = 512,
};

/* Later compilers keep the tag in place of a capacity, as a value that none can have. */
#define NICHE_TAG ((1ULL << 63) + 1)

static bool is_test_program(const struct image *image)
{
	FOR_EACH(function, image->functions)
		if (strstr(function->name, "4test16test_main_static"))
			return true;
	return image_imports_like(image, "4test16test_main_static");
}

static uint64_t word_at(const struct image *image, uint64_t vaddr)
{
	uint64_t word = 0;
	const uint8_t *bytes = image_bytes(image, vaddr, sizeof(word));
	if (bytes)
		memcpy(&word, bytes, sizeof(word));
	return word;
}

static bool is_path(const uint8_t *text, uint64_t size)
{
	for (uint64_t i = 0; i < size; i++)
		if (text[i] < 0x80 && !isalnum(text[i]) && (!text[i] || !strchr("_:#", text[i])))
			return false;
	return size;
}

/* A TestName::StaticTestName is a tag, a pointer and a size. */
static struct hook_case find_name(const struct image *image, struct range constant, uint64_t tag)
{
	for (uint64_t at = constant.start + 8; at + 16 <= constant.end; at += 8) {
		uint64_t vaddr = image_pointer_at(image, at).value, size = word_at(image, at + 8);
		const uint8_t *text =
			vaddr && size <= LONGEST_TEST_NAME ? image_bytes(image, vaddr, size) : NULL;
		if (text && word_at(image, at - 8) == tag && is_path(text, size))
			return (struct hook_case){ xasprintf("%.*s", (int)size, text), vaddr, 0 };
	}
	return (struct hook_case){ 0 };
}

/* `targets` are the sorted addresses that pointers lead to. */
static struct range constant_around(const uint64_t *targets, uint64_t place)
{
	size_t below = count_below(targets, arrlenu(targets), sizeof(*targets), 0, place + 1);
	if (!below || place - targets[below - 1] >= LARGEST_CONSTANT)
		return (struct range){ 0 };
	struct range constant = { targets[below - 1], targets[below - 1] + LARGEST_CONSTANT };
	if (below < arrlenu(targets) && targets[below] < constant.end)
		constant.end = targets[below];
	return constant;
}

/* Cases with equal code share one function. */
static void add_case(uint64_t vaddr, struct hook_case found, struct test_hook **hooks)
{
	if (!*hooks || arrlast(*hooks).vaddr != vaddr)
		arrput(*hooks, ((struct test_hook){ vaddr, HOOK_RUNS, &cargo_framework, NULL }));
	arrput(arrlast(*hooks).cases, found);
}

static void find_hooks(const struct image *image, struct test_hook **hooks)
{
	if (!is_test_program(image))
		return;
	AUTO(arrfree) uint64_t *targets = image_pointer_targets(image);
	AUTO(arrfree) struct code_pointer *pointers = image_code_pointers(image);
	ARRAY_SORT(pointers, compare_leading_address);
	FOR_EACH(pointer, pointers) {
		const struct function *function = image_function_at(image, pointer->value);
		/* A TestFn::StaticTestFn is the tag 0 and the function. */
		if (!function || function->entry != pointer->value ||
		    !strstr(function->name, "9call_once") || word_at(image, pointer->place - 8))
			continue;
		struct range constant = constant_around(targets, pointer->place);
		struct hook_case found = find_name(image, constant, NICHE_TAG);
		found = found.name ? found : find_name(image, constant, 0);
		if (found.name)
			add_case(pointer->value, found, hooks);
	}
}

/* The harness has the description of the case in a frame nearby. */
static struct hook_case *case_on_stack(const struct hook_call *call, uint32_t runs)
{
	uint64_t stack[STACK_WORDS];
	ssize_t size = pread(call->memory, stack, sizeof(stack), (off_t)call->sp);
	for (ssize_t i = 0; i < size / 8; i++)
		FOR_EACH(known, call->hook->cases)
			if (known->runs == runs && stack[i] == call->bias + known->name_vaddr)
				return known;
	return NULL;
}

static char *read_name(const struct hook_call *call)
{
	struct hook_case *chosen = call->hook->cases;
	FOR_EACH(known, call->hook->cases)
		chosen = known->runs < chosen->runs ? known : chosen;
	if (arrlenu(call->hook->cases) > 1)
		chosen = case_on_stack(call, chosen->runs) ?: chosen;
	chosen->runs++;
	return xstrdup(chosen->name);
}

static const struct filter_syntax filter = {
	.usage = "cargo test -- FILTER",
	.only = { "--exact ", .between = " " },
	.all_but = { "--exact ", "--skip ", .between = " " },
	.everything = "--skip " NO_TEST_NAME,
	.nothing = "--exact " NO_TEST_NAME,
};

const struct framework cargo_framework = {
	.name = "cargo",
	.find_hooks = find_hooks,
	.read_name = read_name,
	.harness = "@(test::*|?(<)@(std|core|alloc)::*|__rust_*)",
	.filter = &filter,
};
