/* What the views show of profiles that no small program gives: huge, partial or unmeasured ones. */
#include "binaries.h"
#include "profile/select.h"
#include "report/export/formats.h"
#include "report/model/costs.h"
#include "report/text/crash.h"
#include "report/text/differences.h"
#include "report/text/overview.h"
#include "report/text/stack.h"
#include "report/text/summary.h"
#include "report/text/top.h"
#include "report/text/tree.h"
#include "report/text/why.h"
#include "source/exclusions.h"

#include <signal.h>

/* A profile in the making, and then what is shown of it. */
struct sketch {
	struct profile *profile;
	struct source_options options;
	struct tally *tally;
	struct view view;
	FILE *out;
	char *text;
	size_t size;
};

static struct place at(uint32_t line)
{
	return (struct place){ 0, line, NO_INDEX };
}

static struct profile *profile_of_one_file(void)
{
	struct profile *profile = profile_new("prog", COVERAGE_DYNAMIC);
	arrput(profile->objects, ((struct object){ "/src/prog", "c0ffee", false }));
	profile_add_file(profile, (struct source_file){ .path = "/src/a.c" });
	return profile;
}

static int set_up(void **state)
{
	struct sketch *sketch = *state = xcalloc(1, sizeof(*sketch));
	sketch->profile = profile_of_one_file();
	sketch->options.root = "/src";
	sketch->out = xopen_memstream(&sketch->text, &sketch->size);
	return 0;
}

static int tear_down(void **state)
{
	struct sketch *sketch = *state;
	fclose(sketch->out);
	free(sketch->text);
	tally_free(sketch->tally);
	profile_free(sketch->profile);
	free(sketch);
	return 0;
}

/* Procedure N starts at line 10 N of a.c, and calls from two lines below. */
static struct proc *add_proc(struct profile *profile, const char *name)
{
	uint32_t index = arrlenu(profile->procs);
	struct proc proc = { profile_string(profile, name), .line = 10 * index,
			     .vaddr = 0x1000ULL * index };
	arrput(proc.sites, ((struct call_site){ CALL_INDIRECT, NO_INDEX, proc.vaddr + 1,
						.place = at(proc.line + 2) }));
	arrput(profile->procs, proc);
	return &arrlast(profile->procs);
}

static void drop_lines(struct proc *proc)
{
	proc->file = NO_INDEX;
	proc->line = 0;
	proc->sites[0].place = NO_PLACE;
}

/* Point N lies 16 N bytes into its procedure. A block has one row. */
static struct point *add_point(struct proc *proc, enum point_kind kind, struct place place)
{
	uint32_t index = arrlenu(proc->points);
	struct point point = { kind, .vaddr = proc->vaddr + 16ULL * index, .place = place };
	point.name = kind == POINT_MARKER ? "miss" : NULL;
	if (kind == POINT_BLOCK && place.line)
		arrput(proc->rows, ((struct row){ point.vaddr + 8, index, place }));
	arrput(proc->points, point);
	return &arrlast(proc->points);
}

/* Calls the latest procedure, and runs each of its measured points once for each call. */
static uint32_t call_as(struct profile *profile, uint32_t caller, uint64_t calls, uint32_t label)
{
	uint32_t callee = profile_child(profile, caller, 0, arrlenu(profile->procs) - 1, label);
	arrput(profile->contexts[caller].callees, ((struct call){ 0, callee, calls }));
	const struct point *points = arrlast(profile->procs).points;
	FOR_EACH(point, points)
		if (!point->unmeasured)
			arrput(profile->contexts[callee].counts,
			       ((struct count){ point - points, calls }));
	return callee;
}

static uint32_t call(struct profile *profile, uint32_t caller, uint64_t calls)
{
	return call_as(profile, caller, calls, NO_INDEX);
}

/* f1 calls f2, and so on. Gives the last one's context. */
static uint32_t add_chain(struct profile *profile, unsigned depth, uint64_t calls_of_last)
{
	uint32_t context = ROOT_CONTEXT;
	for (unsigned i = 1; i <= depth; i++) {
		AUTO(free) char *name = xasprintf("f%u", i);
		add_proc(profile, name);
		context = call(profile, context, i == depth ? calls_of_last : 1);
	}
	return context;
}

