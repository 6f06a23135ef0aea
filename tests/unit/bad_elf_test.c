/* ELF files that no compiler writes: each is small, and asks for a great deal. */
#include "../fuzz/exercise.h"
#include "base/file.h"
#include "binaries.h"
#include "promote/promotion.h"

#include <elf.h>
#include <string.h>

static uint8_t *load(const struct binary *binary)
{
	AUTO(free) char *path = xasprintf("%s/a.out", binary->folder);
	uint8_t *bytes = NULL;
	assert_null(file_load(path, "", &bytes));
	return bytes;
}

static Elf64_Shdr *section_named(uint8_t *bytes, const char *name)
{
	const Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
	Elf64_Shdr *sections = (Elf64_Shdr *)(bytes + header->e_shoff);
	const char *names = (char *)bytes + sections[header->e_shstrndx].sh_offset;
	for (size_t i = 0; i < header->e_shnum; i++)
		if (strcmp(names + sections[i].sh_name, name) == 0)
			return &sections[i];
	fail_msg("there is no section %s", name);
	abort();
}

/* Returns the path, which the caller frees. */
static char *save(const struct binary *binary, const uint8_t *bytes)
{
	char *path = xasprintf("%s/a.out", binary->folder);
	FILE *file = fopen(path, "w");
	assert_int_equal(fwrite(bytes, arrlenu(bytes), 1, file), 1);
	assert_int_equal(fclose(file), 0);
	return path;
}

static void assert_refused(const struct binary *binary, const uint8_t *bytes, const char *words)
{
	AUTO(free) char *path = save(binary, bytes);
	AUTO(image_close) struct image *image = NULL;
	AUTO(error_free) struct error *error = image_open(path, &image);
	assert_non_null(error);
	assert_contains(error->message, words);
}

static const char plain_program[] = "int main(void) { return 0; }";

static void a_claim_to_inflate_hugely_is_refused(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = binary_build("gcc -g3 -gz a.c", plain_program);
	AUTO(arrfree) uint8_t *bytes = load(binary);
	const Elf64_Shdr *section = section_named(bytes, ".debug_str");
	assert_true(section->sh_flags & SHF_COMPRESSED);
	((Elf64_Chdr *)(bytes + section->sh_offset))->ch_size = 1 << 30;
	assert_refused(binary, bytes, "inflate beyond the limit");

	binary_run(binary, "gcc -g3 -gz=zlib-gnu a.c");
	AUTO(arrfree) uint8_t *gnu = load(binary);
	gnu[section_named(gnu, ".zdebug_str")->sh_offset + strlen("ZLIB") + 4] = 0x40;
	assert_refused(binary, gnu, "inflate beyond the limit");
}

static void sections_that_each_hold_the_whole_file_are_refused(void **state)
{
	(void)state;
	static const char *const names[] = { ".comment", ".data", ".rodata" };
	AUTO(binary_free) struct binary *binary = binary_build("gcc a.c", plain_program);
	AUTO(arrfree) uint8_t *bytes = load(binary);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		section_named(bytes, names[i])->sh_offset = 0;
		section_named(bytes, names[i])->sh_size = arrlenu(bytes);
	}
	assert_refused(binary, bytes, "overlap, beyond the limit");
}

static void thousands_of_symbols_that_share_one_long_name_are_refused(void **state)
{
	(void)state;
	AUTO(free)
	char *source = xasprintf(".macro one; s\\@: ret; .endm; .globl _start; _start:\n"
				 ".rept 2000; one; .endr; long%0100000d: ret",
				 0);
	AUTO(binary_free) struct binary *binary = binary_build("as -o a.o a.s && ld a.o", source);
	AUTO(arrfree) uint8_t *bytes = load(binary);
	const Elf64_Shdr *table = section_named(bytes, ".symtab");
	const Elf64_Shdr *names = section_named(bytes, ".strtab");
	const uint8_t *text = bytes + names->sh_offset;
	size_t start = (uint8_t *)memmem(text, names->sh_size, "long0", 5) - text;
	for (size_t i = 1; i < table->sh_size / sizeof(Elf64_Sym); i++)
		((Elf64_Sym *)(bytes + table->sh_offset))[i].st_name = start + i;
	assert_refused(binary, bytes, "symbols spell out more than the limit");
}

static void a_named_pipe_in_place_of_a_debug_file_is_not_waited_for(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *split =
		compile("gcc -g -gsplit-dwarf -c a.c && gcc a.o && rm a.dwo && mkfifo a.dwo",
			plain_program);
	assert_contains(split->profile->warnings[0], "a.dwo");
	AUTO(binary_free)
	struct binary *shared = compile("gcc -g a.c && mkfifo pipe && printf 'pipe\\0id' >link && "
					"objcopy --add-section .gnu_debugaltlink=link a.out",
					plain_program);
	assert_contains(shared->profile->warnings[0], "no ordinary file");
}

/* `f`, on line 1 of "f.c", in a unit that is written out by hand around the entries. */
static struct binary *with_entries(const char *entries)
{
	AUTO(free)
	char *source = xasprintf(
		".file 1 \"f.c\"; fn f; .loc 1 1; ret; end f\n"
		".section .debug_abbrev\n"
		/* A unit: its line table, address and size. */
		".byte 1, 0x11, 1, 0x10, 0x17, 0x11, 0x01, 0x12, 0x0b, 0, 0\n"
		/* A function: its address and size. */
		".byte 2, 0x2e, 1, 0x11, 0x01, 0x12, 0x0b, 0, 0\n"
		/* An inlined call, a block that says where its sibling is, and a named call. */
		".byte 3, 0x1d, 1, 0, 0, 4, 0x0b, 1, 0x01, 0x13, 0, 0, 5, 0x1d, 0, 0x03, 0x08, 0, "
		"0, 0\n"
		".section .debug_info; unit: .long 9f - 1f; 1: .short 4; .long 0; .byte 8\n"
		".byte 1; .long 0; .quad f; .byte 1; .byte 2; .quad f; .byte 1\n"
		"%s; 9:",
		entries);
	return assemble(source);
}

