/* Code that covtrace will not move or cannot place, and the reason that it gives. */
#include "binaries.h"
#include "promote/promotion.h"

/* Takes over the binary. A NULL reason expects f to be promoted. */
static void assert_refusal(struct binary *binary, const char *reason)
{
	const struct program *program = binary->program;
	size_t count = arrlenu(program->graphs);
	AUTO(free) struct counter_plan *counter_plans = xcalloc(count, sizeof(*counter_plans));
	struct promotion *promotion = promotion_build(&(struct plan_request){
		program, COUNT_DERIVED, 1, counter_plans, .has_regions = false });
	const char *refusal = promotion->functions[graph_named(binary, "f")->index].refusal;
	assert_string_equal(refusal ?: "promoted", reason ?: "promoted");
	promotion_free(promotion);
	for (size_t i = 0; i < count; i++)
		counter_plan_free(&counter_plans[i]);
	binary_free(binary);
}

static void a_call_through_a_segment_register(void **state)
{
	(void)state;
	assert_refusal(
		assemble("fn f; .fill 9, 1, 0xfc; call *256(%rdi); .fill 9, 1, 0xfc; ret; end f"),
		NULL);
	assert_refusal(assemble("fn f; call *%fs:8(%rdi); .fill 9, 1, 0xfc; ret; end f"), NULL);
	assert_refusal(assemble("fn f; call *8(%edi); ret; end f"),
		       "it has an instruction that cannot be moved");
}

/* gcc gives the cold part of a switch with no default no code, and so the address of the next. */
static void an_impossible_path_to_the_cold_part_of_another(void **state)
{
	(void)state;
	assert_refusal(assemble("fn g.cold; ud2; end g.cold; fn f; push %rbx; ja g.cold; pop %rbx; "
				"ret; end f; fn g; push %rbx; ja g.cold; pop %rbx; ret; end g"),
		       NULL);
}

static void a_jump_into_the_middle_with_flags_or_a_frame(void **state)
{
	(void)state;
	static const char reason[] = "it calls or jumps into the middle of a function";
	assert_refusal(assemble("fn f; .fill 9, 1, 0xfc; jmp 1f; end f; fn g; .fill 9, 1, 0xfc; 1: "
				".fill 9, 1, 0xfc; ret; end g"),
		       NULL);
	assert_refusal(assemble("fn f; .nops 9; stc; jmp 1f; end f\n"
				"fn g; .nops 9; clc; 1: adc $0, %eax; .nops 9; ret; end g"),
		       NULL);
	assert_refusal(
		assemble("fn f; .nops 9; stc; jmp 1f; end f\n"
			 "fn g; .nops 9; clc; 1: jmp 2f; 2: adc $0, %eax; .nops 9; ret; end g"),
		reason);
	assert_refusal(assemble("fn g; .nops 9; push %rbx; jmp 1f; end g\n"
				"fn f; .nops 9; push %rbx; 1: pop %rbx; .nops 9; ret; end f"),
		       NULL);
	assert_refusal(
		assemble("fn g; .nops 9; push %rbx; jmp 1f; end g\n"
			 "fn f; .nops 9; push %rbx; 1: mov -8(%rsp), %rax; pop %rbx; ret; end f"),
		"it may pass data to other code below the stack pointer");
}

static void any_function_of_a_program_that_uses_gs(void **state)
{
	(void)state;
	assert_refusal(assemble("fn f; ret; end f; fn g; mov %gs:8, %rax; ret; end g"),
		       "the program uses the gs register");
	assert_refusal(assemble("fn f; mov %di, %gs; cld; cld; ret; end f"),
		       "the program uses the gs register");
	/* A crash reporter saves the selector, which promotion leaves alone. */
	assert_refusal(assemble("fn f; mov %gs, 8(%rdi); cld; cld; ret; end f"), NULL);
}

static void any_function_of_a_library_with_text_relocations(void **state)
{
	(void)state;
	assert_refusal(compile("as -o a.o a.s && ld -shared -z notext a.o",
			       ".type f, @function; f: movabs $outside, %rax; ret; .size f, . - f"),
		       "the dynamic linker changes its code");
}

static void a_system_call_that_may_start_a_thread(void **state)
{
	(void)state;
	static const char reason[] =
		"it may start a thread or return from a signal by a system call of its own";
	assert_refusal(assemble("fn f; mov $39, %eax; syscall; ret; end f"), NULL);   /* getpid */
	assert_refusal(assemble("fn f; mov $56, %eax; syscall; ret; end f"), reason); /* clone */
	assert_refusal(
		assemble("fn f; mov $202, %r8d; 1: mov %r8d, %eax; syscall; jz 1b; ret; end f"),
		NULL); /* futex */
	assert_refusal(assemble("fn f; mov %edi, %eax; syscall; ret; end f"), reason);
}

static void an_empty_function_before_zeros(void **state)
{
	(void)state;
	assert_refusal(
		assemble(".balign 16; fn f; ret; end f; .zero 15; fn g; .nops 5; ret; end g"),
		NULL);
}

static void code_that_ghc_may_have_made(void **state)
{
	(void)state;
	assert_refusal(assemble("fn f; .cfi_startproc; .cfi_def_cfa %rbp, 0; .nops 5; jmp *(%rbp)\n"
				".cfi_endproc; end f"),
		       "it is entered with a frame that is not on the stack");
	AUTO(binary_free)
	struct binary *binary = assemble("fn f; ret; end f; fn f_info; ret; end f_info\n"
					 "fn stg_upd_frame_info; ret; end stg_upd_frame_info");
	assert_contains(graph_named(binary, "f_info")->unreadable, "Haskell");
	assert_null(graph_named(binary, "f")->unreadable);
}

