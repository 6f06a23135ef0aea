#include "binaries.h"

static const char *const compilers[] = {
	"gcc -O0",
	"gcc -O2",
	"gcc -O0 -fno-pie -no-pie",
	"gcc -O2 -fno-pie -no-pie",
	"gcc -Os -fcf-protection",
	"clang -O0",
	"clang -O2",
	"clang -O0 -fno-pie -no-pie",
	"clang -O2 -fno-pie -no-pie",
};

static struct binary *compile_with(const char *compiler, const char *source)
{
	AUTO(free) char *command = xasprintf("%s -g a.c", compiler);
	return compile(command, source);
}

static size_t count_labels(const struct graph *graph)
{
	size_t count = 0;
	FOR_EACH(block, graph->blocks)
		count += block->is_label;
	return count;
}

static void a_switch_in_a_loop_has_an_edge_for_each_case(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		AUTO(binary_free)
		struct binary *binary = compile_with(
			compilers[i],
			"volatile int a, b, c, d, e, f;\n"
			"int main(void) { for (;;) switch (a) {\n"
			"case 0: b++; break; case 1: case 2: c *= 3; break; case 3: d = b; break;\n"
			"case 4: e ^= c; break; case 5: f /= 7; break; case 6: a -= d; break;\n"
			"default: return 0; } }");
		const struct graph *graph = graph_named(binary, "main");
		assert_followed(graph);
		assert_int_equal(count_edges(graph, EDGE_CASE), 6);
		assert_int_equal(count_labels(graph), 0);
	}
}

static void the_targets_of_computed_gotos_are_labels(void **state)
{
	(void)state;
	static const char *const sources[] = {
		"volatile int a, b; int main(void) { static void *t[] = { &&x, &&y, &&z };\n"
		"goto *t[a]; x: b++; goto *t[a]; y: b--; goto *t[a]; z: return b; }",
		"volatile int a, b; int main(void) {\n"
		"static const int t[] = { &&x - &&x, &&y - &&x, &&z - &&x };\n"
		"goto *(&&x + t[a]); x: b++; goto *(&&x + t[a]); y: b--; z: return b; }",
		"volatile int b; void *volatile p, *volatile q; int main(void) {\n"
		"p = &&x; q = &&y; q = &&z; goto *p; x: b++; goto *q; y: b--; z: return b; }",
	};
	for (size_t i = 0; i < COUNT_OF(compilers) * COUNT_OF(sources); i++) {
		AUTO(binary_free)
		struct binary *binary = compile_with(compilers[i / COUNT_OF(sources)],
						     sources[i % COUNT_OF(sources)]);
		const struct graph *graph = graph_named(binary, "main");
		assert_followed(graph);
		/* In read-only memory at a fixed address, such a table is no different from a
		 * switch's. */
		if (count_edges(graph, EDGE_CASE) == 0)
			assert_true(count_labels(graph) == 3 && count_edges(graph, EDGE_GOTO) > 0);
		else
			assert_true(!binary->image->is_position_independent &&
				    count_edges(graph, EDGE_CASE) % 3 == 0);
	}
}

static void a_comparison_bounds_a_table(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; cmp $1, %edi; ja 3f; mov %edi, %eax; jmp *table(, %rax, 8)\n"
			 "1: ret; 2: ret; 3: ret; end f\n"
			 ".section .rodata; table: .quad 2b, 1b, 3b");
	assert_contains(graph_text(binary, "f"), "5: case 14, case 15;");
}

static void a_mask_bounds_a_table(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; and $1, %edi; jmp *table(, %rdi, 8); 1: ret; 2: ret; 3: ret; end f\n"
		".section .rodata; table: .quad 1b, 2b, 3b");
	assert_contains(graph_text(binary, "f"), "0: case 10, case 11;");
}

static void a_table_without_a_bound_ends_where_the_next_starts(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; jmp *8f(, %rdi, 8); 1: jmp *9f(, %rsi, 8); 2: ret; 3: ret; end f\n"
			 ".section .rodata; 8: .quad 1b, 2b; 9: .quad 3b, 2b, 0, 1b");
	assert_string_equal(graph_text(binary, "f"),
			    "0: case 7, case 14; 7: case 14, case 15; 14: exit; 15: exit");
}

static void a_case_past_the_end_is_dropped(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; jmp *table(, %rdi, 8); 1: ret; 2: ret; 3: end f\n"
					 ".section .rodata; table: .quad 1b, 3b, 2b");
	assert_contains(graph_text(binary, "f"), "0: case 7, case 8;");
}

static void a_tables_address_is_followed_through_the_stack(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; lea table(%rip), %rax; push %rbx; mov %rax, (%rsp); push %rbx\n"
		"1: call *%rdx; mov 8(%rsp), %rcx; movslq (%rcx, %rax, 4), %rax; add %rcx, %rax\n"
		"jmp *%rax; 2: pop %rbx; pop %rbx; ret; end f\n"
		".section .rodata; table: .long 1b - table, 2b - table");
	assert_int_equal(count_edges(graph_named(binary, "f"), EDGE_CASE), 2);
}

