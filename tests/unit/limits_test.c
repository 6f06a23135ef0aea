/* At each limit a profile is read back, and beyond it neither written nor read. */
#include "../fuzz/exercise.h"
#include "profile/format.h"
#include "profiles.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static void assert_not_written(const struct profile *profile, const char *words)
{
	FILE *out = fopen("/dev/null", "w");
	AUTO(error_free) struct error *error = deep_write(profile, out);
	fclose(out);
	assert_non_null(error);
	assert_non_null(strstr(error->message, words));
}

static void assert_read_back(const struct profile *profile)
{
	AUTO(arrfree) uint8_t *bytes = profile_bytes(profile);
	AUTO(profile_free) struct profile *read = profile_from_bytes(bytes);
	assert_profiles_equal(profile, read);
}

static void put_fields(uint8_t **bytes, const uint32_t *nums, size_t count)
{
	for (size_t i = 0; i < count; i++)
		for (int shift = 28; shift >= 0; shift -= 7)
			if (nums[i] >> shift || !shift)
				arrput(*bytes, (nums[i] >> shift & 0x7f) | (shift ? 0x80 : 0));
}

#define PUT(bytes, ...)                                                                            \
	put_fields(bytes, (uint32_t[]){ __VA_ARGS__ }, COUNT_OF(((uint32_t[]){ __VA_ARGS__ })))

static void put_section(uint8_t **file, uint32_t id, uint8_t **content)
{
	PUT(file, id, arrlenu(*content));
	FOR_EACH(byte, *content)
		arrput(*file, *byte);
	arrfree(*content);
}

/* What a profile of the root alone has, by the rules of docs/format.md. */
struct excess {
	uint32_t string_size;
	uint32_t warnings; /* Each names the string. */
	uint32_t nested_scopes;
	uint32_t events;
	uint32_t unknown_sections;
};

static void put_extension(uint8_t **file, struct excess excess)
{
	uint8_t *content = NULL;
	PUT(&content, 1, excess.string_size);
	for (uint32_t i = 0; i < excess.string_size; i++)
		arrput(content, 'x');
	put_section(file, SECTION_STRINGS, &content);
	PUT(&content, COVERAGE_NONE, 0, 0, excess.warnings);
	for (uint32_t i = 0; i < excess.warnings; i++)
		PUT(&content, 1);
	put_section(file, SECTION_RUN, &content);
	PUT(file, SECTION_OBJECTS, 1, 0, SECTION_FILES, 1, 0);
	PUT(&content, 0, 0, 0, 0, 0, excess.nested_scopes);
	for (uint32_t i = 0; i < excess.nested_scopes; i++)
		PUT(&content, 0, 0, 0, 0, 0, i);
	PUT(&content, 0, 0, CALL_OUT, 0, 0, 0, 0, 0);
	put_section(file, SECTION_PROCS, &content);
	PUT(&content, excess.events);
	for (uint32_t i = 0; i < excess.events; i++)
		PUT(&content, 0, 1, 0);
	put_section(file, SECTION_EVENTS, &content);
	for (uint32_t i = 0; i < excess.unknown_sections; i++)
		PUT(file, 99, 0);
}

static uint8_t *file_with(struct excess excess)
{
	AUTO(profile_free) struct profile *profile = profile_new("", COVERAGE_NONE);
	uint8_t *file = profile_bytes(profile);
	arrtruncate(file, extension_version_in(file) + 1 - file);
	put_extension(&file, excess);
	uint8_t *footer = memset(arraddnptr(file, FOOTER_SIZE), 0, FOOTER_SIZE);
	memcpy(footer + 2 * sizeof(uint64_t), FOOTER_MAGIC, sizeof(FOOTER_MAGIC) - 1);
	mend_footer(file, arrlenu(file));
	return file;
}

static void assert_limit_between(struct excess within, struct excess beyond, const char *words)
{
	AUTO(arrfree) uint8_t *accepted = file_with(within);
	AUTO(arrfree) uint8_t *refused = file_with(beyond);
	profile_free(profile_from_bytes(accepted));
	assert_bytes_refused(refused, arrlenu(refused), words);
}

static void the_reader_names_the_limit_that_a_file_is_beyond(void **state)
{
	(void)state;
	assert_limit_between((struct excess){ .string_size = 4 << 20 },
			     (struct excess){ .string_size = (4 << 20) + 1 }, "limit of 4 MiB");
	assert_limit_between((struct excess){ .nested_scopes = 1000 },
			     (struct excess){ .nested_scopes = 1001 }, "nest beyond the limit");
	assert_limit_between((struct excess){ .events = 256 }, (struct excess){ .events = 257 },
			     "events are over the limit of 256");
	assert_limit_between((struct excess){ .unknown_sections = 994 },
			     (struct excess){ .unknown_sections = 995 }, "sections are over");
	/* 64 MiB to spare, and 128 for each of the string's own bytes. */
	assert_limit_between((struct excess){ .string_size = 1 << 20, .warnings = 64 + 128 },
			     (struct excess){ .string_size = 1 << 20, .warnings = 64 + 129 },
			     "spell out more than the limit");
}

static struct profile *with_scopes(uint32_t count, bool are_nested, int name_size)
{
	struct profile *profile = profile_new("", COVERAGE_NONE);
	AUTO(free) char *text = xasprintf("%0*d", name_size, 0);
	struct scope scope = { .name = profile_string(profile, text),
			       .file = NO_INDEX,
			       .call = NO_PLACE };
	struct proc proc = { .name = "f", .object = NO_INDEX, .file = NO_INDEX };
	for (uint32_t i = 0; i < count; i++) {
		arrput(proc.scopes, scope);
		scope.call.scope = are_nested ? i : NO_INDEX;
	}
	arrput(profile->procs, proc);
	return profile;
}

static void a_long_name_that_is_used_very_often_is_read_back(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = with_scopes(2000, false, 50000);
	assert_read_back(profile);
}

static void a_name_is_cut_at_the_longest_string(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *profile = with_scopes(1, false, 5 << 20);
	assert_int_equal(strlen(profile->procs[1].scopes[0].name), 4 << 20);
	assert_read_back(profile);
}

static void the_writer_stops_where_the_reader_does(void **state)
{
	(void)state;
	AUTO(profile_free) struct profile *too_deep = with_scopes(1001, true, 1);
	assert_not_written(too_deep, "nest beyond the limit");
	AUTO(profile_free) struct profile *profile = with_scopes(1000, true, 1);
	for (int i = 0; i < 256; i++)
		arrput(profile->events, (struct event){ .name = "event" });
	assert_read_back(profile);
	arrput(profile->events, (struct event){ .name = "event" });
	assert_not_written(profile, "events are over the limit");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_reader_names_the_limit_that_a_file_is_beyond),
		cmocka_unit_test(a_long_name_that_is_used_very_often_is_read_back),
		cmocka_unit_test(a_name_is_cut_at_the_longest_string),
		cmocka_unit_test(the_writer_stops_where_the_reader_does),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