static const struct view *view_of(struct sketch *sketch)
{
	if (!sketch->tally) {
		profile_finish(sketch->profile);
		sketch->tally = tally_new(sketch->profile, &sketch->options);
		sketch->view = (struct view){ .profile = sketch->profile,
					      &sketch->options,
					      sketch->tally };
	}
	return &sketch->view;
}

static const char *shown(struct sketch *sketch)
{
	fflush(sketch->out);
	return sketch->text;
}

/* Takes over the error. */
static void assert_error(struct error *error, const char *message)
{
	assert_string_equal(error ? error->message : "no error", message);
	error_free(error);
}

static struct error *ask_why(struct sketch *sketch, uint32_t line)
{
	const struct view *view = view_of(sketch);
	return why_write(view, &(struct why_question){ view->tally->files, line, NULL, 20 },
			 sketch->out);
}

static void why_names_the_nearest_line_that_has_code(void **state)
{
	struct sketch *sketch = *state;
	struct proc *f = add_proc(sketch->profile, "f");
	add_point(f, POINT_BLOCK, at(11));
	add_point(f, POINT_BLOCK, at(18));
	assert_error(ask_why(sketch, 13),
		     "a.c:13 has no code in the profile; the nearest line that has is 11");
	assert_error(ask_why(sketch, 16),
		     "a.c:16 has no code in the profile; the nearest line that has is 18");
}

static void why_asks_for_debug_information_if_there_are_no_lines(void **state)
{
	struct sketch *sketch = *state;
	drop_lines(add_proc(sketch->profile, "f"));
	assert_error(ask_why(sketch, 3), "the profile has no lines of prog; build with -g");
}

static void why_answers_for_a_marker_where_no_blocks_were_counted(void **state)
{
	struct sketch *sketch = *state;
	add_point(add_proc(sketch->profile, "f"), POINT_MARKER, at(14));
	call(sketch->profile, ROOT_CONTEXT, 3);
	assert_null(ask_why(sketch, 14));
	assert_string_equal(shown(sketch), "a.c:14 ran 3 times, through 1 chain of calls\n\n3 "
					   "times (100.0%)\n    f  a.c:14\n");
}

static void why_leaves_out_the_runtime_above_main(void **state)
{
	struct sketch *sketch = *state;
	drop_lines(add_proc(sketch->profile, "_start"));
	uint32_t start = call(sketch->profile, ROOT_CONTEXT, 1);
	add_point(add_proc(sketch->profile, "main"), POINT_BLOCK, at(21));
	call(sketch->profile, start, 1);
	assert_null(ask_why(sketch, 21));
	assert_contains(shown(sketch), "(100.0%)\n    main  a.c:21\n");
}

static void why_names_five_labels_of_a_chain(void **state)
{
	struct sketch *sketch = *state;
	add_point(add_proc(sketch->profile, "f"), POINT_BLOCK, at(11));
	for (int i = 0; i < 7; i++)
		call_as(sketch->profile, ROOT_CONTEXT, 7 - i,
			profile_add_label(sketch->profile, (char[]){ (char)('a' + i), 0 }));
	assert_null(ask_why(sketch, 11));
	assert_contains(shown(sketch), " in a (7), b (6), c (5), d (4), e (3) and 2 more\n");
}

static void add_crash(struct profile *profile, int signal, uint32_t context)
{
	arrput(profile->crashes, ((struct crash){ signal, context, 0, at(11) }));
}

static void a_crash_shows_64_callers_and_a_signal_that_has_no_name(void **state)
{
	struct sketch *sketch = *state;
	add_crash(sketch->profile, 40, add_chain(sketch->profile, 70, 1));
	crashes_write(view_of(sketch)->profile, sketch->out);
	assert_contains(shown(sketch), "a process died of signal 40 at /src/a.c:11\n  #0  f70 ");
	assert_contains(shown(sketch), "  #63 f7 at /src/a.c:72\n      and 6 more callers\n");
}

static void ten_different_crashes_are_shown(void **state)
{
	struct sketch *sketch = *state;
	uint32_t context = add_chain(sketch->profile, 1, 1);
	for (int signal = 1; signal <= 12; signal++)
		add_crash(sketch->profile, signal, context);
	crashes_write(view_of(sketch)->profile, sketch->out);
	assert_contains(shown(sketch), "covtrace: and 2 more; ");
}

