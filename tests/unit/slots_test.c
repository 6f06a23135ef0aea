/* The HTML report adds up contexts by itself, and must arrive where the tally does. */
#include "profiles.h"
#include "report/export/formats.h"
#include "report/html/slots.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum {
	PROGRAMS = 40
};

static const struct source_options options = { 0 };

static uint64_t *add_shares(const struct slots *slots)
{
	uint64_t *sums = xcalloc(arrlenu(slots->all) + 1, sizeof(*sums));
	FOR_EACH(node, slots->nodes)
		FOR_EACH(share, slots->lists.all[node->list].shares)
			sums[share->slot] = count_add(sums[share->slot], share->count);
	return sums;
}

/* Gives the number of arms that were taken. */
static size_t check_file(const struct tally_file *file, const struct file_slots *slots,
			 const uint64_t *sums)
{
	size_t taken = 0;
	FOR_EACH(line, file->lines) {
		const uint64_t *sum = &sums[slots->lines[line - file->lines]];
		/* The busiest row of a line may be another one in each context. */
		assert_in_range(*sum, line->count, line->count ? COUNT_MAX : 0);
		for (size_t i = 0; line->count && i < arrlenu(line->branches); i++) {
			assert_int_equal(sum[1 + i], line->branches[i].count);
			taken += sum[1 + i] > 0;
		}
	}
	for (size_t i = 0; i < arrlenu(file->markers); i++)
		assert_int_equal(sums[slots->first_marker + i], file->markers[i].count);
	return taken;
}

static void shares_add_up_to_the_tally(void **state)
{
	(void)state;
	size_t taken = 0;
	for (unsigned program = 0; program < PROGRAMS; program++) {
		AUTO(profile_free)
		struct profile *profile = random_profile(program, 1, COVERAGE_DYNAMIC);
		AUTO(tally_free) struct tally *tally = tally_new(profile, &options);
		AUTO(call_tree_free) struct call_tree *tree = call_tree_new(profile);
		AUTO(slots_free)
		struct slots *slots =
			slots_new(&(struct view){ .profile = profile, &options, tally }, tree);
		AUTO(free) uint64_t *sums = add_shares(slots);
		for (size_t i = 0; i < arrlenu(tally->files); i++)
			taken += check_file(&tally->files[i], &slots->routes.files[i], sums);
	}
	assert_true(taken > 0);
}

static void the_call_tree_keeps_every_call_and_cost(void **state)
{
	(void)state;
	for (unsigned program = 0; program < PROGRAMS; program++) {
		AUTO(profile_free)
		struct profile *profile = random_profile(program, 1, COVERAGE_DYNAMIC);
		AUTO(call_tree_free) struct call_tree *tree = call_tree_new(profile);
		for (uint32_t event = 0; event <= arrlenu(profile->events); event++) {
			uint32_t by = event < arrlenu(profile->events) ? event : BY_CALLS;
			AUTO(free) struct cost_sum *contexts = costs_of_contexts(profile, by, NULL);
			AUTO(free) struct cost_sum *nodes = call_tree_costs(tree, by);
			assert_int_equal(nodes[0].total, contexts[ROOT_CONTEXT].total);
		}
	}
}

static void every_format_takes_any_profile(void **state)
{
	(void)state;
	for (unsigned program = 0; program < PROGRAMS; program++) {
		AUTO(profile_free)
		struct profile *profile = random_profile(program, 1, program % COVERAGE_ONCE);
		AUTO(tally_free) struct tally *tally = tally_new(profile, &options);
		FILE *out = fopen("/dev/null", "w");
		for (const struct report_format *format = report_formats; format->name; format++)
			assert_null(format->write(
				&(struct view){ .profile = profile, &options, tally }, out));
		fclose(out);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_add_up_to_the_tally),
		cmocka_unit_test(the_call_tree_keeps_every_call_and_cost),
		cmocka_unit_test(every_format_takes_any_profile),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
