#include "report/text/tests.h"

#include "base/demangle.h"
#include "base/terminal.h"
#include "report/text/table.h"

#include <fnmatch.h>
#include <string.h>

struct test_row {
	const struct test *test;
	uint32_t index;
	uint64_t count;
};

static int compare_rows(const void *left, const void *right)
{
	const struct test_row *a = left, *b = right;
	return COMPARE(b->count, a->count) ?: text_compare(a->test->name, b->test->name)
	    ?: COMPARE(a->index, b->index);
}

static bool have_one_holder(const struct profile *profile, const struct test_row *rows)
{
	FOR_EACH(row, rows) {
		const char *holder = test_holder_name(profile, row->index);
		if (strcmp(holder, test_holder_name(profile, rows->index)) != 0 &&
		    strcmp(holder, row->test->name) != 0)
			return false;
	}
	return true;
}

void tests_write_table(const struct suite_reach *reach, const struct suite_choice *choice,
		       FILE *out)
{
	const struct profile *profile = reach->profile;
	AUTO(free) struct test_lines *lines = suite_count_lines(reach);
	AUTO(arrfree) struct test_row *rows = NULL;
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++)
		if (reach->is_listed[test] && choice->is_chosen[test])
			arrput(rows, ((struct test_row){ &profile->tests[test], test, 0 }));
	ARRAY_SORT(rows, compare_rows);
	bool shows_holders = !have_one_holder(profile, rows);
	AUTO(table_free) struct table *table = table_new("rrlll");
	table_add_all(table, (const char *[]){ "Lines", "Alone", "Test", "In", "Note" });
	FOR_EACH(row, rows) {
		table_add(table, row->test->is_merged
					 ? "?"
					 : text_grouped(lines[row->index].reached).text);
		table_add(table,
			  row->test->is_merged ? "?" : text_grouped(lines[row->index].alone).text);
		table_add(table, row->test->name);
		table_add(table, shows_holders ? test_holder_name(profile, row->index) : "");
		table_add(table, row->test->is_merged ? "merged at the memory cap" : "");
	}
	FOR_EACH(cases, choice->new_cases)
		table_add_all(table, (const char *[]){ "?", "?", cases->glob, "", "new" });
	table_write(table, out);
}

void tests_write_reachers(const struct view *view, const struct tally_file *file, uint32_t line,
			  uint64_t limit, FILE *out)
{
	const struct profile *profile = view->profile;
	AUTO(suite_reach_free) struct suite_reach *reach = suite_reach_new(view);
	uint32_t slot = suite_line_slot(reach, view->tally, file, line);
	AUTO(arrfree) struct test_row *rows = NULL;
	size_t named = 0;
	for (uint32_t test = 0; test < arrlenu(profile->tests); test++) {
		const struct slot_count *found = suite_reach_at(reach, test, slot);
		if (!found || !found->count)
			continue;
		arrput(rows, ((struct test_row){ &profile->tests[test], test, found->count }));
		named += test_is_named(&profile->tests[test]);
	}
	ARRAY_SORT(rows, compare_rows);
	fprintf(out, "\n%s test%s reached it:\n", named ? text_grouped(named).text : "No",
		named > 1 ? "s" : "");
	AUTO(table_free) struct table *table = table_new("rl");
	table_add_all(table, (const char *[]){ "Times", "Test" });
	for (size_t i = 0; i < rows_shown(arrlenu(rows), limit); i++) {
		AUTO(free) char *name = test_title(rows[i].test);
		table_add(table, text_grouped(rows[i].count).text);
		table_add(table, name);
		table_colour(table, terminal_palette(out)->green);
	}
	table_write(table, out);
	rows_write_rest(arrlenu(rows), limit, "test", out);
}

const char **tests_harnesses(const struct profile *profile)
{
	const char **globs = NULL;
	FOR_EACH_FRAMEWORK(framework)
	if (framework->harness && tests_use_framework(profile, framework->name))
		arrput(globs, framework->harness);
	return globs;
}

bool tests_own_frame(const char **harnesses, const char *symbol)
{
	AUTO(free) char *name = harnesses ? demangle_briefly(symbol) : NULL;
	FOR_EACH(glob, harnesses)
		if (fnmatch(*glob, name, FNM_EXTMATCH) == 0)
			return true;
	return false;
}
