#include "base/array.h"
#include "cli/option.h"

#include <setjmp.h>

#include <cmocka.h>

static struct error *store(enum option_type type, const char *text, void *value)
{
	return option_store(&(struct command_option){ .name = "x", .type = type }, text, value);
}

static void assert_refused(enum option_type type, const char *text, const char *wanted)
{
	uint64_t value;
	AUTO(error_free) struct error *error = store(type, text, &value);
	AUTO(free) char *message = xasprintf("--x needs %s, not '%s'", wanted, text);
	assert_string_equal(error ? error->message : "no error", message);
}

static void a_size_has_a_unit_that_is_a_power_of_1024(void **state)
{
	(void)state;
	const struct {
		const char *text;
		uint64_t bytes;
	} sizes[] = { { "4096", 4096 },	      { "7B", 7 },	     { "64k", 64 << 10 },
		      { "512MB", 512 << 20 }, { "1.5GiB", 3 << 29 }, { "2T", 1ULL << 41 } };
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		uint64_t bytes = 0;
		assert_null(store(OPTION_SIZE, sizes[i].text, &bytes));
		assert_int_equal(bytes, sizes[i].bytes);
	}
}

static void anything_else_is_no_size(void **state)
{
	(void)state;
	const char *const texts[] = { "", "G", "0", "-1K", "1X", "1 G", "1GBs", "nan", "1e30" };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_refused(OPTION_SIZE, texts[i], "a size such as 512M or 2G");
}

static void seconds_are_above_0_and_take_no_other_unit(void **state)
{
	(void)state;
	double seconds = 0;
	assert_null(store(OPTION_SECONDS, "0.25s", &seconds));
	assert_true(seconds == 0.25);
	const char *const texts[] = { "", "s", "0", "-1", "5m", "5ms", "1,5", "nan" };
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		assert_refused(OPTION_SECONDS, texts[i], "a number of seconds above 0");
}

static void a_number_is_decimal_or_hexadecimal_and_fits_64_bits(void **state)
{
	(void)state;
	uint64_t number = 0;
	assert_null(store(OPTION_NUMBER, "010", &number));
	assert_int_equal(number, 10);
	assert_null(store(OPTION_NUMBER, "0x10", &number));
	assert_int_equal(number, 16);
	assert_refused(OPTION_NUMBER, "18446744073709551616", "a whole number");
	assert_refused(OPTION_NUMBER, "1,000", "a whole number");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_size_has_a_unit_that_is_a_power_of_1024),
		cmocka_unit_test(anything_else_is_no_size),
		cmocka_unit_test(seconds_are_above_0_and_take_no_other_unit),
		cmocka_unit_test(a_number_is_decimal_or_hexadecimal_and_fits_64_bits),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
