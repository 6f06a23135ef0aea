#include "report/html/html_tests.h"

#include "profile/tests.h"
#include "report/html/html_values.h"
#include "suite/reach.h"

/* Most tests go the same way through most code, so short lists repeat, and are kept once. */
enum {
	SLOTS_PER_LIST = 64
};

static void write_shares(struct json *json, const struct slot_count *own, struct share_lists *lists)
{
	AUTO(arrfree) struct share *shares = NULL;
	json_begin_array(json, "shareLists");
	FOR_EACH(count, own) {
		arrput(shares, ((struct share){ count->slot, count->count }));
		if (count == &arrlast(own) ||
		    count[1].slot / SLOTS_PER_LIST != count->slot / SLOTS_PER_LIST)
			json_unsigned(json, NULL, share_lists_add(lists, NO_SHARES, &shares));
	}
	json_end_array(json);
}

static void write_test(struct json *json, const struct suite_reach *reach, uint32_t index,
		       struct test_lines lines)
{
	const struct test *test = &reach->profile->tests[index];
	AUTO(free) char *title = test_title(test);
	write_text(json, "name", title);
	write_text(json, "holder",
		   index == ROOT_TEST ? "" : test_holder_name(reach->profile, index));
	json_unsigned(json, "parent", test->parent);
	json_boolean(json, "isNamed", test_is_named(test));
	json_boolean(json, "isListed", reach->is_listed[index]);
	json_boolean(json, "isMerged", test->is_merged);
	json_unsigned(json, "lines", lines.reached);
	json_unsigned(json, "alone", lines.alone);
}

void html_tests_write(struct json *json, const struct view *view, struct share_lists *lists)
{
	const struct profile *profile = view->profile;
	bool has_tests = profile->tests && profile->coverage == COVERAGE_DYNAMIC;
	AUTO(suite_reach_free) struct suite_reach *reach = has_tests ? suite_reach_new(view) : NULL;
	AUTO(free) struct test_lines *lines = reach ? suite_count_lines(reach) : NULL;
	json_begin_array(json, "tests");
	for (uint32_t test = 0; reach && test < arrlenu(profile->tests); test++) {
		json_begin_object(json, NULL);
		write_test(json, reach, test, lines[test]);
		write_shares(json, reach->own[test], lists);
		json_end_object(json);
	}
	json_end_array(json);
}
