#include "binaries.h"

static void assert_frame(const struct binary *binary, const char *symbol, enum reg reg,
			 int32_t offset)
{
	uint64_t vaddr = image_symbol(binary->image, symbol);
	const struct graph *graph = program_graph(
		binary->program, program_graph_at(binary->program, vaddr), WITH_INSNS);
	struct frame_rule rule = graph->frames[graph_insn_at(graph, vaddr)];
	assert_int_equal(rule.reg, reg);
	assert_int_equal(rule.offset, offset);
}

static void without_unwind_tables_the_instructions_tell(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; push %rbx; sub $16, %rsp; deep: add $16, %rsp; pop %rbx; last: ret; end f");
	assert_frame(binary, "deep", REG_SP, 32);
	assert_frame(binary, "last", REG_SP, 8);
	assert_int_equal(graph_named(binary, "f")->frame_size, 32);
	assert_followed(graph_named(binary, "f"));
}

static void a_push_that_the_tables_leave_out_counts(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; .cfi_startproc; push %rbx; in: pop %rbx; ret; .cfi_endproc; end f");
	assert_frame(binary, "in", REG_SP, 16);
	assert_followed(graph_named(binary, "f"));
}

static void rbp_is_not_trusted_once_it_is_popped(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp\n"
		".cfi_def_cfa_register %rbp; body: pop %rbp; last: ret; .cfi_endproc; end f");
	assert_frame(binary, "body", REG_BP, 16);
	assert_frame(binary, "last", REG_SP, 8);
}

static void popping_rbp_ends_a_frame_that_was_probed_in_a_loop(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp\n"
		".cfi_def_cfa_register %rbp; lea -0x10000(%rsp), %r11; 1: sub $0x1000, %rsp\n"
		"movq $0, (%rsp); cmp %r11, %rsp; jne 1b; add $0x10000, %rsp; pop %rbp; last: ret\n"
		".cfi_endproc; end f");
	assert_frame(binary, "last", REG_SP, 8);
	assert_followed(graph_named(binary, "f"));
}

static void a_call_after_which_the_frame_differs_does_not_return(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; .cfi_startproc; je out; push %rax; .cfi_def_cfa_offset 16; call *%rdi; nop\n"
		".cfi_def_cfa_offset 8; out: ret; .cfi_endproc; end f");
	assert_frame(binary, "out", REG_SP, 8);
	assert_followed(graph_named(binary, "f"));
}

static void paths_that_disagree_leave_the_frame_unknown(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; je out; push %rax; out: ret; end f");
	assert_frame(binary, "out", REG_NONE, 0);
	assert_true(graph_named(binary, "f")->is_loose);
}

static void alloca_and_variable_arrays_are_regular(void **state)
{
	(void)state;
	static const char *const commands[] = {
		"gcc -O0 -g a.c",
		"gcc -O2 -g a.c",
		"gcc -O2 -g -fstack-clash-protection a.c",
		"gcc -O2 -g -fno-asynchronous-unwind-tables a.c",
		"clang -O0 -g a.c",
		"clang -O2 -g a.c",
	};
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		AUTO(binary_free)
		struct binary *binary = compile(
			commands[i],
			"int (*p)(char *); int main(int n, char **argv) {\n"
			"while (n--) { char a[n]; p(a); } return p(__builtin_alloca(p(0))); }");
		assert_followed(graph_named(binary, "main"));
	}
}

static void a_frame_that_gcc_realigns_is_found_through_memory(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = compile(
		"gcc -O2 -g a.c", "int (*p)(char *, char *); int main(int n, char **argv) {\n"
				  "_Alignas(64) char a[64]; char b[n]; return p(a, b) + 1; }");
	const struct graph *graph = graph_named(binary, "main");
	struct frame_rule at_call = graph->frames[graph->blocks[0].insn_count - 1];
	assert_true(at_call.reg == REG_BP && at_call.indirect);
	assert_int_equal(arrlast(graph->frames).reg, REG_SP);
	assert_int_equal(arrlast(graph->frames).offset, 8);
	assert_followed(graph);
}

