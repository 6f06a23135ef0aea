#include "binary/allocators.h"

#include <setjmp.h>

#include <cmocka.h>

static void operator_new_allocates_unless_it_is_given_a_place(void **state)
{
	(void)state;
	assert_int_equal(allocator_named("_Znwm"), LIKE_MALLOC);
	assert_int_equal(allocator_named("_ZnamSt11align_val_tRKSt9nothrow_t"), LIKE_MALLOC);
	assert_int_equal(allocator_named("_ZnwmPv"), NO_ALLOCATOR);
	assert_int_equal(allocator_named("_ZN4PoolnwEm"), NO_ALLOCATOR);
}

static void a_clone_may_have_lost_its_arguments(void **state)
{
	(void)state;
	assert_int_equal(allocator_named("_Znwm.constprop.0"), NO_ALLOCATOR);
	assert_int_equal(allocator_named("calloc.part.0"), NO_ALLOCATOR);
}

static void rusts_names_may_be_mangled(void **state)
{
	(void)state;
	assert_int_equal(allocator_named("__rust_realloc"), LIKE_RUST_REALLOC);
	assert_int_equal(allocator_named("_RNvCs1a2b_7___rustc14___rust_realloc"),
			 LIKE_RUST_REALLOC);
	assert_int_equal(allocator_named("_RNvCs1a2b_7___rustc14___rust_dealloc"), NO_ALLOCATOR);
	assert_int_equal(allocator_named("_RNvCs1a2b_7___rustc"), NO_ALLOCATOR);
	assert_true(allocator_is_rusts_default("_RNvCs1a2b_7___rustc11___rdl_alloc"));
	assert_false(allocator_is_rusts_default("__rust_alloc"));
}

static void only_known_prefixes_keep_the_meaning(void **state)
{
	(void)state;
	assert_int_equal(allocator_named("_rjem_mallocx"), LIKE_MALLOC);
	assert_int_equal(allocator_named("je_calloc"), LIKE_CALLOC);
	assert_int_equal(allocator_named("arena_malloc"), NO_ALLOCATOR);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(operator_new_allocates_unless_it_is_given_a_place),
		cmocka_unit_test(a_clone_may_have_lost_its_arguments),
		cmocka_unit_test(rusts_names_may_be_mangled),
		cmocka_unit_test(only_known_prefixes_keep_the_meaning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
