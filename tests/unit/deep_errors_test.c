/* Failures of writing and reading that no cut or flipped bit brings about. */
#include "../fuzz/exercise.h"
#include "profiles.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void a_write_that_fails_midway_is_an_error(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = random_profile(1, 1, COVERAGE_DYNAMIC);
	FILE *full = fopen("/dev/full", "w");
	assert_non_null(full);
	setbuf(full, NULL);
	AUTO(error_free) struct error *error = deep_write(profile, full);
	fclose(full);
	assert_string_equal(error ? error->message : "no error",
			    "cannot write the profile: No space left on device");
}

/* After the first line come the name, five words and four numbers. */
static uint8_t *root_in_header(uint8_t *bytes)
{
	uint8_t *name = (uint8_t *)strchr((char *)bytes, '\n') + 1;
	uint8_t *at = name + 1 + *name + 5 * sizeof(uint64_t);
	for (int numbers = 0; numbers < 4; at++)
		numbers += *at < 0x80;
	return at;
}

static void a_header_that_names_another_root_is_refused_although_the_footer_fits(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_new("prog", COVERAGE_NONE);
	uint32_t overflow = profile_overflow_context(profile, NO_INDEX);
	arrput(profile->contexts[ROOT_CONTEXT].callees, ((struct call){ 0, overflow, 1 }));
	profile_finish(profile);
	AUTO(arrfree) uint8_t *bytes = profile_bytes(profile);
	assert_int_equal(*root_in_header(bytes), 1);
	*root_in_header(bytes) = 2;
	mend_footer(bytes, arrlenu(bytes));
	assert_bytes_refused(bytes, arrlenu(bytes), "the root is not the first procedure");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_that_fails_midway_is_an_error),
		cmocka_unit_test(
			a_header_that_names_another_root_is_refused_although_the_footer_fits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
