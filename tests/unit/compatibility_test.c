/* The files in tests/profiles were written by released versions, and are never written again. */
#include "profiles.h"

#include <setjmp.h>

#include <cmocka.h>

static struct proc example_proc(void)
{
	const struct place body = { 0, 11, NO_INDEX }, inlined = { 1, 3, 0 };
	struct proc proc = { "main", .line = 10, .vaddr = 0x1000, .frame_size = 32,
			     .exported = true };
	const struct point points[] = {
		{ POINT_BLOCK, .vaddr = 0x1000, .place = body },
		{ POINT_MARKER, .vaddr = 0x1004, .name = "start", .place = body },
		{ POINT_ARM, .is_switch = true, .vaddr = 0x1008, .target = 0x1010, .place = body },
		{ POINT_ARM, .unmeasured = true, .is_switch = true, .vaddr = 0x1008,
		  .target = 0x900, .place = body },
		{ POINT_BLOCK, .exceptional = true, .vaddr = 0x1010, .place = inlined },
	};
	for (size_t i = 0; i < COUNT_OF(points); i++)
		arrput(proc.points, points[i]);
	arrput(proc.scopes, ((struct scope){ "_Z4stepv", 1, 2, .call = body }));
	arrput(proc.rows, ((struct row){ 0x1000, 0, body }));
	arrput(proc.rows, ((struct row){ 0x1014, 4, inlined }));
	arrput(proc.sites, ((struct call_site){ CALL_DIRECT, 1, 0x1018, .place = inlined }));
	return proc;
}

/* Between its dynamic and its `once` form, it fills every section. */
static struct profile *example(enum coverage coverage)
{
	struct profile *profile = profile_new("./example", coverage);
	arrput(profile->objects, ((struct object){ "/src/example", "c0ffee", false }));
	profile_add_file(profile, (struct source_file){ "/src/a.c", 1700000000,
							"d41d8cd98f00b204e9800998ecf8427e" });
	profile_add_file(profile, (struct source_file){ .path = "/src/b.h" });
	arrput(profile->procs, example_proc());
	arrput(profile->events, ((struct event){ "task-clock", 1000000, 3000000 }));
	profile_warn(profile, "a warning");
	profile->max_stack_bytes = 96;

	uint32_t index =
		profile_child(profile, ROOT_CONTEXT, 0, 1, profile_add_label(profile, "smoke"));
	struct context *context = &profile->contexts[index];
	arrput(profile->contexts[ROOT_CONTEXT].callees, ((struct call){ 0, index, 1 }));
	arrput(context->callees, ((struct call){ 0, index, 5000000000 }));
	arrput(context->counts, ((struct count){ 0, 5000000001 }));
	arrput(context->counts, ((struct count){ 4, 1 }));
	arrput(context->cuts, ((struct cut){ 4, 0x1012, 1 }));
	arrput(context->costs, ((struct cost){ 0, 0x1004, 2000000, false }));
	arrput(profile->crashes, ((struct crash){ 11, index, 0x1011, { 1, 3, 0 } }));
	profile_finish(profile);
	return profile;
}

static void assert_file_holds_example(const char *path, enum coverage coverage)
{
	AUTO(profile_free) struct profile *expected = example(coverage);
	AUTO(profile_free) struct profile *read = NULL;
	AUTO(error_free) struct error *error = deep_read(path, &read);
	assert_string_equal(error ? error->message : "", "");
	assert_profiles_equal(expected, read);
}

static void extension_version_1_is_still_read(void **state)
{
	(void)state;
	assert_file_holds_example("tests/profiles/extension-1-dynamic.data", COVERAGE_DYNAMIC);
	assert_file_holds_example("tests/profiles/extension-1-once.data", COVERAGE_ONCE);
}

/* main calls walk(300), which calls memset and itself until it reaches 0. */
static void a_recording_with_untraced_costs_and_depths_is_still_read(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *read = NULL;
	assert_null(deep_read("tests/profiles/extension-1-recorded.data", &read));
	assert_int_equal(arrlenu(read->contexts), 3);
	const struct context *caller = &read->contexts[1], *walk = &read->contexts[2];
	assert_string_equal(read->procs[walk->proc].name, "walk");
	assert_string_equal(read->labels[walk->label], "smoke");
	assert_int_equal(walk->calls, 301);
	assert_int_equal(walk->stack_bytes, read->procs[caller->proc].frame_size +
						    301 * read->procs[walk->proc].frame_size);
	assert_true(context_untraced_cost(walk, profile_clock_event(read)) > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(extension_version_1_is_still_read),
		cmocka_unit_test(a_recording_with_untraced_costs_and_depths_is_still_read),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