static void a_tree_numbers_the_levels_that_it_cannot_indent(void **state)
{
	struct sketch *sketch = *state;
	add_chain(sketch->profile, 102, 1);
	tree_write(view_of(sketch), &(struct tree_options){ .by = BY_CALLS }, sketch->out);
	assert_contains(shown(sketch), "  f101  ");
	assert_contains(shown(sketch), "[depth 102] f102  ");
}

static void buckets_leave_out_an_ignored_function(void **state)
{
	struct sketch *sketch = *state;
	AUTO(arrfree) const char **ignored = NULL;
	arrput(ignored, "f2");
	add_chain(sketch->profile, 2, 9);
	top_write(view_of(sketch),
		  &(struct top_options){ BY_CALLS, .bucket_size = 1 << 20, .ignored = ignored },
		  sketch->out);
	assert_contains(shown(sketch), "calls: 1, without 9 ignored\n");
	assert_contains(shown(sketch), "  1  100.0%  ####################      0x0  f1 ");
}

static void a_cycle_that_was_entered_before_attaching_has_no_mean_depth(void **state)
{
	struct sketch *sketch = *state;
	uint32_t context = add_chain(sketch->profile, 1, 0);
	arrput(sketch->profile->contexts[context].callees, ((struct call){ 0, context, 4 }));
	stack_write(view_of(sketch), 0, sketch->out);
	assert_contains(shown(sketch), "      0                4           -  f1\n");
}

/* Takes over the other profile. */
static void compare_with(struct sketch *sketch, struct profile *other)
{
	profile_finish(other);
	const struct profile *both[] = { view_of(sketch)->profile, other };
	struct profile_diff comparison = profile_compare(both[0], both[1]);
	differences_write(&comparison, both, &(struct source_options){ 0 }, 0, sketch->out);
	arrfree(comparison.differences);
	profile_free(other);
}

static void a_difference_shows_the_last_six_functions_of_its_context(void **state)
{
	struct sketch *sketch = *state;
	struct profile *other = profile_of_one_file();
	add_chain(sketch->profile, 8, 1);
	add_chain(other, 8, 2);
	sketch->profile->procs[7].sites[0].place = other->procs[7].sites[0].place = NO_PLACE;
	compare_with(sketch, other);
	assert_contains(shown(sketch), "  ... > f3:32 > f4:42 > f5:52 > f6:62 > f7 > f8\n");
}

static void what_only_one_profile_measured_is_no_difference(void **state)
{
	struct sketch *sketch = *state;
	struct profile *other = profile_of_one_file();
	other->coverage = COVERAGE_STATIC;
	add_point(add_proc(sketch->profile, "f"), POINT_BLOCK, at(11))->unmeasured = true;
	add_point(add_proc(other, "f"), POINT_BLOCK, at(11));
	call(sketch->profile, ROOT_CONTEXT, 1);
	call(other, ROOT_CONTEXT, 2);
	compare_with(sketch, other);
	assert_contains(shown(sketch), "Not compared: 1 points or functions that only one profile "
				       "measured.\n1 difference in the sums.\n");
}

static void lcov_has_no_record_of_an_unmeasured_arm(void **state)
{
	struct sketch *sketch = *state;
	struct proc *f = add_proc(sketch->profile, "f");
	add_point(f, POINT_BLOCK, at(11));
	add_point(f, POINT_ARM, at(11))->unmeasured = true;
	add_point(f, POINT_ARM, at(11));
	call(sketch->profile, ROOT_CONTEXT, 3);
	assert_null(lcov_write(view_of(sketch), sketch->out));
	assert_contains(shown(sketch), "FNH:1\nBRDA:11,0,1,3\nBRF:1\nBRH:1\n");
}

static void code_without_lines_is_in_neither_lcov_nor_cobertura(void **state)
{
	struct sketch *sketch = *state;
	drop_lines(add_proc(sketch->profile, "f"));
	call(sketch->profile, ROOT_CONTEXT, 3);
	assert_null(lcov_write(view_of(sketch), sketch->out));
	assert_string_equal(shown(sketch), "");
	assert_null(cobertura_write(view_of(sketch), sketch->out));
	assert_contains(shown(sketch), "<packages>\n</packages>");
}

