#include "profile/diff.h"
#include "profile/format.h"
#include "profile/merge.h"
#include "profiles.h"
#include "report/costs.h"
#include "report/crash.h"
#include "report/formats.h"
#include "report/stack.h"
#include "report/top.h"
#include "report/tree.h"

#include <setjmp.h>
#include <string.h>
#include <zlib.h>

#include <cmocka.h>

static void assert_refused(const uint8_t *bytes, size_t size, const char *words)
{
	AUTO(profile_free) struct profile *profile = NULL;
	AUTO(error_free) struct error *error = deep_decode(bytes, size, &profile);
	assert_non_null(error);
	if (!strstr(error->message, words))
		fail_msg("\"%s\" lacks \"%s\"", error->message, words);
}

static uint8_t *sample_bytes(enum coverage coverage)
{
	AUTO(profile_free) struct profile *profile = random_profile(1, 1, coverage);
	return profile_bytes(profile);
}

static void mend_checksum(uint8_t *bytes)
{
	size_t covered = arrlenu(bytes) - FOOTER_SIZE + sizeof(uint64_t);
	uint64_t checksum = crc32_z(0, bytes, covered);
	memcpy(bytes + covered, &checksum, sizeof(checksum));
}

static uint8_t *extension_version_in(uint8_t *bytes)
{
	size_t size = strlen(EXTENSION_MAGIC);
	return (uint8_t *)memmem(bytes, arrlenu(bytes), EXTENSION_MAGIC, size) + size;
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

static void every_cut_is_refused(void **state)
{
	(void)state;
	AUTO(arrfree) uint8_t *bytes = sample_bytes(COVERAGE_DYNAMIC);
	assert_refused(bytes, 0, "empty");
	for (size_t size = 1; size < arrlenu(bytes); size++)
		assert_refused(bytes, size, "damaged");
}

static void every_flipped_bit_is_refused(void **state)
{
	(void)state;
	AUTO(arrfree) uint8_t *bytes = sample_bytes(COVERAGE_DYNAMIC);
	for (size_t bit = 0; bit < 8 * arrlenu(bytes); bit++) {
		bytes[bit / 8] ^= 1U << bit % 8;
		assert_refused(bytes, arrlenu(bytes), "damaged");
		bytes[bit / 8] ^= 1U << bit % 8;
	}
}

static void an_unknown_version_is_refused_by_name(void **state)
{
	(void)state;
	AUTO(arrfree) uint8_t *bytes = sample_bytes(COVERAGE_STATIC);
	*extension_version_in(bytes) = 42;
	mend_checksum(bytes);
	assert_refused(bytes, arrlenu(bytes), "extension version 42 is unknown");
	const char newer[] = DEEP_MAGIC "10\n";
	assert_refused((const uint8_t *)newer, strlen(newer), "version 10 is unknown");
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
	mend_checksum(bytes);
	AUTO(profile_free) struct profile *extended = profile_from_bytes(bytes);
	assert_profiles_equal(plain, extended);
}

static void show_in_every_way(const struct profile *profile, const struct profile *original,
			      FILE *out)
{
	const struct source_options options = { 0 };
	AUTO(tally_free) struct tally *tally = tally_new(profile, &options);
	const struct view view = { .profile = profile, .options = &options, .tally = tally };
	for (const struct report_format *format = report_formats; format->name; format++)
		error_free(format->write(&view, out));
	tree_write(&view, &(struct tree_options){ .by = BY_CALLS }, out);
	top_write(&view, &(struct top_options){ .by = BY_CALLS, .bucket_size = 16 }, out);
	stack_write(&view, 0, out);
	crashes_write(profile, out);
	struct comparison comparison = profile_compare(original, profile);
	arrfree(comparison.differences);

	AUTO(merger_free) struct merger *merger = merger_new();
	merger_add(merger, original);
	merger_add(merger, profile);
	AUTO(profile_free) struct profile *sum = merger_finish(merger);
	AUTO(arrfree) uint8_t *bytes = profile_bytes(sum);
	profile_free(profile_from_bytes(bytes));
}

/* Whatever gets past the reader must be safe to show and to merge; the sanitizers are the judge. */
static void changed_bytes_under_a_matching_checksum_do_no_harm(void **state)
{
	(void)state;
	enum {
		TRIALS = 4000
	};
	FILE *out = fopen("/dev/null", "w");
	unsigned accepted = 0;
	for (unsigned trial = 0, seed = 1; trial < TRIALS; trial++) {
		AUTO(profile_free)
		struct profile *original = random_profile(trial % 5, trial, trial % 4);
		AUTO(arrfree) uint8_t *bytes = profile_bytes(original);
		uint8_t *changed = &bytes[random_below(&seed, arrlenu(bytes))];
		*changed = rand_r(&seed) % 2 ? *changed + rand_r(&seed) % 5 - 2 : rand_r(&seed);
		mend_checksum(bytes);
		AUTO(profile_free) struct profile *profile = NULL;
		error_free(deep_decode(bytes, arrlenu(bytes), &profile));
		if (profile)
			show_in_every_way(profile, original, out);
		accepted += profile != NULL;
	}
	fclose(out);
	assert_in_range(accepted, TRIALS / 10, TRIALS * 9 / 10);
}

static void a_header_that_claims_billions_of_items_is_refused(void **state)
{
	(void)state;
	const char file[] = DEEP_MAGIC "8\n\0\x08\x01\0\0\0\0\0\0"
				       "\0\0\0\xf0\0\0\0\0\0\0\0\xf0\0\0\0\0"
				       "\0\0\0\xf0\0\0\0\0\0\0\0\xf0\0\0\0\0\x64\0\0\0\x01";
	assert_refused((const uint8_t *)file, sizeof(file) - 1, "holds 0 of its 4026531840");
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
		cmocka_unit_test(a_header_that_claims_billions_of_items_is_refused),
		cmocka_unit_test(a_chain_of_a_million_contexts_is_read_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
