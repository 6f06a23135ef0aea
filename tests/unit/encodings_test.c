/* Forms of ELF and DWARF that the standards allow, and that compilers seldom choose. */
#include "binaries.h"
#include "binary/bytes.h"
#include "binary/unwind.h"

#include <dwarf.h>

#define BYTES(...)                                                                                 \
	((struct bytes){ (const uint8_t[]){ __VA_ARGS__ },                                         \
			 sizeof((const uint8_t[]){ __VA_ARGS__ }), 0x1000, false })

static uint64_t pointer(struct bytes bytes, uint8_t encoding)
{
	uint64_t value = bytes_pointer(&bytes, encoding);
	assert_false(bytes.failed || bytes.left);
	return value;
}

static void a_pointer_is_read_in_each_encoding(void **state)
{
	(void)state;
	assert_int_equal(pointer(BYTES(0xfe, 0xff, 0xff, 0xff), DW_EH_PE_udata4), 0xfffffffe);
	assert_int_equal(pointer(BYTES(0xfe, 0xff), DW_EH_PE_udata2), 0xfffe);
	assert_int_equal(pointer(BYTES(0xfe, 0xff), DW_EH_PE_sdata2 | DW_EH_PE_pcrel), 0xffe);
	assert_int_equal(pointer(BYTES(0x80, 0x7f), DW_EH_PE_sleb128 | DW_EH_PE_pcrel),
			 0x1000 - 128);
}

static void the_lowest_signed_number_takes_ten_bytes(void **state)
{
	(void)state;
	assert_true(bytes_sleb(&BYTES(0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80,
				      0x7f)) == INT64_MIN);
}

static void a_record_of_64_bit_dwarf_has_wide_offsets(void **state)
{
	(void)state;
	size_t offset_size;
	struct bytes bytes = BYTES(0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3);
	assert_int_equal(bytes_record(&bytes, &offset_size).left, 2);
	assert_int_equal(offset_size, 8);
	assert_int_equal(bytes.left, 1);
}

/* The data alignment is -8. 0x13 is DW_CFA_def_cfa_offset_sf, and 0x12 is DW_CFA_def_cfa_sf. */
static void a_factored_frame_offset_is_multiplied_out(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; .cfi_startproc; push %rbp; .cfi_escape 0x13, 0x7e; mov %rsp, %rbp\n"
			 ".cfi_escape 0x12, 6, 0x7d; hlt; .cfi_endproc; end f");
	AUTO(arrfree) struct cfa_row *rows = NULL;
	image_cfa_rows(binary->image, graph_named(binary, "f")->function->parts[0], &rows);
	assert_int_equal(arrlenu(rows), 4);
	assert_int_equal(rows[1].reg, REG_SP);
	assert_int_equal(rows[1].offset, 16);
	assert_int_equal(rows[2].reg, REG_BP);
	assert_int_equal(rows[2].offset, 24);
}

static const char *source_of(const struct binary *binary, const char *function)
{
	uint32_t file = proc_named(binary, function)->rows[0].place.file;
	return binary->profile->files[file].path;
}

/* Its one file has a name, a folder, a time, a size and a vendor's block, each in another form. */
static void a_line_table_may_describe_its_files_in_any_form(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; ret; end f\n"
		".section .debug_abbrev; .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 6, 0, 0, 0\n"
		".section .debug_info; .long 2f - 1f; 1: .short 5; .byte 1, 8; .long 0\n"
		".byte 1; .long 0; .quad f; .long 1; 2:\n"
		".section .debug_str; .asciz \"other\"; name: .asciz \"b.c\"\n"
		".section .debug_line; .long 3f - 1f; 1: .short 5; .byte 8, 0; .long 2f - 4f\n"
		"4: .byte 1, 1, 1, -5, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1\n"
		".byte 1, 1, 0x08, 2; .asciz \"/top\"; .asciz \"below\"\n"
		".byte 5, 3, 0x06, 4, 0x07, 0x80, 0x40, 0x09, 1, 0x0e, 2, 0x05, 1\n"
		".long -1; .quad -1; .byte 2, 7, 7; .long name; .short 1\n"
		"2: .byte 4, 0, 0, 9, 2; .quad f; .byte 3, 6, 1, 2, 1, 0, 1, 1; 3:");
	assert_string_equal(source_of(binary, "f"), "/top/below/b.c");
	assert_int_equal(proc_named(binary, "f")->rows[0].place.line, 7);
}

static void a_path_that_goes_up_from_a_symbolic_link_is_resolved(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("mkdir -p real/build && mv a.c real && ln -s real/build "
					"link && cd link && gcc -g -o ../../a.out ../a.c",
					"int main(void) { return 0; }");
	assert_contains(source_of(binary, "main"), "/real/a.c");
}

static void a_missing_file_of_dwz_is_named_and_lines_remain(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile("gcc -g a.c && printf 'common.debug\\0some-build-id' >link "
					"&& objcopy --add-section .gnu_debugaltlink=link a.out",
					"int main(void) { return 0; }");
	assert_contains(binary->profile->warnings ? binary->profile->warnings[0] : NULL,
			"common.debug, which ");
	assert_contains(source_of(binary, "main"), "/a.c");
}

static void assert_not_opened(const char *command, const char *reason)
{
	AUTO(binary_free)
	struct binary *binary = binary_build(command, "int main(void) { return 0; }");
	AUTO(free) char *path = xasprintf("%s/a.out", binary->folder);
	AUTO(image_close) struct image *image = NULL;
	AUTO(error_free) struct error *error = image_open(path, &image);
	assert_contains(error ? error->message : NULL, reason);
}

static void a_file_without_section_headers_is_refused(void **state)
{
	(void)state;
	assert_not_opened(
		"gcc a.c && dd if=/dev/zero of=a.out bs=8 seek=5 count=1 conv=notrunc status=none",
		"has no section headers");
}

static void a_file_that_ends_within_its_header_is_refused(void **state)
{
	(void)state;
	assert_not_opened("printf '\\177ELF\\2\\1' >a.out", "is truncated or damaged");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pointer_is_read_in_each_encoding),
		cmocka_unit_test(the_lowest_signed_number_takes_ten_bytes),
		cmocka_unit_test(a_record_of_64_bit_dwarf_has_wide_offsets),
		cmocka_unit_test(a_factored_frame_offset_is_multiplied_out),
		cmocka_unit_test(a_line_table_may_describe_its_files_in_any_form),
		cmocka_unit_test(a_path_that_goes_up_from_a_symbolic_link_is_resolved),
		cmocka_unit_test(a_missing_file_of_dwz_is_named_and_lines_remain),
		cmocka_unit_test(a_file_without_section_headers_is_refused),
		cmocka_unit_test(a_file_that_ends_within_its_header_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
