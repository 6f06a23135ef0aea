#include "base/demangle.h"
#include "base/suggest.h"
#include "base/text.h"
#include "source/paths.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

/* Takes over the text. */
static void assert_gives(char *text, const char *expected)
{
	assert_string_equal(text, expected);
	free(text);
}

static void printable_text_is_utf8_without_controls(void **state)
{
	(void)state;
	assert_gives(text_printable("caf\xc3\xa9"), "caf\xc3\xa9");
	assert_gives(text_printable("caf\xe9"), "caf\xc3\xa9");
	assert_gives(text_printable("\033[2J\n"), "\\x1b[2J\\x0a");
	assert_gives(text_printable("\x9b \xc2\x9b"), "\\x9b \\x9b");
	assert_gives(text_printable("\xed\xa0\x80"), "\xc3\xad\xc2\xa0\\x80"); /* A surrogate. */
	assert_gives(text_printable("\xe2\x80"), "\xc3\xa2\\x80");
}

static void a_percentage_never_rounds_to_all_or_none(void **state)
{
	(void)state;
	assert_string_equal(text_percent(99999, 100000).text, "99.9%");
	assert_string_equal(text_percent(1, 100000).text, "0.1%");
	assert_string_equal(text_percent(INT64_MAX, INT64_MAX).text, "100.0%");
	assert_string_equal(text_percent(0, 0).text, "-");
}

static void cpp_and_rust_names_are_demangled(void **state)
{
	(void)state;
	assert_gives(demangle("_ZN5shapeltERKS_"), "shape::operator<(shape const&)");
	assert_gives(demangle("_ZN4core3fmt5write17h0123456789abcdefE"), "core::fmt::write");
	assert_gives(demangle("_RNvC6parity4main"), "parity::main");
	assert_gives(demangle("i"), "i");
	assert_gives(demangle_briefly("_ZNSt6vectorIiSaIiEE5clearEv"), "std::vector<...>::clear");
	assert_gives(demangle_briefly("_Z3maxIiET_S0_"), "max<int>");
	assert_gives(demangle_briefly("_ZN14a_long_library16its_inner_detail5tableltERKS1_"),
		     "its_inner_detail::table::operator<");
}

/* Each parameter is a pair of the one before, so the last would spell out 2^30 ints. */
static void a_name_that_would_be_huge_stays_mangled(void **state)
{
	(void)state;
	char name[512] = "_Z1f1PIiiE";
	for (int i = 0; i < 30; i++) {
		char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];
		sprintf(strchr(name, '\0'), "S_IS%c_S%c_E", last, last);
		if (i == 0)
			assert_gives(demangle(name),
				     "f(P<int, int>, P<P<int, int>, P<int, int> >)");
	}
	assert_gives(demangle(name), name);
}

static void constructors_with_names_of_a_megabyte_are_compared(void **state)
{
	(void)state;
	AUTO(free) char *first = xasprintf("_ZN1000000a%0999999dC1Ev", 0);
	AUTO(free) char *second = xasprintf("_ZN1000000a%0999999dC2Ev", 0);
	assert_true(symbol_compare(first, second) < 0);
}

static void a_function_answers_to_each_of_its_spellings(void **state)
{
	(void)state;
	assert_true(symbol_matches("_ZNSt6vectorIiSaIiEE5clearEv", "clear"));
	assert_true(symbol_matches("_ZNSt6vectorIiSaIiEE5clearEv", "std::vector*"));
	assert_true(symbol_matches("_Z3maxIiET_S0_", "max"));
	assert_true(symbol_matches("_ZN5tableixEi", "table::operator[]"));
	assert_true(symbol_matches("parse.isra.0", "parse"));
	assert_false(symbol_matches("parse_all", "parse"));

	/* void std::_Destroy<std::vector<int, std::allocator<int> >*>(...), with a long class. */
	const char *destroy = "_ZNSt12_Destroy_auxILb0EE9__destroyIPSt6vectorIiSaIiEEEEvT_S6_";
	assert_true(symbol_matches_whole(destroy, "std::*"));
	assert_true(symbol_matches_whole(destroy, "void std::*"));
	assert_false(symbol_matches_whole(destroy, "__destroy"));
	/* std::exception make<int>() */
	assert_false(symbol_matches("_Z4makeIiESt9exceptionv", "std::*"));
	assert_true(symbol_matches("_Z4makeIiESt9exceptionv", "make<int>()"));
}

static void the_variants_of_a_constructor_are_one_function(void **state)
{
	(void)state;
	assert_int_equal(symbol_compare("_ZN5tableC1Ei", "_ZN5tableC4Ei"), 0);
	assert_int_not_equal(symbol_compare("_ZN5tableC1Ei", "_ZN5tableC2El"), 0);
	assert_int_not_equal(symbol_compare("_ZN5table3toC1Ev", "_ZN5table3toC2Ev"), 0);
}

static void only_a_close_word_is_suggested(void **state)
{
	(void)state;
	struct suggestion near = { .typed = "mrege" }, far = { .typed = "make" };
	suggestion_offer(&near, "tree");
	suggestion_offer(&near, "merge");
	suggestion_offer(&far, "merge");
	assert_string_equal(near.best, "merge");
	assert_null(far.best);
}

static void a_path_map_replaces_whole_folders_only(void **state)
{
	(void)state;
	AUTO(arrfree) const char **maps = NULL;
	arrput(maps, "/build/=/src");
	const struct source_options options = { .path_maps = maps };
	assert_gives(source_path_of("/build/x/../a.c", "/", &options).path, "/src/a.c");
	assert_gives(source_path_of("/builder/a.c", "/", &options).path, "/builder/a.c");
}

static bool is_selected(const char *path, const char *root, const char *include)
{
	AUTO(arrfree) const char **includes = NULL;
	if (include)
		arrput(includes, include);
	struct source_location source =
		source_path_of(path, root, &(struct source_options){ .includes = includes });
	free(source.path);
	return source.selected;
}

static void system_headers_are_left_out_unless_asked_for(void **state)
{
	(void)state;
	assert_false(is_selected("/usr/bin/../include/stdio.h", "/", NULL));
	assert_true(is_selected("/usr/include/stb/image.h", "/src", "*/stb/*"));
	assert_true(is_selected("/usr/include/stb/image.h", "/usr/include/stb", NULL));
	assert_true(is_selected("/src/lib/deep/a.c", "/src", "lib/"));
	assert_false(is_selected("/src/library/a.c", "/src", "lib"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(printable_text_is_utf8_without_controls),
		cmocka_unit_test(a_percentage_never_rounds_to_all_or_none),
		cmocka_unit_test(cpp_and_rust_names_are_demangled),
		cmocka_unit_test(a_name_that_would_be_huge_stays_mangled),
		cmocka_unit_test(constructors_with_names_of_a_megabyte_are_compared),
		cmocka_unit_test(a_function_answers_to_each_of_its_spellings),
		cmocka_unit_test(the_variants_of_a_constructor_are_one_function),
		cmocka_unit_test(only_a_close_word_is_suggested),
		cmocka_unit_test(a_path_map_replaces_whole_folders_only),
		cmocka_unit_test(system_headers_are_left_out_unless_asked_for),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
