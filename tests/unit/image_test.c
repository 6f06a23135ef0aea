#include "binaries.h"
#include "binary/debug_info.h"
#include "binary/elf_summary.h"

#include <stdio.h>
#include <string.h>

static const char inlining_program[] =
	"volatile int v;\n"
	"static inline __attribute__((always_inline)) void g(void) { v++; }\n"
	"int main(void) { g(); return 0; }";

#define SPLIT_OFF                                                                                  \
	"objcopy --only-keep-debug a.out a.debug && objcopy -S --add-gnu-debuglink=a.debug a.out"

static void assert_refused(const char *command, const char *words)
{
	AUTO(binary_free)
	struct binary *binary = binary_build(command, "int main(void) { return 0; }");
	AUTO(free) char *path = xasprintf("%s/a.out", binary->folder);
	struct image *image = NULL;
	AUTO(error_free) struct error *error = image_open(path, &image);
	assert_non_null(error);
	assert_contains(error->message, path);
	assert_contains(error->message, words);
}

static void a_file_that_cannot_be_traced_is_refused_with_the_cause(void **state)
{
	(void)state;
	assert_refused("true", "No such file");
	assert_refused("cp a.c a.out", "not an ELF file");
	assert_refused("mkfifo a.out", "not a regular file");
	assert_refused("gcc -c -o a.out a.c", "link it");
	assert_refused("as --32 -o a.out /dev/null", "not an x86-64");
	assert_refused("gcc a.c && truncate -s 5000 a.out", "truncated");
}

static void every_form_of_debug_information_gives_the_same_description(void **state)
{
	(void)state;
	static const char *const commands[] = {
		"gcc -gdwarf-4 a.c",
		"gcc -gdwarf-5 a.c",
		"gcc -g -gdwarf64 a.c",
		"gcc -g -gz a.c",
		"gcc -g -gz=zlib-gnu a.c",
		"gcc -g -gsplit-dwarf a.c",
		"gcc -gdwarf-4 -gsplit-dwarf a.c",
		"gcc -g -flto a.c",
		"gcc -g -static-pie a.c",
		"gcc -g -shared -fPIC -o a.out a.c",
		("gcc -g a.c && " SPLIT_OFF),
		"clang -gdwarf-4 a.c",
		"clang -gdwarf-5 a.c",
		"clang -g -gsplit-dwarf -c a.c && clang a.o",
	};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free) struct binary *binary = compile(commands[i], inlining_program);
		const struct proc *proc = proc_named(binary, "main");
		AUTO(free) char *path = xasprintf("%s/a.c", binary->folder);
		if (arrlen(binary->program->graphs) != 1 || arrlen(proc->scopes) != 1 ||
		    binary->profile->warnings)
			fail_msg("%s", commands[i]);
		assert_int_equal(arrlen(binary->profile->files), 1);
		assert_string_equal(binary->profile->files[proc->file].path, path);
		assert_int_equal(proc->line, 3);
		assert_string_equal(proc->scopes[0].name, "g");
		assert_int_equal(proc->scopes[0].file, proc->file);
		assert_int_equal(proc->scopes[0].line, 2);
		assert_true(elf_summary_read(binary->image->fd, binary->image->path).has_lines);
	}
}

static void a_stale_debug_file_is_refused_by_name(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("gcc -g a.c && " SPLIT_OFF " && gcc -g -O2 -o a.debug a.c",
					inlining_program);
	assert_contains(binary->image->warnings[0], "a.debug is stale");
	assert_false(binary->image->has_lines);
	assert_false(elf_summary_read(binary->image->fd, binary->image->path).has_lines);
}

static void a_missing_split_file_is_named_and_lines_remain(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("gcc -g -gsplit-dwarf -c a.c && gcc a.o && rm a.dwo", inlining_program);
	assert_contains(binary->profile->warnings[0], "a.dwo");
	assert_int_equal(proc_named(binary, "main")->line, 3);
}

static void without_dwarf_all_functions_are_traced_with_a_warning(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = compile("gcc a.c", inlining_program);
	assert_contains(binary->profile->warnings[0], "rebuild with -g");
	assert_int_equal(arrlen(binary->program->graphs), arrlen(binary->image->functions));
	assert_null(proc_named(binary, "main")->rows);
}

static void a_stripped_binarys_functions_come_from_its_unwind_tables(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("gcc -O2 a.c && strip -o stripped a.out",
			"#include <stdlib.h>\n"
			"int main(void) { if (rand()) abort(); return rand() + 1; }");
	uint64_t entry = image_symbol(binary->image, "main");
	binary_analyse(binary, "stripped", NULL);
	AUTO(free) char *name = xasprintf("sub_%lx", entry);
	assert_int_equal(arrlen(graph_named(binary, name)->function->parts), 2);
	assert_followed(graph_named(binary, name));
}

static void aliases_are_one_function_with_the_public_name(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		".globl __open, open; fn a; fn __open; fn open; ret; end a; end __open; end open");
	assert_int_equal(arrlen(binary->image->functions), 2);
	assert_string_equal(binary->image->functions[1].name, "open");
}

