#include "binaries.h"

#include <stdio.h>
#include <string.h>

/* Each row as "line@offset", with the offset from the function's entry. */
static void assert_rows(const struct binary *binary, const char *name, const char *expected)
{
	const struct proc *proc = proc_named(binary, name);
	AUTO(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	FOR_EACH(row, proc->rows)
		fprintf(out, "%s%u@%lu", row == proc->rows ? "" : " ", row->place.line,
			row->vaddr - proc->vaddr);
	fclose(out);
	assert_string_equal(text, expected);
}

static struct binary *assemble_with_lines(const char *body)
{
	AUTO(free)
	char *source =
		xasprintf(".file 1 \"f.c\"; .type f, @function; f: %s; .size f, . - f", body);
	return compile("as -o a.o a.s && ld -e 0 a.o", source);
}

static size_t count_rows(const struct proc *proc, uint32_t line)
{
	size_t count = 0;
	FOR_EACH(row, proc->rows)
		count += row->place.line == line;
	return count;
}

static void a_block_is_followed_by_its_markers_and_then_its_arms(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; cld; mark_a: je 1f; mark_b: cld; 1: ret; end f");
	AUTO(arrfree) const char **globs = NULL;
	arrput(globs, "mark_*");
	binary_analyse(binary, "a.out", &(struct selection){ .points = globs });
	static const enum point_kind kinds[] = { POINT_BLOCK, POINT_MARKER, POINT_ARM,	POINT_ARM,
						 POINT_BLOCK, POINT_MARKER, POINT_BLOCK };
	const struct proc *proc = proc_named(binary, "f");
	assert_int_equal(arrlen(proc->points), COUNT_OF(kinds));
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		assert_int_equal(proc->points[i].kind, kinds[i]);
	assert_string_equal(proc->points[1].name, "mark_a");
	assert_int_equal(proc->points[2].vaddr, proc->vaddr + 1);
	assert_int_equal(proc->points[2].target, proc->vaddr + 3);
	assert_int_equal(proc->points[3].target, proc->vaddr + 4);
	AUTO(arrfree)
	struct point_origin *markers = graph_points(graph_named(binary, "f"), POINTS_MARKERS);
	assert_int_equal(arrlen(markers), 2);
}

static void a_row_gives_a_piece_in_each_block(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble_with_lines(".loc 1 10; je 1f; cld; .loc 1 11; cld; 1: ret");
	assert_rows(binary, "f", "10@0 10@2 11@3 11@4");
}

static void an_empty_row_is_at_its_address(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble_with_lines(".loc 1 10; cld; .loc 1 11; .loc 1 12; ret");
	assert_rows(binary, "f", "10@0 11@1 12@1");
}

static void a_row_that_is_no_statement_only_places_instructions(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble_with_lines(".loc 1 10; je 1f; .loc 1 11 is_stmt 0; cld; 1: ret");
	assert_rows(binary, "f", "10@0");
	assert_int_equal(arrlast(proc_named(binary, "f")->points).place.line, 11);
}

static void a_row_does_not_go_on_into_padding(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble_with_lines(".loc 1 10; je 1f; nop; 1: .loc 1 11; ret");
	assert_rows(binary, "f", "10@0 11@3");
}

static void a_deleted_statement_after_a_fatal_call_is_not_listed(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("gcc -O2 -g a.c", "volatile int v; void exit(int);\n"
							  "int main(void) {\n"
							  "if (v) {\n"
							  "exit(1);\n"
							  "do { return 2; } while (0);\n"
							  "}\n"
							  "v = 3;\n"
							  "}");
	assert_int_equal(count_rows(proc_named(binary, "main"), 5), 0);
	assert_int_equal(count_rows(proc_named(binary, "main"), 7), 1);
}

static void a_discarded_functions_lines_do_not_reach_into_live_code(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("gcc -g -ffunction-sections -Wl,--gc-sections a.c",
					"volatile int v;\n"
					"#define TEN(x) x x x x x x x x x x\n"
					"void unused(void) { TEN(TEN(TEN(v++;))) }\n"
					"int main(void) { return 0; }");
	assert_int_equal(arrlen(binary->program->graphs), 1);
	const struct proc *proc = proc_named(binary, "main");
	assert_true(proc->rows && count_rows(proc, 4) == arrlenu(proc->rows));
}

static void each_inlined_copy_has_its_own_lines_and_no_others(void **state)
{
	(void)state;
	static const char *const commands[] = { "gcc -O0 -g a.c", "gcc -O2 -g a.c",
						"clang -O2 -g a.c" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free)
		struct binary *binary =
			compile(commands[i],
				"volatile int v;\n"
				"static inline __attribute__((always_inline)) void g(int n) {\n"
				"int m = n;\n"
				"v += m;\n"
				"}\n"
				"int main(void) {\n"
				"g(3);\n"
				"g(5);\n"
				"}");
		const struct proc *proc = proc_named(binary, "main");
		size_t openings[2] = { 0 };
		size_t additions[2] = { 0 };
		assert_int_equal(arrlen(proc->scopes), 2);
		assert_int_equal(proc->scopes[0].call.line + proc->scopes[1].call.line, 7 + 8);
		FOR_EACH(row, proc->rows) {
			assert_int_equal(row->place.scope == NO_INDEX, row->place.line >= 6);
			if (row->place.scope == NO_INDEX)
				continue;
			openings[row->place.scope] += row->place.line == 2;
			additions[row->place.scope] += row->place.line == 4;
		}
		assert_true(openings[0] && openings[1] && additions[0] && additions[1]);
	}
}

