/* The builder, and how its counts become lines. */
#include "profile/select.h"
#include "profile/shared_counts.h"
#include "report/model/cycles.h"
#include "report/model/tally.h"

#include <setjmp.h>

#include <cmocka.h>

#define BODY NO_INDEX

static struct place at(uint32_t line, uint32_t scope)
{
	return (struct place){ 0, line, scope };
}

/* Function N starts at address 0x100 * N and line 10 * N of a.c, and has two indirect sites. */
static struct profile *profile_with(enum coverage coverage, uint32_t function_count)
{
	static const char *const names[] = { "", "f", "g", "h" };
	struct profile *profile = profile_new("test", coverage);
	arrput(profile->objects, ((struct object){ "/absent/test", "01", false }));
	profile_add_file(profile, (struct source_file){ .path = "/absent/a.c" });
	for (uint32_t i = 1; i <= function_count; i++) {
		struct proc proc = { .name = names[i], .line = 10 * i, .vaddr = 0x100 * i };
		for (uint32_t k = 1; k <= 2; k++)
			arrput(proc.sites, ((struct call_site){ CALL_INDIRECT, NO_INDEX,
								.place = at(10 * i + k, BODY) }));
		arrput(profile->procs, proc);
	}
	return profile;
}

/* A block of 16 bytes, with a row at each even address for as many lines as are given. */
#define BLOCK(proc, count, scope, ...)                                                             \
	add_block(proc, count, scope, (const uint32_t[]){ __VA_ARGS__, 0 })

static struct point *add_block(struct proc *proc, uint64_t count, uint32_t scope,
			       const uint32_t *lines)
{
	uint32_t index = arrlenu(proc->points);
	struct point block = { POINT_BLOCK, .vaddr = proc->vaddr + 16 * index,
			       .place = at(lines[0], scope), .count = count };
	for (uint32_t i = 0; lines[i]; i++)
		arrput(proc->rows,
		       ((struct row){ block.vaddr + 2 * i, index, at(lines[i], scope) }));
	arrput(proc->points, block);
	return &arrlast(proc->points);
}

static void add_arms(struct proc *proc, struct place place, uint64_t not_taken, uint64_t taken)
{
	arrput(proc->points, ((struct point){ POINT_ARM, .place = place, .count = not_taken }));
	arrput(proc->points, ((struct point){ POINT_ARM, .place = place, .count = taken }));
}

static uint32_t add_inlined(struct proc *proc, const char *name, uint32_t line, struct place call)
{
	arrput(proc->scopes, ((struct scope){ .name = name, .line = line, .call = call }));
	return arrlenu(proc->scopes) - 1;
}

static uint32_t call(struct profile *profile, uint32_t caller, uint32_t site, uint32_t proc,
		     uint64_t count)
{
	uint32_t callee =
		profile_child(profile, caller, site, proc, profile->contexts[caller].label);
	arrput(profile->contexts[caller].callees, ((struct call){ site, callee, count }));
	return callee;
}

static struct tally *finish_and_tally(struct profile *profile)
{
	profile_finish(profile);
	return tally_new(profile, &(struct source_options){ 0 });
}

static const struct tally_line *line_of(const struct tally *tally, uint32_t number)
{
	const struct tally_line *line = tally_line_at(&tally->files[0], number);
	assert_non_null(line);
	return line;
}

static void finishing_adds_repeats_and_drops_idle_contexts(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_DYNAMIC, 2);
	BLOCK(&profile->procs[1], 0, BODY, 11);
	call(profile, ROOT_CONTEXT, 0, 2, 0);
	call(profile, ROOT_CONTEXT, 0, 1, 2);
	uint32_t f = call(profile, ROOT_CONTEXT, 0, 1, 3);
	arrput(profile->contexts[f].counts, ((struct count){ 0, 2 }));
	arrput(profile->contexts[f].counts, ((struct count){ 0, 3 }));
	profile_finish(profile);
	assert_int_equal(arrlenu(profile->contexts), 2);
	assert_int_equal(profile->contexts[1].calls, 5);
	assert_int_equal(arrlenu(profile->contexts[1].counts), 1);
	assert_int_equal(profile->procs[1].points[0].count, 5);
}