static void code_without_lines_is_reported_by_its_object_and_without_clean_ups(void **state)
{
	struct sketch *sketch = *state;
	struct proc *f = add_proc(sketch->profile, "f");
	drop_lines(f);
	add_point(f, POINT_ARM, NO_PLACE);
	add_point(f, POINT_ARM, NO_PLACE)->exceptional = true;
	call(sketch->profile, ROOT_CONTEXT, 3);
	overview_write(view_of(sketch),
		       &(struct overview_options){ .markdown = true, .functions = true },
		       sketch->out);
	assert_contains(shown(sketch), "| prog | 1/1 | 100.0% | 1/1 | 100.0% |\n");
	assert_contains(shown(sketch), "| 3 | f | prog |\n");
}

static void a_copy_that_is_only_a_clean_up_adds_no_branches_to_an_ordinary_line(void **state)
{
	struct sketch *sketch = *state;
	add_point(add_proc(sketch->profile, "f"), POINT_BLOCK, at(5));
	struct proc *g = add_proc(sketch->profile, "g");
	add_point(g, POINT_BLOCK, at(5))->exceptional = true;
	add_point(g, POINT_ARM, at(5))->exceptional = true;
	assert_int_equal(view_of(sketch)->tally->totals.lines.total, 1);
	assert_int_equal(view_of(sketch)->tally->totals.branches.total, 0);
}

static unsigned exclude_line_6(uint32_t line, void *state)
{
	(void)state;
	return line == 6 ? EXCLUDE_LINE : 0;
}

static void copies_of_a_marker_add_up_and_go_with_their_line(void **state)
{
	struct sketch *sketch = *state;
	add_point(add_proc(sketch->profile, "f"), POINT_MARKER, at(5));
	call(sketch->profile, ROOT_CONTEXT, 3);
	struct proc *g = add_proc(sketch->profile, "g");
	add_point(g, POINT_MARKER, at(5));
	add_point(g, POINT_MARKER, at(6));
	call(sketch->profile, ROOT_CONTEXT, 4);
	struct tally_file *file = view_of(sketch)->tally->files;
	assert_int_equal(arrlenu(file->markers), 2);
	tally_file_filter(file, exclude_line_6, NULL);
	assert_int_equal(arrlenu(file->markers), 1);
	assert_int_equal(file->markers[0].count, 7);
}

static void add_proc_in(struct profile *profile, const char *path)
{
	uint32_t file = profile_add_file(profile, (struct source_file){ .path = path });
	add_proc(profile, "f")->file = file;
}

static void a_source_is_found_by_the_end_of_its_path_unless_two_fit(void **state)
{
	struct sketch *sketch = *state;
	const struct tally_file *file;
	add_proc_in(sketch->profile, "/src/x/one/b.c");
	add_proc_in(sketch->profile, "/src/x/two/b.c");
	assert_null(tally_find_file(view_of(sketch)->tally, "one/b.c", &file));
	assert_string_equal(file->source.name, "x/one/b.c");
	assert_error(tally_find_file(view_of(sketch)->tally, "b.c", &file),
		     "b.c could be x/one/b.c or x/two/b.c; give more of its path");
}

static void the_summary_says_when_every_source_is_a_system_header(void **state)
{
	struct sketch *sketch = *state;
	add_proc_in(sketch->profile, "/usr/include/absent.h");
	const struct view *view = view_of(sketch);
	summary_write(view->profile, view->tally, "Deep.data", sketch->out);
	assert_contains(shown(sketch), "covtrace: every source is in a system folder; ");
}

static struct error *select_under(struct sketch *sketch, const char *function)
{
	AUTO(arrfree) const char **functions = NULL;
	arrput(functions, function);
	profile_finish(sketch->profile);
	return profile_select(sketch->profile,
			      &(struct context_selection){ .functions = functions }, true);
}

/* Gives the context of f, which runs line 11 and then line 3 of an inlined g, 5 times. */
static struct context *add_inlined_call(struct profile *profile)
{
	struct proc *f = add_proc(profile, "f");
	arrput(f->scopes,
	       ((struct scope){ .name = profile_string(profile, "g"), .line = 2, .call = at(11) }));
	add_point(f, POINT_BLOCK, at(11));
	add_point(f, POINT_BLOCK, (struct place){ 0, 3, 0 });
	uint32_t context = call(profile, ROOT_CONTEXT, 5);
	return &profile->contexts[context];
}