static void inlined_calls_are_followed_up_to_the_limit_of_nesting(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *within = with_entries(".fill 999, 1, 3; .fill 1001");
	assert_int_equal(arrlen(proc_named(within, "f")->scopes), 999);
	assert_null(within->profile->warnings);
	AUTO(binary_free) struct binary *beyond = with_entries(".fill 50000, 1, 3; .fill 50002");
	assert_int_equal(arrlen(proc_named(beyond, "f")->scopes), 999);
	assert_contains(beyond->profile->warnings[0], "nests beyond the limit of 1,000");
}

/* Each block's first child is also its sibling, so there are 2^100 ways through them. */
static void entries_that_are_reached_in_many_ways_end_the_walk(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		with_entries(".rept 100; .byte 4; .long . + 4 - unit; .endr; .fill 102");
	assert_contains(binary->profile->warnings[0], "repeats itself beyond the limit");
}

static void a_name_that_runs_off_its_section_is_not_used(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *whole = with_entries(".byte 5; .asciz \"g\"");
	assert_string_equal(proc_named(whole, "f")->scopes[0].name, "g");
	AUTO(binary_free) struct binary *cut = with_entries(".byte 5; .ascii \"g\"");
	assert_string_equal(proc_named(cut, "f")->scopes[0].name, "(unnamed)");
}

static void switch_tables_that_overlap_stop_at_the_limit(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		".macro switch; cmp $19999, %edi; ja 1f; jmp *table + 8 * \\@(, %rdi, 8); 1:\n"
		".endm; fn f; .rept 100; switch; .endr; last: ret; end f\n"
		".section .rodata; table: .rept 21000; .quad last; .endr");
	assert_contains(graph_named(binary, "f")->irregular, "over the limit of 2^20 entries");
}

static void assert_not_promoted(const struct binary *binary, const char *name, const char *words)
{
	const struct graph *graphs = binary->program->graphs;
	AUTO(free)
	struct counter_plan *counter_plans = xcalloc(arrlenu(graphs), sizeof(*counter_plans));
	struct promotion *promotion = promotion_build(&(struct plan_request){
		binary->program, COUNT_DERIVED, 1, counter_plans, .has_regions = false });
	assert_contains(promotion->functions[graph_named(binary, name)->index].refusal, words);
	for (size_t i = 0; i < arrlenu(graphs); i++)
		counter_plan_free(&counter_plans[i]);
	promotion_free(promotion);
}

static void functions_that_lie_terabytes_apart_stay_on_uprobes(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("gcc -nostdlib -static -e f -Wl,--section-start=far=0x100000000000 "
			"-fno-asynchronous-unwind-tables a.c",
			"void f(void) {} __attribute__((section(\"far\"))) void g(void) {}");
	assert_not_promoted(binary, "g", "over the limit of 256 MiB");
}

/* 500 tables, of 4 bytes for each of more than 100,000. */
static void a_function_with_many_switches_that_span_it_stays_on_uprobes(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble(".macro switch; cmp $1, %edi; ja 1f; jmp *t\\@(, %rdi, 8); 1:\n"
			 ".section .rodata; t\\@: .quad 1b, last; .text; .endm\n"
			 "fn f; .rept 500; switch; .endr; .rept 10000; movabs $1, %rax; .endr\n"
			 "last: ret; end f");
	assert_not_promoted(binary, "f", "over the limit of 64 MiB");
}

/* The sanitizers are the judge. */
static void damage_to_any_byte_is_survived(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = binary_build(
		"g++ -O2 -g -shared -fPIC -nostdlib -I$root/include "
		"-Wl,-z,noseparate-code,-z,norelro -o a.out a.cpp",
		"#include <covtrace.h>\n"
		"void p(int); static inline void g(int n) { COVTRACE_POINT(here); p(n); }\n"
		"void f(int n) { try { switch (n) { case 0: g(4); case 1: p(3); case 2: g(7);\n"
		"case 3: p(9); case 4: p(1); } } catch (int) {} }");
	AUTO(arrfree) uint8_t *bytes = load(binary);
	size_t accepted = 0;
	FOR_EACH(byte, bytes) {
		uint8_t original = *byte;
		*byte = (byte - bytes) % 2 ? original + 1 : ~original;
		accepted += exercise_elf(bytes, arrlenu(bytes));
		*byte = original;
	}
	assert_in_range(accepted, arrlenu(bytes) / 2, arrlenu(bytes) - SELFMAG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_claim_to_inflate_hugely_is_refused),
		cmocka_unit_test(sections_that_each_hold_the_whole_file_are_refused),
		cmocka_unit_test(thousands_of_symbols_that_share_one_long_name_are_refused),
		cmocka_unit_test(a_named_pipe_in_place_of_a_debug_file_is_not_waited_for),
		cmocka_unit_test(inlined_calls_are_followed_up_to_the_limit_of_nesting),
		cmocka_unit_test(entries_that_are_reached_in_many_ways_end_the_walk),
		cmocka_unit_test(a_name_that_runs_off_its_section_is_not_used),
		cmocka_unit_test(switch_tables_that_overlap_stop_at_the_limit),
		cmocka_unit_test(functions_that_lie_terabytes_apart_stay_on_uprobes),
		cmocka_unit_test(a_function_with_many_switches_that_span_it_stays_on_uprobes),
		cmocka_unit_test(damage_to_any_byte_is_survived),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