static void a_constant_index_has_one_case(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; movslq table + 4(%rip), %rax; lea table(%rip), %rcx; add %rcx, %rax\n"
		"jmp *%rax; 1: ret; 2: ret; end f\n"
		".section .rodata; table: .long 1b - table, 2b - table, 1b - table");
	assert_contains(graph_text(binary, "f"), "0: case 20;");
}

static void jumps_that_share_a_big_table_are_gotos(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(".section .rodata; table:; .text; fn f; push %rbx\n"
					 ".rept 40; jmp *table(, %rdi, 8); 1: .pushsection "
					 ".rodata; .quad 1b; .popsection; .endr\n"
					 "pop %rbx; ret; end f");
	const struct graph *graph = graph_named(binary, "f");
	assert_int_equal(count_edges(graph, EDGE_CASE), 0);
	assert_int_equal(count_edges(graph, EDGE_GOTO), 40);
	assert_int_equal(count_labels(graph), 40);
	assert_followed(graph);
}

static void a_jump_through_a_table_of_functions_is_a_tail_call(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; jmp *table(, %rdi, 8); end f; fn g; ret; end g\n"
					 ".section .rodata; table: .quad f, g");
	assert_string_equal(graph_text(binary, "f"), "0: tail");
	assert_int_equal(graph_named(binary, "f")->sites[0].kind, SITE_INDIRECT);
}

static void with_labels_and_an_empty_frame_a_jump_may_be_either(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; lea 1f(%rip), %rcx; jmp *%rdi; 1: ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: goto, tail; 9*: exit");
}

static void a_jump_within_a_frame_is_a_goto_without_proof(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; push %rbx; jmp *%rdi; end f");
	assert_string_equal(graph_text(binary, "f"), "0: goto");
	assert_followed(graph_named(binary, "f"));
}

static void a_table_that_is_reached_in_an_unknown_way_gives_labels(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; lea table(%rip), %rcx; mov (%rcx, %rdi), %eax; bswap %eax; jmp *%rax\n"
		"1: cld; 2: ret; end f; .section .rodata; table: .long 1b - table, 2b - table, 0");
	assert_int_equal(count_labels(graph_named(binary, "f")), 2);
}

static void two_loops_that_keep_their_tables_in_one_register_have_their_own_cases(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		".macro dispatch; movslq (%rsi, %rdi, 4), %rax; add %rsi, %rax; jmp *%rax; .endm\n"
		"fn f; lea 8f(%rip), %rsi; first: dispatch; 1: inc %edi; jmp first\n"
		"2: lea 9f(%rip), %rsi; second: dispatch; 3: dec %edi; jmp second; 4: ret; 5: ret; "
		"end f\n"
		".section .rodata; 8: .long 1b - 8b, 2b - 8b; 9: .long 3b - 9b, 4b - 9b, 5b - 9b");
	assert_int_equal(block_named(binary, "first")->edge_count, 2);
	assert_int_equal(block_named(binary, "second")->edge_count, 3);
}

static void a_case_in_another_function_hides_none_after_it(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; cmp $2, %edi; ja 2f; jmp *table(, %rdi, 8); 1: ret; 2: ret; end f\n"
			 "fn g; ud2; end g; .section .rodata; table: .quad 1b, g, 2b");
	assert_int_equal(count_edges(graph_named(binary, "f"), EDGE_CASE), 2);
}

static void a_word_that_looks_like_an_address_makes_no_label(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; cld; 1: ret; end f; .data; .quad 1b");
	assert_string_equal(graph_text(binary, "f"), "0: exit");
}

static void builtin_setjmp_returns_to_a_label(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(compilers); i++) {
		AUTO(binary_free)
		struct binary *binary =
			compile_with(compilers[i], "void *buffer[5]; void (*p)(void);\n"
						   "int main(void) { if (__builtin_setjmp(buffer)) "
						   "return 1; p(); return 0; }");
		assert_int_equal(count_labels(graph_named(binary, "main")), 1);
		assert_followed(graph_named(binary, "main"));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_switch_in_a_loop_has_an_edge_for_each_case),
		cmocka_unit_test(the_targets_of_computed_gotos_are_labels),
		cmocka_unit_test(a_comparison_bounds_a_table),
		cmocka_unit_test(a_mask_bounds_a_table),
		cmocka_unit_test(a_table_without_a_bound_ends_where_the_next_starts),
		cmocka_unit_test(a_case_past_the_end_is_dropped),
		cmocka_unit_test(a_tables_address_is_followed_through_the_stack),
		cmocka_unit_test(a_constant_index_has_one_case),
		cmocka_unit_test(jumps_that_share_a_big_table_are_gotos),
		cmocka_unit_test(a_jump_through_a_table_of_functions_is_a_tail_call),
		cmocka_unit_test(with_labels_and_an_empty_frame_a_jump_may_be_either),
		cmocka_unit_test(a_jump_within_a_frame_is_a_goto_without_proof),
		cmocka_unit_test(a_table_that_is_reached_in_an_unknown_way_gives_labels),
		cmocka_unit_test(
			two_loops_that_keep_their_tables_in_one_register_have_their_own_cases),
		cmocka_unit_test(a_case_in_another_function_hides_none_after_it),
		cmocka_unit_test(a_word_that_looks_like_an_address_makes_no_label),
		cmocka_unit_test(builtin_setjmp_returns_to_a_label),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
