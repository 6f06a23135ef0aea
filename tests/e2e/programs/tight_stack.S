/* The part of tight_stack.c that C cannot say. */
#include "function.inc"

function run_on
	mov %rsp, c_stack(%rip)
	mov %rdi, %rsp
	.cfi_undefined %rip
	mov %rsi, %rax
	test %rsi, %rsi
	jz 1f
	call twice
1:	mov c_stack(%rip), %rsp
	ret
end run_on

function twice
	add %rax, %rax
	ret
end twice

	.lcomm c_stack, 8
