#include "base/text.h"
#include "profile/diff.h"
#include "profile/merge.h"
#include "profiles.h"
#include "report/model/tally.h"

#include <setjmp.h>

#include <cmocka.h>

enum {
	SEEDS = 200
};

/* The parts go through a file, as they do between the steps of a CI job. */
static struct profile *sum_of(const struct profile *a, const struct profile *b)
{
	AUTO(merger_free) struct merger *merger = merger_new();
	merger_add(merger, a);
	merger_add(merger, b);
	AUTO(profile_free) struct profile *sum = merger_finish(merger);
	AUTO(arrfree) uint8_t *bytes = profile_bytes(sum);
	return profile_from_bytes(bytes);
}

/* One of two programs, mostly with dynamic coverage. */
static struct profile *any_profile(unsigned *seed)
{
	unsigned program = random_below(seed, 2), kind = random_below(seed, 8);
	return random_profile(program, rand_r(seed), kind < 4 ? kind : COVERAGE_DYNAMIC);
}

static void merging_is_commutative(void **state)
{
	(void)state;
	for (unsigned i = 0, seed = 1; i < SEEDS; i++) {
		AUTO(profile_free) struct profile *a = any_profile(&seed);
		AUTO(profile_free) struct profile *b = any_profile(&seed);
		AUTO(profile_free) struct profile *ab = sum_of(a, b);
		AUTO(profile_free) struct profile *ba = sum_of(b, a);
		assert_profiles_equal(ab, ba);
	}
}

static void merging_is_associative(void **state)
{
	(void)state;
	for (unsigned i = 0, seed = 2; i < SEEDS; i++) {
		AUTO(profile_free) struct profile *a = any_profile(&seed);
		AUTO(profile_free) struct profile *b = any_profile(&seed);
		AUTO(profile_free) struct profile *c = any_profile(&seed);
		AUTO(profile_free) struct profile *ab = sum_of(a, b);
		AUTO(profile_free) struct profile *bc = sum_of(b, c);
		AUTO(profile_free) struct profile *left = sum_of(ab, c);
		AUTO(profile_free) struct profile *right = sum_of(a, bc);
		assert_profiles_equal(left, right);
	}
}

static void merging_one_profile_changes_nothing(void **state)
{
	(void)state;
	for (unsigned i = 0, seed = 3; i < SEEDS; i++) {
		AUTO(profile_free) struct profile *a = any_profile(&seed);
		AUTO(merger_free) struct merger *merger = merger_new();
		merger_add(merger, a);
		AUTO(profile_free) struct profile *sum = merger_finish(merger);
		assert_profiles_equal(a, sum);
	}
}

static void a_profile_with_nothing_in_it_changes_nothing(void **state)
{
	(void)state;
	for (unsigned i = 0, seed = 4; i < SEEDS; i++) {
		AUTO(profile_free) struct profile *a = any_profile(&seed);
		AUTO(profile_free) struct profile *nothing = profile_new(a->program, COVERAGE_NONE);
		AUTO(profile_free) struct profile *sum = sum_of(nothing, a);
		assert_profiles_equal(a, sum);
	}
}

static uint64_t calls_labelled(const struct profile *profile, const char *label)
{
	uint64_t calls = 0;
	FOR_EACH(context, profile->contexts)
		if (!text_compare(context->label == NO_INDEX ? NULL
							     : profile->labels[context->label],
				  label))
			calls += context->calls;
	return calls;
}

static void each_label_keeps_its_own_calls(void **state)
{
	(void)state;
	static const char *const labels[] = { NULL, "test0", "test1", "test2" };
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO(profile_free) struct profile *a = random_profile(0, seed, COVERAGE_DYNAMIC);
		AUTO(profile_free)
		struct profile *b = random_profile(seed % 2, SEEDS + seed, COVERAGE_STATIC);
		AUTO(profile_free) struct profile *sum = sum_of(a, b);
		for (size_t i = 0; i < COUNT_OF(labels); i++)
			assert_int_equal(calls_labelled(sum, labels[i]),
					 calls_labelled(a, labels[i]) +
						 calls_labelled(b, labels[i]));
	}
}

static void counts_that_are_doubled_again_and_again_stop_at_the_largest(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < 10; seed++) {
		AUTO(profile_free)
		struct profile *a = random_profile(seed, seed, COVERAGE_STATIC + seed % 2);
		arrfree(a->crashes); /* They are listed, not counted. */
		AUTO(profile_free) struct profile *sum = sum_of(a, a);
		for (int doublings = 1; doublings < 64; doublings++) {
			AUTO(profile_free) struct profile *half = sum;
			sum = sum_of(half, half);
		}
		for (size_t i = 0; i < arrlenu(a->procs); i++) {
			const struct proc *first = &a->procs[i], *last = &sum->procs[i];
			assert_int_equal(last->calls, first->calls ? INT64_MAX : 0);
			for (size_t k = 0; k < arrlenu(first->points); k++)
				assert_int_equal(last->points[k].count,
						 first->points[k].count ? INT64_MAX : 0);
		}
	}
}

static void with_a_once_profile_the_sum_says_what_either_reached(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO(profile_free) struct profile *a = random_profile(seed, seed, COVERAGE_ONCE);
		AUTO(profile_free)
		struct profile *b = random_profile(seed, SEEDS + seed, COVERAGE_STATIC + seed % 3);
		AUTO(profile_free) struct profile *sum = sum_of(a, b);
		assert_int_equal(sum->coverage, COVERAGE_ONCE);
		for (size_t i = 0; i < arrlenu(sum->procs); i++) {
			assert_int_equal(sum->procs[i].calls,
					 a->procs[i].calls || b->procs[i].calls);
			for (size_t k = 0; k < arrlenu(sum->procs[i].points); k++)
				assert_int_equal(sum->procs[i].points[k].count,
						 a->procs[i].points[k].count ||
							 b->procs[i].points[k].count);
		}
	}
}

