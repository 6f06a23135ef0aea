#include "base/json.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static void assert_string_becomes(const char *text, const char *expected)
{
	AUTO(free) char *written = NULL;
	size_t size = 0;
	FILE *out = xopen_memstream(&written, &size);
	AUTO(json_free) struct json *json = json_new(out, JSON_SPACED);
	json_string(json, NULL, text);
	fclose(out);
	assert_string_equal(written, expected);
}

static void any_bytes_become_a_harmless_string(void **state)
{
	(void)state;
	assert_string_becomes("", "\"\"");
	assert_string_becomes(",", "\",\"");
	assert_string_becomes("a\"b\\c/d\n", "\"a\\\"b\\\\c/d\\n\"");
	assert_string_becomes("caf\xe9 caf\xc3\xa9", "\"caf\xc3\xa9 caf\xc3\xa9\"");
	assert_string_becomes("\x01\x7f\x9b\xc2\x9b", "\"\\u0001\\u007f\\u009b\\u009b\"");
	assert_string_becomes("a<b</script><!--", "\"a<b\\u003c/script>\\u003c!--\"");
}

static void integers_keep_all_64_bits_and_lines_break_after_commas(void **state)
{
	(void)state;
	AUTO(free) char *written = NULL;
	size_t size = 0;
	FILE *out = xopen_memstream(&written, &size);
	AUTO(json_free) struct json *json = json_new(out, JSON_SPACED);
	json_begin_object(json, NULL);
	json_unsigned(json, "most", UINT64_MAX);
	json_new_line(json, 2);
	json_begin_array(json, "list");
	json_signed(json, NULL, INT64_MIN);
	json_null(json, NULL);
	json_unsigned(json, NULL, 0);
	json_end_array(json);
	json_end_object(json);
	fclose(out);
	assert_string_equal(written, "{\"most\": 18446744073709551615,\n"
				     "  \"list\": [-9223372036854775808,null,0]}");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_bytes_become_a_harmless_string),
		cmocka_unit_test(integers_keep_all_64_bits_and_lines_break_after_commas),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