static void a_cold_part_belongs_to_the_function_of_its_own_unit(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("as -o a.o a.s && ld -e 0 a.o a.o",
			".file \"a.s\"; .type f, @function; .type f.cold, @function\n"
			"f: je f.cold; ret; .size f, . - f\n"
			".section .text.unlikely, \"ax\"; f.cold: ud2; .size f.cold, 2");
	assert_int_equal(arrlen(binary->program->graphs), 2);
	for (uint32_t i = 0; i < 2; i++) {
		const struct graph *graph = program_graph(binary->program, i, WITH_INSNS);
		assert_int_equal(arrlen(graph->function->parts), 2);
		assert_int_equal(graph->insns[0].target, graph->function->parts[1].start);
		assert_int_equal(graph_block_at(graph, graph->insns[0].target), 2);
	}
}

static void a_warm_part_that_bolt_splits_off_belongs_to_its_function(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; je f.warm; ret; end f; fn f.warm; ret; end f.warm");
	assert_int_equal(arrlenu(graph_named(binary, "f")->function->parts), 2);
}

/* It drops the units, and lists each part just before its function. */
static void bolts_parts_go_to_the_right_one_of_two_namesakes(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = binary_build(
		"as -o a.o a.s && objcopy --redefine-sym g=f --redefine-sym g.cold=f.cold a.o && "
		"ld -e 0 a.o",
		".macro fn name, code; .type \\name, @function; \\name: \\code\n"
		".size \\name, . - \\name; .endm\n"
		"fn f.cold, ud2; fn f, \"jmp f.cold\"; fn g.cold, ud2; fn g, \"jmp g.cold\"");
	binary_analyse(binary, "a.out", NULL);
	assert_int_equal(arrlenu(binary->image->functions), 2);
	FOR_EACH(function, binary->image->functions) {
		assert_int_equal(arrlenu(function->parts), 2);
		assert_int_equal(function->parts[1].end, function->entry);
	}
}

static void a_numbered_cold_part_that_is_called_is_a_function(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; je f.cold.1; call f.cold.2; ret; end f\n"
			 "fn f.cold.1; ud2; end f.cold.1; fn f.cold.2; ret; end f.cold.2");
	assert_int_equal(arrlen(graph_named(binary, "f")->function->parts), 2);
	assert_followed(graph_named(binary, "f.cold.2"));
}

static void a_file_without_a_build_id_is_known_by_its_code(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *first = assemble("cld");
	AUTO(binary_free) struct binary *same = assemble("cld");
	AUTO(binary_free) struct binary *other = assemble("std");
	assert_string_equal(first->image->build_id, same->image->build_id);
	assert_string_not_equal(first->image->build_id, other->image->build_id);
}

static void packed_relocations_let_addresses_escape(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile(
		"gcc -g -Wl,-z,pack-relative-relocs a.c",
		"static void f(void) {} static void g(void) {} void (*p[])(void) = { f, 0, g };\n"
		"int main(void) { f(); g(); }");
	assert_true(graph_named(binary, "f")->address_escapes);
	assert_true(graph_named(binary, "g")->address_escapes);
}

/* The line table of main fills several pages. Returns how many rows are read. */
static size_t count_rows_after(const char *command, const char *warning)
{
	AUTO(binary_free)
	struct binary *binary =
		binary_build("yes 'v++;' | head -n 5000 >b.h && gcc -g a.c",
			     "volatile int v; int main(void) {\n#include \"b.h\"\n}");
	AUTO(free) char *path = xasprintf("%s/a.out", binary->folder);
	AUTO(image_close) struct image *image = NULL;
	assert_null(image_open(path, &image));
	image_set_debug_info_aside(image);
	binary_run(binary, command);
	struct debug_info *debug_info = debug_info_read(image);
	size_t count = arrlenu(debug_info->rows);
	assert_int_equal(arrlenu(debug_info->warnings), warning != NULL);
	if (warning)
		assert_contains(debug_info->warnings[0], warning);
	debug_info_free(debug_info);
	return count;
}

static void lines_that_were_set_aside_are_read_unless_the_file_was_overwritten(void **state)
{
	(void)state;
	assert_in_range(count_rows_after("rm a.out", NULL), 5000, 5010);
	assert_int_equal(count_rows_after("echo >>a.out", "was overwritten"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_that_cannot_be_traced_is_refused_with_the_cause),
		cmocka_unit_test(every_form_of_debug_information_gives_the_same_description),
		cmocka_unit_test(a_stale_debug_file_is_refused_by_name),
		cmocka_unit_test(a_missing_split_file_is_named_and_lines_remain),
		cmocka_unit_test(without_dwarf_all_functions_are_traced_with_a_warning),
		cmocka_unit_test(a_stripped_binarys_functions_come_from_its_unwind_tables),
		cmocka_unit_test(aliases_are_one_function_with_the_public_name),
		cmocka_unit_test(a_cold_part_belongs_to_the_function_of_its_own_unit),
		cmocka_unit_test(a_warm_part_that_bolt_splits_off_belongs_to_its_function),
		cmocka_unit_test(bolts_parts_go_to_the_right_one_of_two_namesakes),
		cmocka_unit_test(a_numbered_cold_part_that_is_called_is_a_function),
		cmocka_unit_test(a_file_without_a_build_id_is_known_by_its_code),
		cmocka_unit_test(packed_relocations_let_addresses_escape),
		cmocka_unit_test(
			lines_that_were_set_aside_are_read_unless_the_file_was_overwritten),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