static void shared_counts_are_added_for_each_context_that_has_them(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_DYNAMIC, 2);
	BLOCK(&profile->procs[2], 0, BODY, 11);
	arrput(profile->shared_counts, NULL);
	arrput(profile->shared_counts, NULL);
	arrput(profile->shared_counts[1], ((struct count){ 0, 7 }));
	uint32_t f = call(profile, ROOT_CONTEXT, 0, 1, 1);
	const uint32_t sharers[] = { call(profile, f, 0, 2, 7), call(profile, f, 1, 2, 7),
				     call(profile, ROOT_CONTEXT, 0, 2, 9) };
	for (size_t i = 0; i < COUNT_OF(sharers); i++)
		profile->contexts[sharers[i]].shared = 1;
	arrput(profile->contexts[sharers[2]].counts, ((struct count){ 0, 2 }));
	profile_finish(profile);
	assert_int_equal(profile->procs[2].points[0].count, 7 + 7 + 9);
	profile_unshare(profile);
	for (size_t i = 0; i < COUNT_OF(sharers); i++) {
		const struct context *context = &profile->contexts[sharers[i]];
		assert_int_equal(arrlenu(context->counts), 1);
		assert_int_equal(context->counts[0].value, context->calls);
	}
}

static void a_caller_that_was_never_seen_to_start_is_kept_for_its_callee(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_NONE, 2);
	call(profile, profile_child(profile, ROOT_CONTEXT, 0, 1, NO_INDEX), 1, 2, 7);
	profile_finish(profile);
	assert_int_equal(arrlenu(profile->contexts[ROOT_CONTEXT].callees), 1);
	assert_int_equal(profile->contexts[1].calls, 0);
	assert_int_equal(profile->contexts[2].calls, 7);
}

static void counts_stop_at_the_largest_that_the_file_holds(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_NONE, 1);
	call(profile, ROOT_CONTEXT, 0, 1, UINT64_MAX);
	call(profile, ROOT_CONTEXT, 0, 1, 2);
	profile_finish(profile);
	assert_int_equal(profile->procs[1].calls, INT64_MAX);
}

static void a_cycle_holds_the_contexts_between_its_ends(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_NONE, 3);
	uint32_t f = call(profile, ROOT_CONTEXT, 0, 1, 1), g = call(profile, f, 0, 2, 4);
	call(profile, g, 0, 3, 1);
	arrput(profile->contexts[g].callees, ((struct call){ 1, f, 3 }));
	profile_finish(profile);
	AUTO(free) uint32_t *heads = cycles_find(profile);
	const uint32_t expected[] = { NO_INDEX, f, f, NO_INDEX };
	assert_memory_equal(heads, expected, sizeof(expected));
	assert_int_equal(profile->contexts[f].calls, 4);
}

static void a_line_counts_its_busiest_row(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 1);
	BLOCK(&profile->procs[1], 1, BODY, 10, 11);
	BLOCK(&profile->procs[1], 6, BODY, 11);
	BLOCK(&profile->procs[1], 5, BODY, 12, 11);
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	assert_int_equal(line_of(tally, 11)->count, 6);
}

static void a_cut_takes_from_the_rows_at_and_after_it(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 1);
	BLOCK(&profile->procs[1], 3, BODY, 11, 12, 13, 14);
	arrput(profile->procs[1].cuts, ((struct cut){ 0, 0x106, -2 }));
	arrput(profile->procs[1].cuts, ((struct cut){ 0, 0x102, 1 }));
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	const uint64_t expected[] = { 3, 2, 2, 4 };
	for (uint32_t i = 0; i < COUNT_OF(expected); i++)
		assert_int_equal(line_of(tally, 11 + i)->count, expected[i]);
}

static void in_a_once_profile_a_cut_leaves_the_rest_unreached(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_ONCE, 1);
	BLOCK(&profile->procs[1], 2, BODY, 11, 12, 13);
	arrput(profile->procs[1].cuts, ((struct cut){ 0, 0x101, 1 }));
	arrput(profile->procs[1].cuts, ((struct cut){ 0, 0x103, 1 }));
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	assert_int_equal(line_of(tally, 11)->count, 1);
	assert_int_equal(line_of(tally, 12)->count, 1);
	assert_int_equal(line_of(tally, 13)->count, 0);
}

static void inlined_copies_add_up_and_reach_their_call_lines(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 1);
	struct proc *f = &profile->procs[1];
	BLOCK(f, 3, add_inlined(f, "tiny", 2, at(11, BODY)), 2, 3);
	BLOCK(f, 5, add_inlined(f, "tiny", 2, at(12, BODY)), 2, 3);
	BLOCK(f, 0, add_inlined(f, "tiny", 2, at(13, BODY)), 2, 3);
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	assert_int_equal(line_of(tally, 3)->count, 8);
	assert_int_equal(line_of(tally, 11)->count, 3);
	assert_int_equal(line_of(tally, 12)->count, 5);
	assert_int_equal(line_of(tally, 13)->count, 0);
	assert_string_equal(tally->files[0].functions[0].name, "tiny");
	assert_int_equal(tally->files[0].functions[0].calls, 8);
}

