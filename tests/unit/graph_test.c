#include "binaries.h"

static void a_conditional_jump_starts_two_blocks(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; je 1f; cld; 1: ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, jump 3; 2: next 3; 3: exit");
}

static void a_branch_to_the_next_instruction_has_two_edges(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; je 1f; 1: ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, jump 2; 2: exit");
}

static void a_call_ends_a_block_and_its_return_resumes(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; call g; ret; end f; fn g; ret; end g");
	assert_string_equal(graph_text(binary, "f"), "0: call; 5*: exit");
	const struct site *site = &graph_named(binary, "f")->sites[0];
	assert_int_equal(site->kind, SITE_DIRECT);
	assert_int_equal(site->callee, graph_named(binary, "g")->index);
}

static void padding_that_nothing_reaches_is_left_out(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; je 1f; ret; nop; int3; 1: ret; nop; end f");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, jump 5; 2: exit; 5: exit");
	const struct graph *graph = graph_named(binary, "f");
	assert_int_equal(graph_insn_at(graph, graph->function->entry + 3), NO_INDEX);
	assert_int_equal(graph_insn_at(graph, graph->function->entry + 5), 2);
}

static void other_code_that_nothing_reaches_is_kept(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; ret; nop; cld; ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: exit; 2: exit");
}

static void a_branch_to_another_function_is_a_conditional_tail_call(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; je g; ret; end f; fn g; ret; end g");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, tail; 2: exit");
}

static void falling_off_the_end_is_a_tail_call(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; cld; end f; fn g; ret; end g");
	assert_string_equal(graph_text(binary, "f"), "0: tail");
	assert_int_equal(graph_named(binary, "f")->sites[0].kind, SITE_DIRECT);
}

static void a_path_that_cannot_happen_may_leave_with_the_frame_in_place(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; push %rbx; je 1f; pop %rbx; ret; 1: end f; fn g; ret; end g");
	assert_followed(graph_named(binary, "f"));
	assert_int_equal(graph_named(binary, "f")->sites[0].kind, SITE_UNTRACED);
}

static void a_jump_to_the_entry_is_no_call(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; jne f; ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, jump 0; 2: exit");
}

static void functions_that_only_call_each_other_never_return(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; call g; ret; end f\n"
					 "fn g; call h; ret; end g\n"
					 "fn h; je g; ud2; end h");
	assert_string_equal(graph_text(binary, "f"), "0: call; 5: exit");
	assert_true(graph_named(binary, "f")->sites[0].never_returns);
}

static void a_function_returns_if_its_tail_callee_does(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; call g; ret; end f; fn g; jmp h; end g; fn h; ret; end h");
	assert_false(graph_named(binary, "f")->sites[0].never_returns);
}

static void imports_are_found_with_and_without_the_plt(void **state)
{
	(void)state;
	static const char *const commands[] = { "gcc -g a.c", "gcc -g -fno-plt a.c",
						"gcc -g -no-pie -Wl,-z,ibtplt a.c" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free)
		struct binary *binary =
			compile(commands[i], "#include <stdlib.h>\n"
					     "int main(void) { if (rand()) abort(); return 0; }");
		const struct site *sites = graph_named(binary, "main")->sites;
		assert_true(sites[0].kind == SITE_IMPORT && sites[1].kind == SITE_IMPORT);
		assert_int_not_equal(sites[0].got_vaddr, sites[1].got_vaddr);
		assert_true(!sites[0].never_returns && sites[1].never_returns);
	}
}

static void a_static_programs_string_functions_are_imports(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		compile("gcc -g -static a.c",
			"#include <string.h>\n"
			"int main(int argc, char **argv) { return strlen(argv[0]); }");
	assert_int_equal(graph_named(binary, "main")->sites[0].kind, SITE_IMPORT);
}

static void retpolines_are_indirect_calls_and_returns(void **state)
{
	(void)state;
	static const char *const commands[] = {
		"gcc -O2 -g -mindirect-branch=thunk -mfunction-return=thunk a.c",
		"clang -O2 -g -mretpoline a.c"
	};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free)
		struct binary *binary =
			compile(commands[i], "int (*p)(void); int main(void) { return p() + 1; }");
		const struct graph *graph = graph_named(binary, "main");
		assert_int_equal(arrlen(graph->sites), 1);
		assert_int_equal(graph->sites[0].kind, SITE_INDIRECT);
		assert_int_not_equal(graph->sites[0].thunk_reg, REG_NONE);
		assert_int_equal(count_edges(graph, EDGE_EXIT), 1);
	}
}

static void a_call_into_the_middle_makes_a_side_entry(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; call 1f; ret; end f; fn g; cld; 1: ret; end g");
	assert_true(graph_named(binary, "g")->blocks[1].is_side_entry);
	assert_string_equal(graph_text(binary, "g"), "0: next 1; 1*: exit");
}

static void a_function_that_cannot_be_decoded_has_no_blocks(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; ret; .byte 6; end f; fn g; je 1f + 1; 1: incq (%rdi); ret; end g");
	assert_non_null(graph_named(binary, "f")->unreadable);
	assert_null(graph_named(binary, "g")->blocks);
	assert_true(proc_named(binary, "g")->unmeasured);
}

static void a_jump_past_a_lock_prefix_leads_to_the_instruction(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; je 1f + 1; 1: lock incl (%rdi); ret; end f");
	assert_string_equal(graph_text(binary, "f"), "0: next 2, jump 2; 2: exit");
}