static void a_point_that_one_run_did_not_measure_is_kept_apart(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO(profile_free) struct profile *a = random_profile(seed, seed, COVERAGE_STATIC);
		AUTO(profile_free) struct profile *b = random_profile(seed, seed, COVERAGE_STATIC);
		const struct point *measured = &a->procs[1].points[0];
		if (measured->unmeasured)
			continue;
		b->procs[1].points[0].unmeasured = true;
		b->procs[1].points[0].count = 0;
		AUTO(profile_free) struct profile *sum = sum_of(a, b);
		assert_int_equal(arrlenu(sum->procs), arrlenu(a->procs) + 1);
		assert_false(sum->procs[1].points[0].unmeasured);
		assert_int_equal(sum->procs[1].points[0].count, measured->count);
		assert_true(sum->procs[2].points[0].unmeasured);
	}
}

static void static_with_dynamic_gives_static_with_the_counts_added(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *a = random_profile(0, 1, COVERAGE_STATIC);
	AUTO(profile_free) struct profile *b = random_profile(0, 2, COVERAGE_DYNAMIC);
	AUTO(profile_free) struct profile *sum = sum_of(a, b);
	assert_int_equal(sum->coverage, COVERAGE_STATIC);
	assert_int_equal(arrlenu(sum->procs), arrlenu(a->procs));
	for (size_t i = 0; i < arrlenu(sum->procs); i++) {
		assert_int_equal(sum->procs[i].calls, a->procs[i].calls + b->procs[i].calls);
		for (size_t k = 0; k < arrlenu(sum->procs[i].points); k++)
			assert_int_equal(sum->procs[i].points[k].count,
					 a->procs[i].points[k].count + b->procs[i].points[k].count);
	}
}

static uint64_t count_of(const struct tally *tally, const char *path, uint32_t number)
{
	const struct tally_file *file;
	AUTO(error_free) struct error *error = tally_find_file(tally, path, &file);
	const struct tally_line *line = error ? NULL : tally_line_at(file, number);
	return line ? line->count : 0;
}

static void two_builds_keep_their_addresses_apart_and_meet_at_lines(void **state)
{
	(void)state;
	const struct source_options defaults = { 0 };
	AUTO(profile_free) struct profile *a = random_profile(0, 1, COVERAGE_DYNAMIC);
	AUTO(profile_free) struct profile *b = random_profile(1, 2, COVERAGE_DYNAMIC);
	AUTO(profile_free) struct profile *sum = sum_of(a, b);
	AUTO(tally_free) struct tally *in_a = tally_new(a, &defaults);
	AUTO(tally_free) struct tally *in_b = tally_new(b, &defaults);
	AUTO(tally_free) struct tally *in_sum = tally_new(sum, &defaults);
	assert_int_equal(arrlenu(sum->procs), arrlenu(a->procs) + arrlenu(b->procs) - 1);
	assert_int_equal(arrlenu(in_sum->files), 3);
	FOR_EACH(file, in_sum->files)
		FOR_EACH(line, file->lines)
			assert_int_equal(line->count,
					 count_of(in_a, file->source.path, line->number) +
						 count_of(in_b, file->source.path, line->number));
}

static size_t differences_between(const struct profile *a, const struct profile *b)
{
	AUTO(arrfree) struct difference *differences = profile_compare(a, b).differences;
	return arrlenu(differences);
}

static void one_run_does_not_differ_from_itself_at_any_coverage(void **state)
{
	(void)state;
	for (unsigned seed = 0; seed < SEEDS; seed++) {
		AUTO(profile_free) struct profile *a = random_profile(seed, seed, COVERAGE_DYNAMIC);
		AUTO(profile_free)
		struct profile *b = random_profile(seed, seed, COVERAGE_STATIC + seed % 3);
		assert_int_equal(differences_between(a, b), 0);
		assert_int_equal(differences_between(b, a), 0);
	}
}

static void a_count_that_differs_in_one_context_only_is_found(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *a = random_profile(0, 1, COVERAGE_DYNAMIC);
	AUTO(profile_free) struct profile *b = random_profile(0, 1, COVERAGE_DYNAMIC);
	FOR_EACH(context, b->contexts) {
		FOR_EACH(count, context->counts) {
			count->value++;
			/* Outcomes are left out, since not every run can count them. */
			assert_int_equal(differences_between(a, b),
					 !is_outcome(&b->procs[context->proc], count->point));
			count->value--;
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_is_commutative),
		cmocka_unit_test(merging_is_associative),
		cmocka_unit_test(merging_one_profile_changes_nothing),
		cmocka_unit_test(a_profile_with_nothing_in_it_changes_nothing),
		cmocka_unit_test(each_label_keeps_its_own_calls),
		cmocka_unit_test(counts_that_are_doubled_again_and_again_stop_at_the_largest),
		cmocka_unit_test(with_a_once_profile_the_sum_says_what_either_reached),
		cmocka_unit_test(a_point_that_one_run_did_not_measure_is_kept_apart),
		cmocka_unit_test(static_with_dynamic_gives_static_with_the_counts_added),
		cmocka_unit_test(two_builds_keep_their_addresses_apart_and_meet_at_lines),
		cmocka_unit_test(one_run_does_not_differ_from_itself_at_any_coverage),
		cmocka_unit_test(a_count_that_differs_in_one_context_only_is_found),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