static void a_realigned_frame_may_be_left_by_another_register(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn f; .cfi_startproc; lea 8(%rsp), %r10; .cfi_def_cfa %r10, 0; and $-32, %rsp\n"
		"push %r10; pop %rdx; lea -8(%rdx), %rsp; .cfi_def_cfa %rsp, 8; last: ret\n"
		".cfi_endproc; end f");
	assert_frame(binary, "last", REG_SP, 8);
	assert_followed(graph_named(binary, "f"));
}

static void a_stack_may_be_borrowed_for_a_straight_line(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; push %rbp; mov %rsp, %rbp; mov %rsp, (%rdi); mov (%rsi), %rsp\n"
			 "call *%rdx; leave; ret; end f\n"
			 "fn branches; push %rbp; mov %rsp, %rbp; mov (%rsi), %rsp; jz 1f\n"
			 "call *%rdx; 1: leave; ret; end branches");
	assert_followed(graph_named(binary, "f"));
	assert_true(graph_named(binary, "branches")->is_loose);
}

static void leaving_on_another_stack_is_regular(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn returns; push %rbx; mov %rsp, (%rdi); mov %rsi, %rsp; pop %rbx; ret; "
			 "end returns\n"
			 "fn jumps; mov %rsp, %rax; mov %rdi, %rsp; pop %r8; jmp *%r8; end jumps\n"
			 "fn branches; mov %rsi, %rsp; test %edi, %edi; jz 1f; pop %rbx; 1: ret; "
			 "end branches");
	assert_followed(graph_named(binary, "returns"));
	assert_followed(graph_named(binary, "jumps"));
	assert_true(graph_named(binary, "branches")->is_loose);
}

static void returning_to_a_pushed_address_is_loose(void **state)
{
	(void)state;
	AUTO(binary_free) struct binary *binary = assemble("fn f; push %rdi; ret; end f");
	assert_true(graph_named(binary, "f")->is_loose);
}

static void the_red_zone_is_what_lies_below_rsp(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary = assemble(
		"fn by_sp; lea -8(%rsp), %rax; ret; end by_sp\n"
		"fn by_bp; push %rbp; mov %rsp, %rbp; mov %edi, -4(%rbp); pop %rbp; ret; end "
		"by_bp\n"
		"fn within; push %rbp; mov %rsp, %rbp; push %rax; mov %edi, -8(%rbp); leave; ret\n"
		"end within");
	assert_true(graph_named(binary, "by_sp")->uses_red_zone);
	assert_true(graph_named(binary, "by_bp")->uses_red_zone);
	assert_false(graph_named(binary, "within")->uses_red_zone);
}

static void reading_the_return_address_is_seen(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn reads; push %rbx; mov 8(%rsp), %rax; pop %rbx; ret; end reads\n"
			 "fn pops; pop %rdi; push %rdi; ret; end pops\n"
			 "fn argument; mov 8(%rsp), %rax; ret; end argument");
	assert_true(graph_named(binary, "reads")->reads_return_address);
	assert_true(graph_named(binary, "pops")->reads_return_address);
	assert_false(graph_named(binary, "argument")->reads_return_address);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(without_unwind_tables_the_instructions_tell),
		cmocka_unit_test(a_push_that_the_tables_leave_out_counts),
		cmocka_unit_test(rbp_is_not_trusted_once_it_is_popped),
		cmocka_unit_test(popping_rbp_ends_a_frame_that_was_probed_in_a_loop),
		cmocka_unit_test(a_call_after_which_the_frame_differs_does_not_return),
		cmocka_unit_test(paths_that_disagree_leave_the_frame_unknown),
		cmocka_unit_test(alloca_and_variable_arrays_are_regular),
		cmocka_unit_test(a_frame_that_gcc_realigns_is_found_through_memory),
		cmocka_unit_test(a_realigned_frame_may_be_left_by_another_register),
		cmocka_unit_test(a_stack_may_be_borrowed_for_a_straight_line),
		cmocka_unit_test(leaving_on_another_stack_is_regular),
		cmocka_unit_test(returning_to_a_pushed_address_is_loose),
		cmocka_unit_test(the_red_zone_is_what_lies_below_rsp),
		cmocka_unit_test(reading_the_return_address_is_seen),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
