#include "../fuzz/exercise.h"
#include "profile/format.h"
#include "profiles.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static uint8_t *sample_bytes(enum coverage coverage)
{
	AUTO(profile_free) struct profile *profile = random_profile(1, 1, coverage);
	return profile_bytes(profile);
}

static void what_is_written_is_read_back(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 400; seed++) {
		AUTO(profile_free)
		struct profile *written = random_profile(seed / 8, seed, seed % 4);
		AUTO(arrfree) uint8_t *bytes = profile_bytes(written);
		AUTO(profile_free) struct profile *read = profile_from_bytes(bytes);
		assert_profiles_equal(written, read);
	}
}

/* One that was recorded, and made-up ones with the other kinds of coverage. */
static void for_each_sample(void (*check)(uint8_t *bytes))
{
	AUTO(arrfree) uint8_t *recorded = NULL;
	assert_null(deep_load("tests/profiles/extension-1-recorded.data", &recorded));
	profile_free(profile_from_bytes(recorded));
	check(recorded);
	for (enum coverage coverage = 0; coverage <= COVERAGE_ONCE; coverage++) {
		AUTO(arrfree) uint8_t *bytes = sample_bytes(coverage);
		check(bytes);
	}
}

/* Among the cuts are the end of Mercury's part, where its own files end, and of each section. */
static void cut_at_every_length(uint8_t *bytes)
{
	size_t mercurys_size = extension_version_in(bytes) - strlen(EXTENSION_MAGIC) - bytes;
	assert_bytes_refused(bytes, 0, "empty");
	assert_bytes_refused(bytes, mercurys_size, "cut short");
	for (size_t size = 1; size < arrlenu(bytes); size++)
		assert_bytes_refused(bytes, size, "damaged");
}

/* A flip in the footer's magic leaves what looks like Mercury's file; in a version, a newer one. */
static void flip_every_bit(uint8_t *bytes)
{
	for (size_t bit = 0; bit < 8 * arrlenu(bytes); bit++) {
		bytes[bit / 8] ^= 1U << bit % 8;
		assert_bytes_refused(bytes, arrlenu(bytes), "damaged");
		bytes[bit / 8] ^= 1U << bit % 8;
	}
}

static void every_cut_is_refused(void **state)
{
	(void)state;
	for_each_sample(cut_at_every_length);
}

static void every_flipped_bit_is_refused(void **state)
{
	(void)state;
	for_each_sample(flip_every_bit);
}

static void an_unknown_version_is_refused_by_name(void **state)
{
	(void)state;
	AUTO(arrfree) uint8_t *bytes = sample_bytes(COVERAGE_STATIC);
	*extension_version_in(bytes) = 42;
	mend_footer(bytes, arrlenu(bytes));
	assert_bytes_refused(bytes, arrlenu(bytes), "extension version 42 is unknown");
	const char newer[] = DEEP_MAGIC "10\n";
	assert_bytes_refused((const uint8_t *)newer, strlen(newer), "version 10 is unknown");
}

static void an_unknown_section_is_skipped(void **state)
{
	(void)state;
	const uint8_t section[] = { 99, 3, 'n', 'e', 'w' };
	AUTO(arrfree) uint8_t *bytes = sample_bytes(COVERAGE_DYNAMIC);
	AUTO(profile_free) struct profile *plain = profile_from_bytes(bytes);
	size_t at = extension_version_in(bytes) + 1 - bytes;
	arrinsn(bytes, at, sizeof(section));
	memcpy(bytes + at, section, sizeof(section));
	mend_footer(bytes, arrlenu(bytes));
	AUTO(profile_free) struct profile *extended = profile_from_bytes(bytes);
	assert_profiles_equal(plain, extended);
}