static void a_restartable_sequence_is_known_by_its_descriptor_or_its_signature(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; cld; 1: incq (%rdi); 2: ret; nopl 0x1234; 3: ret; end f\n"
			 "fn g; ret; ud1 0x53053053(%rip), %edi; ret; end g; fn h; mov "
			 "$0x53053053, %r10d; ret; end h\n"
			 ".data; .balign 32; .quad 0, 1b, 2b - 1b, 3b");
	assert_contains(graph_named(binary, "f")->unreadable, "restartable");
	assert_contains(graph_named(binary, "g")->unreadable, "restartable");
	assert_null(graph_named(binary, "h")->unreadable);
}

static void code_that_is_read_as_data_must_stay(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; mov 1f(%rip), %al; ret; 1: ret; end f");
	assert_contains(graph_named(binary, "f")->irregular, "data");
}

static void an_address_escapes_by_any_mention_but_a_direct_call(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; call plain; call word; call packed; call number; call relative\n"
			 "mov $number, %eax; lea relative(%rip), %rax; ret; end f\n"
			 ".irp name, plain, word, packed, number, relative; fn \\name; ret; end "
			 "\\name; .endr\n"
			 ".data; .quad word; .byte 0; .quad packed");
	static const char *const escaping[] = { "f", "word", "packed", "number", "relative" };
	assert_false(graph_named(binary, "plain")->address_escapes);
	for (size_t i = 0; i < COUNT_OF(escaping); i++)
		assert_true(graph_named(binary, escaping[i])->address_escapes);
}

static void calls_from_untraced_code_are_seen(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn far; call f; ret; end far; .skip 300, 0x90\n"
					 "fn f; call g; ret; end f; fn g; ret; end g");
	AUTO(arrfree) const char **globs = NULL;
	arrput(globs, "[fg]");
	binary_analyse(binary, "a.out", &(struct selection){ .functions = globs });
	assert_int_equal(arrlen(binary->program->graphs), 2);
	assert_true(graph_named(binary, "f")->called_by_untraced);
	assert_false(graph_named(binary, "g")->called_by_untraced);
}

static void loops_nest_through_calls(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; cld; outer: cld; inner: call *%rax; back: jne inner\n"
			 "after: jne outer; done: ret; end f");
	assert_int_equal(block_named(binary, "f")->loop_depth, 0);
	assert_int_equal(block_named(binary, "outer")->loop_depth, 1);
	assert_int_equal(block_named(binary, "inner")->loop_depth, 2);
	assert_int_equal(block_named(binary, "back")->loop_depth, 2);
	assert_int_equal(block_named(binary, "after")->loop_depth, 1);
	assert_int_equal(block_named(binary, "done")->loop_depth, 0);
}

static void a_handler_is_reached_only_by_an_exception(void **state)
{
	(void)state;
	static const char *const commands[] = { "g++ -O2 -g a.cpp", "clang++ -O2 -g a.cpp" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free)
		struct binary *binary = compile(
			commands[i],
			"void (*p)();\n"
			"int main() { try { p(); } catch (...) { asm(\"caught: cld\"); } }");
		const struct graph *graph = graph_named(binary, "main");
		size_t pads = 0;
		FOR_EACH(block, graph->blocks)
			pads += block->is_landing_pad && block->exceptional &&
				block->resume_edge != NO_INDEX;
		assert_int_equal(pads, 1);
		assert_true(
			graph->blocks[graph_block_at(graph, image_symbol(binary->image, "caught"))]
				.exceptional);
		assert_false(graph->blocks[1].exceptional);
		assert_followed(graph);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_conditional_jump_starts_two_blocks),
		cmocka_unit_test(a_branch_to_the_next_instruction_has_two_edges),
		cmocka_unit_test(a_call_ends_a_block_and_its_return_resumes),
		cmocka_unit_test(padding_that_nothing_reaches_is_left_out),
		cmocka_unit_test(other_code_that_nothing_reaches_is_kept),
		cmocka_unit_test(a_branch_to_another_function_is_a_conditional_tail_call),
		cmocka_unit_test(falling_off_the_end_is_a_tail_call),
		cmocka_unit_test(a_path_that_cannot_happen_may_leave_with_the_frame_in_place),
		cmocka_unit_test(a_jump_to_the_entry_is_no_call),
		cmocka_unit_test(functions_that_only_call_each_other_never_return),
		cmocka_unit_test(a_function_returns_if_its_tail_callee_does),
		cmocka_unit_test(imports_are_found_with_and_without_the_plt),
		cmocka_unit_test(a_static_programs_string_functions_are_imports),
		cmocka_unit_test(retpolines_are_indirect_calls_and_returns),
		cmocka_unit_test(a_call_into_the_middle_makes_a_side_entry),
		cmocka_unit_test(a_function_that_cannot_be_decoded_has_no_blocks),
		cmocka_unit_test(a_jump_past_a_lock_prefix_leads_to_the_instruction),
		cmocka_unit_test(
			a_restartable_sequence_is_known_by_its_descriptor_or_its_signature),
		cmocka_unit_test(code_that_is_read_as_data_must_stay),
		cmocka_unit_test(an_address_escapes_by_any_mention_but_a_direct_call),
		cmocka_unit_test(calls_from_untraced_code_are_seen),
		cmocka_unit_test(loops_nest_through_calls),
		cmocka_unit_test(a_handler_is_reached_only_by_an_exception),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
