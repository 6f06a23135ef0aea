/*
 * Which lines the gate takes for statements. In each source, they are the ones that end in "//!".
 */
#include "source/outline/outline.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

static const char c_source[] = "#include <stdio.h>\n"
			       "struct s { int a; };\n"
			       "int f(int n) { //!\n"
			       "	int unset;\n"
			       "	/* g(); */\n"
			       "	printf(\"%d\", //!\n"
			       "	       n); //!\n"
			       "#include \"cases.def\"\n"
			       "	return 0; } //!\n";

static const char rust_source[] = "/* /* fn nested() { a(); } */ */\n"
				  "trait T { fn declared(&self); }\n"
				  "type F = fn(u8) -> u8;\n"
				  "#[doc = \"] fn x() {\"]\n"
				  "fn f<'a>(s: &'a str) -> [u8; 1] { //!\n"
				  "    use std::{\n"
				  "        fmt,\n"
				  "    };\n"
				  "    let t = r#\"\"}\"#; //!\n"
				  "    if s == t { //!\n"
				  "        g('}', '\\''); //!\n"
				  "    } else {\n"
				  "        // g();\n"
				  "    }\n"
				  "    [1] //!\n"
				  "}\n"
				  "const A: u8 = g();\n";

static void assert_marked_lines(const char *path, const char *text)
{
	AUTO(source_close) struct source_text *source = source_from_bytes(text, strlen(text));
	AUTO(outline_free) struct outline *outline = outline_new(path, source, NULL);
	const char *line;
	for (uint32_t number = 1; (line = source_line(source, number)); number++)
		if (!outline_line_at(outline, number) != !strstr(line, "//!"))
			fail_msg("line %u: %s", number, line);
}

static void c_has_statements_in_functions_only(void **state)
{
	(void)state;
	assert_marked_lines("/absent/a.c", c_source);
}

static void rust_has_statements_in_functions_only(void **state)
{
	(void)state;
	assert_marked_lines("/absent/a.rs", rust_source);
}

static void assert_within_its_lines(const char *text, size_t size)
{
	AUTO(source_close) struct source_text *part = source_from_bytes(text, size);
	AUTO(outline_free) struct outline *outline = outline_new("/a.rs", part, NULL);
	FOR_EACH(line, outline->lines) {
		assert_non_null(source_line(part, line->number));
		assert_true(line->function < arrlenu(outline->functions));
	}
}

static void any_part_of_a_rust_source_stays_within_its_lines(void **state)
{
	(void)state;
	for (size_t first = 0; first < strlen(rust_source); first += 7)
		for (size_t size = 0; first + size <= strlen(rust_source); size++)
			assert_within_its_lines(rust_source + first, size);
}

static void write_random_rust(unsigned *seed, int depth, FILE *out)
{
	static const char *const words[] = {
		"fn f",	  "fn",	    "if",     "else",	 "match",
		"let",	  "for",    "in",     "while",	 "impl",
		"const",  "async",  "move",   "pub",	 "extern",
		"struct", "use",    "unsafe", "assert!", "macro_rules!",
		"cfg",	  "inline", "x",      "=",	 "=>",
		"&&",	  "||",	    "|",      "?",	 ".",
		";",	  ",",	    "#",      "$",	 "::",
		"\n",
	};
	for (int count = rand_r(seed) % 12; count > 0; count--) {
		if (depth == 0 || rand_r(seed) % 4) {
			fprintf(out, "%s ", words[rand_r(seed) % COUNT_OF(words)]);
			continue;
		}
		int bracket = rand_r(seed) % 4;
		fputc("{{(["[bracket], out);
		write_random_rust(seed, depth - 1, out);
		fputc("}})]"[bracket], out);
	}
}

static void so_do_any_words_in_brackets(void **state)
{
	(void)state;
	for (unsigned round = 0, seed = 1; round < 20000; round++) {
		AUTO(free) char *text = NULL;
		size_t size = 0;
		FILE *stream = xopen_memstream(&text, &size);
		write_random_rust(&seed, 3, stream);
		fclose(stream);
		assert_within_its_lines(text, size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(c_has_statements_in_functions_only),
		cmocka_unit_test(rust_has_statements_in_functions_only),
		cmocka_unit_test(any_part_of_a_rust_source_stays_within_its_lines),
		cmocka_unit_test(so_do_any_words_in_brackets),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