/* Whatever gets past the reader must be safe to show and to merge; the sanitizers are the judge. */
static void changed_bytes_under_a_matching_checksum_do_no_harm(void **state)
{
	(void)state;
	enum {
		TRIALS = 2000
	};
	unsigned accepted = 0;
	for (unsigned trial = 0, seed = 1; trial < TRIALS; trial++) {
		AUTO(profile_free)
		struct profile *original = random_profile(trial % 5, trial, trial % 4);
		AUTO(arrfree) uint8_t *bytes = profile_bytes(original);
		uint8_t *changed = &bytes[random_below(&seed, arrlenu(bytes))];
		*changed = rand_r(&seed) % 2 ? *changed + rand_r(&seed) % 5 - 2 : rand_r(&seed);
		mend_footer(bytes, arrlenu(bytes));
		accepted += exercise_profile(bytes, arrlenu(bytes));
	}
	assert_in_range(accepted, TRIALS / 10, TRIALS * 9 / 10);
}

static void add_call(struct profile *profile, uint32_t caller, uint32_t callee)
{
	arrput(profile->contexts[caller].callees, ((struct call){ 0, callee, 1 }));
}

/* Mercury folds a call into any activation that is live, which need not be an ancestor. */
static void a_call_to_a_context_that_comes_later_is_read_back(void **state)
{
	(void)state;
	static const char *const names[] = { "a", "b", "c" };
	AUTO(profile_free) struct profile *profile = profile_new("across", COVERAGE_NONE);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct proc proc = { .name = names[i], .object = NO_INDEX, .file = NO_INDEX };
		arrput(proc.sites,
		       ((struct call_site){ CALL_INDIRECT, NO_INDEX, .place = NO_PLACE }));
		arrput(profile->procs, proc);
	}
	uint32_t a = profile_child(profile, ROOT_CONTEXT, 0, 1, NO_INDEX);
	uint32_t b = profile_child(profile, ROOT_CONTEXT, 0, 2, NO_INDEX);
	uint32_t c = profile_child(profile, b, 0, 3, NO_INDEX);
	add_call(profile, ROOT_CONTEXT, a);
	add_call(profile, ROOT_CONTEXT, b);
	add_call(profile, b, c);
	add_call(profile, a, c);
	profile_finish(profile);
	AUTO(arrfree) uint8_t *bytes = profile_bytes(profile);
	AUTO(profile_free) struct profile *read = profile_from_bytes(bytes);
	assert_profiles_equal(profile, read);
}

static void a_chain_of_a_million_contexts_is_read_back(void **state)
{
	(void)state;
	enum {
		DEPTH = 1000000
	};
	AUTO(profile_free) struct profile *profile = profile_new("deep", COVERAGE_NONE);
	struct proc proc = { .name = "f", .object = NO_INDEX, .file = NO_INDEX };
	arrput(proc.sites, ((struct call_site){ CALL_DIRECT, 1, .place = NO_PLACE }));
	arrput(profile->procs, proc);
	for (uint32_t parent = ROOT_CONTEXT; parent < DEPTH; parent++) {
		struct call call = { 0, profile_child(profile, parent, 0, 1, NO_INDEX), 2 };
		arrput(profile->contexts[parent].callees, call);
	}
	profile_finish(profile);
	AUTO(arrfree) uint8_t *bytes = profile_bytes(profile);
	profile_free(TAKE(profile));
	profile = profile_from_bytes(bytes);
	assert_int_equal(arrlenu(profile->contexts), DEPTH + 1);
	assert_int_equal(profile->contexts[DEPTH].parent, DEPTH - 1);
	assert_int_equal(profile->procs[1].calls, 2 * DEPTH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_is_written_is_read_back),
		cmocka_unit_test(every_cut_is_refused),
		cmocka_unit_test(every_flipped_bit_is_refused),
		cmocka_unit_test(an_unknown_version_is_refused_by_name),
		cmocka_unit_test(an_unknown_section_is_skipped),
		cmocka_unit_test(changed_bytes_under_a_matching_checksum_do_no_harm),
		cmocka_unit_test(a_call_to_a_context_that_comes_later_is_read_back),
		cmocka_unit_test(a_chain_of_a_million_contexts_is_read_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