static void a_far_return(void **state)
{
	(void)state;
	assert_refusal(assemble("fn f; iretq; end f"),
		       "it has an instruction that cannot be moved");
}

static void an_address_in_the_middle_of_an_instruction(void **state)
{
	(void)state;
	assert_refusal(assemble("fn f; cld; in: mov $1, %eax; ret; end f; fn g; lea in + 1(%rip), "
				"%rax; ret; end g"),
		       "its code is used as data");
}

static void a_computed_goto_through_a_retpoline(void **state)
{
	(void)state;
	assert_refusal(compile("gcc -g -O1 -fcf-protection=none -mindirect-branch=thunk a.c",
			       "int f(int i) { static void *to[] = { &&a, &&b }; goto *to[i]; a: "
			       "return 3; b: return 5; }\n"
			       "int main(void) { return 0; }"),
		       NULL);
}

static void a_string_that_reads_as_jumps_into_it(void **state)
{
	(void)state;
	assert_refusal(assemble(".asciz \"zzzzzzzzzzzzzzzzzzzzzzzzzzzzzzzz\"\n"
				"fn f; .rept 40; mov $1, %eax; .endr; ret; end f"),
		       NULL);
}

/* As rustc's landing pads, these are short jumps in a row, each with a way in. */
static void a_table_that_reads_as_a_jump_into_it(void **state)
{
	(void)state;
	assert_refusal(assemble(".byte 0x06, 0x74, 0x01; fn f; push %rbx; cld; cld; cld; pop %rbx; "
				"ret; end f"),
		       NULL);
	assert_refusal(assemble(".byte 0xfc, 0x74, 0x01; fn f; push %rbx; cld; cld; cld; pop %rbx; "
				"ret; end f"),
		       "it has no room for a jump to its copy");
}

static void a_crowd_of_labels(void **state)
{
	(void)state;
	assert_refusal(
		assemble(".macro pad; .pushsection .data; .quad 1f; .popsection; 1: jmp 2f; .endm\n"
			 "fn f; .cfi_startproc; .fill 900, 1, 0xfc; ret; .rept 40; pad; .endr; 2: "
			 "ret\n"
			 ".rept 40; pad; .endr; 2: .fill 900, 1, 0xfc; ret; .cfi_endproc; end f"),
		NULL);
}

/* The long jumps on both sides leave no byte for the short ones. */
static void a_row_of_landing_pads_with_no_room_near_it(void **state)
{
	(void)state;
	assert_refusal(
		assemble(".pushsection .rodata; table: .byte 255, 255, 1; .uleb128 last - first\n"
			 "first: .popsection\n"
			 ".macro pad; .pushsection .rodata; .uleb128 0, 1, 1f - f, 0; .popsection\n"
			 "1: jmp 2f; .endm\n"
			 "fn f; .cfi_startproc; .cfi_lsda 3, table; .fill 9, 1, 0xfc; ret\n"
			 ".rept 300; pad; .endr; 2: .fill 9, 1, 0xfc; ret\n"
			 ".rept 300; pad; .endr; 2: .fill 9, 1, 0xfc; ret\n"
			 ".cfi_endproc; end f; .section .rodata; last:"),
		NULL);
}

static void an_array_of_variable_length_that_a_landing_pad_frees(void **state)
{
	(void)state;
	assert_refusal(
		compile("g++ -g -O2 a.cpp",
			"void (*volatile use)(char *);\n"
			"extern \"C\" void f(int n) { while (n--) try { char a[n]; use(a); } "
			"catch (...) { use(0); } }\n"
			"int main() {}"),
		NULL);
}

static void a_marker_outside_every_function(void **state)
{
	(void)state;
	AUTO(binary_free)
	struct binary *binary =
		assemble("fn f; ret; end f; .fill 8, 1, 0xcc; stray: .fill 8, 1, 0xcc");
	AUTO(arrfree) const char **points = NULL;
	arrput(points, "stray");
	binary_analyse(binary, "a.out", &(struct selection){ .points = points });
	assert_contains(binary->program->warnings ? arrlast(binary->program->warnings) : NULL,
			"the marker stray is in no function, and was not measured");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_call_through_a_segment_register),
		cmocka_unit_test(an_impossible_path_to_the_cold_part_of_another),
		cmocka_unit_test(a_jump_into_the_middle_with_flags_or_a_frame),
		cmocka_unit_test(any_function_of_a_program_that_uses_gs),
		cmocka_unit_test(any_function_of_a_library_with_text_relocations),
		cmocka_unit_test(a_system_call_that_may_start_a_thread),
		cmocka_unit_test(an_empty_function_before_zeros),
		cmocka_unit_test(code_that_ghc_may_have_made),
		cmocka_unit_test(a_far_return),
		cmocka_unit_test(an_address_in_the_middle_of_an_instruction),
		cmocka_unit_test(a_computed_goto_through_a_retpoline),
		cmocka_unit_test(a_string_that_reads_as_jumps_into_it),
		cmocka_unit_test(a_table_that_reads_as_a_jump_into_it),
		cmocka_unit_test(a_crowd_of_labels),
		cmocka_unit_test(a_row_of_landing_pads_with_no_room_near_it),
		cmocka_unit_test(an_array_of_variable_length_that_a_landing_pad_frees),
		cmocka_unit_test(a_marker_outside_every_function),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
