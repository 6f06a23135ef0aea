/* What the reader of C and C++ makes of a source. */
#include "../fuzz/exercise.h"
#include "base/text.h"
#include "source/syntax/reader.h"

#include <setjmp.h>
#include <string.h>
#include <sys/resource.h>

#include <cmocka.h>

/* Each function as its name, and then a number of arms for each of its decisions. */
static char *describe(const char *path, const char *text)
{
	AUTO(syntax_reader_free) struct syntax_reader *reader = syntax_reader_new();
	const struct syntax *syntax;
	AUTO(error_free)
	struct error *error = syntax_read_text(reader, path, text, strlen(text), &syntax);
	if (error)
		return xstrdup(error->message);
	char *description = NULL;
	size_t size = 0;
	FILE *out = xopen_memstream(&description, &size);
	FOR_EACH(function, syntax->functions) {
		fprintf(out, "%s:", function->is_lambda ? "[]" : function->name);
		FOR_EACH(node, function->nodes)
			if (node_arm_count(node) > 1)
				fprintf(out, " %u", node_arm_count(node));
		fputc(';', out);
	}
	fclose(out);
	return description;
}

static void assert_reads(const char *path, const char *text, const char *expected)
{
	AUTO(free) char *found = describe(path, text);
	assert_string_equal(found, expected);
}

static void each_operand_and_loop_decides(void **state)
{
	(void)state;
	assert_reads("/absent/a.c",
		     "int f(int a) { if (a && (a > 1 || a < 9)) return 1; return 0; }",
		     "f: 2 2 2;");
	assert_reads("/absent/a.c", "int f(int a) { while (a) a--; for (;;) return a ? 1 : 2; }",
		     "f: 2 2;");
	assert_reads("/absent/a.c", "void f(int a) { do { a++; } while (0); while (1) a--; }",
		     "f:;");
}

static void a_switch_has_an_arm_for_each_run_of_labels_and_a_default(void **state)
{
	(void)state;
	assert_reads("/absent/a.c",
		     "int f(int a) { switch (a) { case 1: case 2: a++; case 3: a--; } return a; }",
		     "f: 3;");
}

static void templates_and_references_decide_nothing(void **state)
{
	(void)state;
	assert_reads("/absent/a.cpp",
		     "template <class T> int f(T &&t) { auto &&u = t; return g<T, A && B>(u); }",
		     "f:;");
}

static void lambdas_and_members_are_functions(void **state)
{
	(void)state;
	assert_reads("/absent/a.cpp",
		     "namespace n { struct S { S() : a{1} {} int a; int get() const noexcept {\n"
		     "return [this](int b) { return b ? a : 0; }(1); } }; }",
		     "S:;get:;[]: 2;");
}

static void literals_and_comments_hold_no_code(void **state)
{
	(void)state;
	assert_reads("/absent/a.cpp",
		     "int f() { /* if (a) { */ return R\"x(}\"if)x\"[1'0] + '}'; // } \\\n }\n }",
		     "f:;");
}

static void only_one_group_of_a_conditional_is_read(void **state)
{
	(void)state;
	assert_reads("/absent/a.c",
		     "#define NEW 2\n#if NEW > 1\nint f(int a) {\n#else\nint g(int a) {\n#endif\n"
		     "return a; }",
		     "f:;");
}

static void a_failure_names_its_cause(void **state)
{
	(void)state;
	assert_reads("/absent/a.c", "int f(void) {\n(", "the ( on line 2 is never closed");
	assert_reads("/absent/a.c", "\n#endif\n", "the directive on line 2 has no #if");
}

static char *repeat(const char *before, const char *open, const char *close, const char *after,
		    int count)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = xopen_memstream(&text, &size);
	fputs(before, out);
	for (int i = 0; i < 2 * count; i++)
		fputs(i < count ? open : close, out);
	fputs(after, out);
	fclose(out);
	return text;
}

static void what_nests_too_deeply_is_refused(void **state)
{
	(void)state;
	static const char *const nests[][2] = {
		{ "{", "}" }, { "if (a) ", "" }, { "a && (", ")" }, { "a ? b : ", "" }
	};
	for (size_t i = 0; i < COUNT_OF(nests); i++) {
		AUTO(free)
		char *text = repeat("void f(void) {", nests[i][0], nests[i][1], ";}", 100000);
		assert_reads("/absent/a.c", text,
			     "it nests beyond the limit of 400 levels, or repeats too much");
	}
}

static void macros_that_double_are_refused(void **state)
{
	(void)state;
	AUTO(free) char *text = repeat("#define D(x) x x\nint f(void) {", "D(", ")", ";}", 1);
	assert_true(exercise_source((const uint8_t *)text, strlen(text)));
	assert_reads("/absent/a.c",
		     "#define D(x) x x x x\n#define E(x) D(D(D(D(x))))\nint a = E(E(E(E(E(1)))));",
		     "its macros expand beyond the limit");
}

static long peak_megabytes(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss >> 10;
}

/* The limit is 4 million tokens, or 48 MB. Forty calls around them must not each keep a copy. */
static void a_refused_expansion_is_not_handed_up(void **state)
{
	(void)state;
	AUTO(free)
	char *text = repeat("#define D(x) x x x x\n#define E(x) D(D(D(D(x))))\n"
			    "#define SAME(x) x\nint a = ",
			    "SAME(", "E(E(E(E(1)))))", ";", 40);
	long before = peak_megabytes();
	assert_reads("/absent/a.c", text, "its macros expand beyond the limit");
	assert_in_range(peak_megabytes() - before, 0, 600);
}

static void a_long_chain_of_else_if_is_no_nest(void **state)
{
	(void)state;
	AUTO(free) char *text = repeat("void f(void) {", "if (a) b(); else ", "", ";}", 2000);
	AUTO(free) char *expected = repeat("f:", " 2", "", ";", 2000);
	assert_reads("/absent/a.c", text, expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_operand_and_loop_decides),
		cmocka_unit_test(a_switch_has_an_arm_for_each_run_of_labels_and_a_default),
		cmocka_unit_test(templates_and_references_decide_nothing),
		cmocka_unit_test(lambdas_and_members_are_functions),
		cmocka_unit_test(literals_and_comments_hold_no_code),
		cmocka_unit_test(only_one_group_of_a_conditional_is_read),
		cmocka_unit_test(a_failure_names_its_cause),
		cmocka_unit_test(what_nests_too_deeply_is_refused),
		cmocka_unit_test(macros_that_double_are_refused),
		cmocka_unit_test(a_refused_expansion_is_not_handed_up),
		cmocka_unit_test(a_long_chain_of_else_if_is_no_nest),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