static void a_loop_in_an_inlined_function_does_not_inflate_its_call_line(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 1);
	struct proc *f = &profile->procs[1];
	uint32_t outer = add_inlined(f, "outer", 5, at(11, BODY));
	uint32_t inner = add_inlined(f, "inner", 2, at(6, outer));
	BLOCK(f, 2, inner, 2);
	BLOCK(f, 100, inner, 3);
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	assert_int_equal(line_of(tally, 6)->count, 2);
	assert_int_equal(line_of(tally, 11)->count, 2);
}

static void an_unmeasured_line_is_neither_reached_nor_missed(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 1);
	BLOCK(&profile->procs[1], 4, BODY, 11);
	BLOCK(&profile->procs[1], 0, BODY, 11, 12)->unmeasured = true;
	BLOCK(&profile->procs[1], 0, BODY, 12, 13);
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	const struct ratio expected = { .reached = 1, .total = 2, .unmeasured = 1 };
	assert_memory_equal(&tally->totals.lines, &expected, sizeof(expected));
	assert_true(line_of(tally, 12)->unmeasured);
}

static void copies_of_a_branch_meet_by_their_order_on_the_line(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_STATIC, 2);
	BLOCK(&profile->procs[1], 3, BODY, 5);
	add_arms(&profile->procs[1], at(5, BODY), 3, 0);
	BLOCK(&profile->procs[2], 4, BODY, 5);
	add_arms(&profile->procs[2], at(5, BODY), 0, 4);
	BLOCK(&profile->procs[2], 4, BODY, 5);
	add_arms(&profile->procs[2], at(6, BODY), 4, 0); /* The statement goes on to line 6. */
	AUTO(tally_free) struct tally *tally = finish_and_tally(profile);
	const struct tally_branch *branches = line_of(tally, 5)->branches;
	const uint64_t expected[] = { 3, 4, 4, 0 };
	assert_int_equal(arrlenu(branches), COUNT_OF(expected));
	for (size_t i = 0; i < COUNT_OF(expected); i++) {
		assert_int_equal(branches[i].count, expected[i]);
		assert_int_equal(branches[i].group, i / 2);
	}
}

static void under_an_inlined_function_keeps_its_lines_and_its_callees(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = profile_with(COVERAGE_DYNAMIC, 2);
	struct proc *f = &profile->procs[1];
	f->sites[1].place = at(3, add_inlined(f, "tiny", 2, at(12, BODY)));
	BLOCK(f, 0, BODY, 11);
	BLOCK(f, 0, 0, 3);
	uint32_t caller = call(profile, ROOT_CONTEXT, 0, 1, 1);
	call(profile, caller, 0, 2, 10);
	call(profile, caller, 1, 2, 4);
	arrput(profile->contexts[caller].counts, ((struct count){ 0, 1 }));
	arrput(profile->contexts[caller].counts, ((struct count){ 1, 4 }));
	profile_finish(profile);

	AUTO(arrfree) const char **functions = NULL;
	arrput(functions, "tiny");
	assert_null(profile_select(profile, &(struct context_selection){ .functions = functions },
				   true));
	AUTO(tally_free) struct tally *tally = tally_new(profile, &(struct source_options){ 0 });
	assert_int_equal(line_of(tally, 3)->count, 4);
	assert_int_equal(line_of(tally, 11)->count, 0);
	assert_int_equal(arrlast(tally->files[0].functions).calls, 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(finishing_adds_repeats_and_drops_idle_contexts),
		cmocka_unit_test(shared_counts_are_added_for_each_context_that_has_them),
		cmocka_unit_test(a_caller_that_was_never_seen_to_start_is_kept_for_its_callee),
		cmocka_unit_test(counts_stop_at_the_largest_that_the_file_holds),
		cmocka_unit_test(a_cycle_holds_the_contexts_between_its_ends),
		cmocka_unit_test(a_line_counts_its_busiest_row),
		cmocka_unit_test(a_cut_takes_from_the_rows_at_and_after_it),
		cmocka_unit_test(in_a_once_profile_a_cut_leaves_the_rest_unreached),
		cmocka_unit_test(inlined_copies_add_up_and_reach_their_call_lines),
		cmocka_unit_test(a_loop_in_an_inlined_function_does_not_inflate_its_call_line),
		cmocka_unit_test(an_unmeasured_line_is_neither_reached_nor_missed),
		cmocka_unit_test(copies_of_a_branch_meet_by_their_order_on_the_line),
		cmocka_unit_test(under_an_inlined_function_keeps_its_lines_and_its_callees),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