static void a_call_to_a_transparent_function_is_indirect_in_the_profile(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = binary_build(
		"g++ -g a.cpp", "namespace n { void g(int) {} } int main() { n::g(1); }");
	AUTO(arrfree) const char **globs = NULL;
	arrput(globs, "n::g");
	binary_analyse(binary, "a.out", &(struct selection){ .transparent = globs });
	assert_int_equal(graph_named(binary, "main")->sites[0].kind, SITE_DIRECT);
	assert_int_equal(proc_named(binary, "main")->sites[0].kind, CALL_INDIRECT);
}

static void a_source_file_has_one_absolute_path(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("mkdir sub && cd sub && clang -g -o ../a.out ./..//a.c",
					"int main(void) {}");
	AUTO(free) char *path = xasprintf("%s/a.c", binary->folder);
	assert_int_equal(arrlen(binary->profile->files), 1);
	assert_string_equal(binary->profile->files[0].path, path);
}

static void markers_work_in_templates_that_two_units_share(void **state)
{
	(void)state;
	static const char *const compilers[] = { "g++", "clang++" };
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		AUTO(free)
		char *command = xasprintf(
			"c='%s -Wall -Wextra -pedantic -Werror -I'$root/include && "
			"$c -c -Dmain=other -o b.o a.cpp && $c -Wl,--gc-sections b.o a.cpp",
			compilers[i]);
		AUTO(binary_free)
		struct binary *binary = compile(
			command, "#include <covtrace.h>\n"
				 "template <class T> void g() { COVTRACE_POINT(cache_miss); }\n"
				 "int main() { g<int>(); return 0; }");
		assert_int_equal(arrlen(binary->image->markers), 1);
		assert_string_equal(graph_named(binary, "_Z1gIiEvv")->markers[0].name,
				    "cache_miss");
	}
}

static void region_probes_start_blocks_and_are_no_markers(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("gcc -std=c89 -Wall -Wextra -pedantic -Werror -I$root/include a.c",
			"#include <covtrace.h>\n"
			"int main(void) { COVTRACE_START(); COVTRACE_STOP(); return 0; }");
	const struct graph *graph = graph_named(binary, "main");
	assert_null(graph->markers);
	assert_int_equal(graph->region_starts[0], graph->blocks[1].vaddr);
	assert_int_equal(graph->region_stops[0], graph->blocks[2].vaddr);
}

static void a_function_with_a_marker_is_traced_without_lines(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile(
		"gcc -I$root/include -c a.c && echo 'int main(void) {}' >b.c && gcc -g a.o b.c",
		"#include <covtrace.h>\n"
		"void marked(void) { COVTRACE_POINT(here); } void plain(void) {}");
	assert_int_equal(arrlen(binary->program->graphs), 2);
	assert_non_null(graph_named(binary, "marked")->markers);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_block_is_followed_by_its_markers_and_then_its_arms),
		cmocka_unit_test(a_row_gives_a_piece_in_each_block),
		cmocka_unit_test(an_empty_row_is_at_its_address),
		cmocka_unit_test(a_row_that_is_no_statement_only_places_instructions),
		cmocka_unit_test(a_row_does_not_go_on_into_padding),
		cmocka_unit_test(a_deleted_statement_after_a_fatal_call_is_not_listed),
		cmocka_unit_test(a_discarded_functions_lines_do_not_reach_into_live_code),
		cmocka_unit_test(each_inlined_copy_has_its_own_lines_and_no_others),
		cmocka_unit_test(a_call_to_a_transparent_function_is_indirect_in_the_profile),
		cmocka_unit_test(a_source_file_has_one_absolute_path),
		cmocka_unit_test(markers_work_in_templates_that_two_units_share),
		cmocka_unit_test(region_probes_start_blocks_and_are_no_markers),
		cmocka_unit_test(a_function_with_a_marker_is_traced_without_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
