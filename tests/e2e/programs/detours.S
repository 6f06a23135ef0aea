/* The parts of detours.c that C cannot say. */
#include "function.inc"

/* Returns 3, less the number of additions that it skips. */
function jump_by_arithmetic
	lea jump_by_arithmetic(%rip), %rax
	lea 1f - jump_by_arithmetic(%rax, %rdi, 4), %rdx
	xor %eax, %eax
	test %rdi, %rdi
	jz 1f
	jmp *%rdx
1:	add $1, %rax /* @first_addition */
	add $1, %rax
	add $1, %rax /* @last_addition */
	ret
end jump_by_arithmetic

/* Calls the function and returns 11; or 10, if a handler sends it to `recovery`. */
function recover_from
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	mov %rsp, recovery_sp(%rip)
	movq $10, (%rsp)
	call *%rdi
	incq (%rsp) /* @returned */
	.globl recovery
recovery:
	call leaf /* @recovered */
	pop %rax
	.cfi_adjust_cfa_offset -8
	ret
end recover_from

	nop
	.globl bare_restorer
bare_restorer:
	mov $15, %rax
	syscall