static void under_an_inlined_function_only_its_own_costs_remain(void **state)
{
	struct sketch *sketch = *state;
	struct context *f = add_inlined_call(sketch->profile);
	arrput(sketch->profile->events, ((struct event){ "page-faults", 1, 0 }));
	arrput(f->costs, ((struct cost){ 0, 0x1008, 100, false }));
	arrput(f->costs, ((struct cost){ 0, 0x1018, 7, false }));
	assert_null(select_under(sketch, "g"));
	assert_int_equal(context_cost(&sketch->profile->contexts[1], 0), 7);
}

static void under_an_inlined_function_a_crash_still_cuts_its_block(void **state)
{
	struct sketch *sketch = *state;
	struct context *f = add_inlined_call(sketch->profile);
	arrput(f->cuts, ((struct cut){ 0, 0x1004, 2 }));
	arrput(f->cuts, ((struct cut){ 1, 0x1014, 1 }));
	assert_null(select_under(sketch, "g"));
	AUTO(tally_free) struct tally *tally = tally_new(sketch->profile, &sketch->options);
	assert_int_equal(tally_line_at(tally->files, 3)->count, 4);
}

static void a_split_function_is_called_once(void **state)
{
	struct sketch *sketch = *state;
	add_inlined_call(sketch->profile);
	struct proc *f = &sketch->profile->procs[1];
	f->scopes[0] = (struct scope){ .name = f->name, .line = f->line, .call = at(f->line) };
	f->sites[0].place.scope = 0;
	add_proc(sketch->profile, "h");
	call(sketch->profile, 1, 2);
	assert_null(folded_write(view_of(sketch), sketch->out));
	assert_string_equal(shown(sketch), "f 5\nf;h 2\n");
	assert_int_equal(sketch->tally->files[0].functions[0].calls, 5);
}

static void in_json_a_crash_in_an_excluded_source_moves_to_the_caller(void **state)
{
	struct sketch *sketch = *state;
	uint32_t caller = add_chain(sketch->profile, 1, 1);
	add_proc_in(sketch->profile, "/src/b.c");
	add_crash(sketch->profile, SIGSEGV, call(sketch->profile, caller, 1));
	arrput(sketch->options.excludes, "b.c");
	assert_null(json_write(view_of(sketch), sketch->out));
	arrfree(sketch->options.excludes);
	assert_contains(shown(sketch), "\"crashes\": [{\"signal\": 11, \"context\": 2,");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(why_names_the_nearest_line_that_has_code),
		TEST(why_asks_for_debug_information_if_there_are_no_lines),
		TEST(why_answers_for_a_marker_where_no_blocks_were_counted),
		TEST(why_leaves_out_the_runtime_above_main),
		TEST(why_names_five_labels_of_a_chain),
		TEST(a_crash_shows_64_callers_and_a_signal_that_has_no_name),
		TEST(ten_different_crashes_are_shown),
		TEST(a_tree_numbers_the_levels_that_it_cannot_indent),
		TEST(buckets_leave_out_an_ignored_function),
		TEST(a_cycle_that_was_entered_before_attaching_has_no_mean_depth),
		TEST(a_difference_shows_the_last_six_functions_of_its_context),
		TEST(what_only_one_profile_measured_is_no_difference),
		TEST(lcov_has_no_record_of_an_unmeasured_arm),
		TEST(code_without_lines_is_in_neither_lcov_nor_cobertura),
		TEST(code_without_lines_is_reported_by_its_object_and_without_clean_ups),
		TEST(a_copy_that_is_only_a_clean_up_adds_no_branches_to_an_ordinary_line),
		TEST(copies_of_a_marker_add_up_and_go_with_their_line),
		TEST(a_source_is_found_by_the_end_of_its_path_unless_two_fit),
		TEST(the_summary_says_when_every_source_is_a_system_header),
		TEST(under_an_inlined_function_only_its_own_costs_remain),
		TEST(under_an_inlined_function_a_crash_still_cuts_its_block),
		TEST(a_split_function_is_called_once),
		TEST(in_json_a_crash_in_an_excluded_source_moves_to_the_caller),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
