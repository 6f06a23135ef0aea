/* Code that a careless patch or counter would break. */
#include "function.inc"

/* Three functions of 1, 3 and 1 bytes, back to back: no room for a jump. */
function one_byte
	ret
end one_byte

function three_bytes
	mov %edi, %eax
	ret
end three_bytes

function last_byte
	ret
end last_byte

/* Calls its argument three times, with two bytes between the return addresses. */
function back_to_back
	save %rbx
	mov %rdi, %rbx
	call *%rbx
	call *%rbx
	call *%rbx
	restore %rbx
	ret
end back_to_back

/* Keeps %rdi in all of the red zone over a loop, and returns the sum of what is left there. */
function red_zone
	mov $-16, %rcx
1:	mov %rdi, (%rsp, %rcx, 8)
	inc %rcx
	jnz 1b
	xor %eax, %eax
	mov $-16, %rcx
2:	add (%rsp, %rcx, 8), %rax
	inc %rcx
	jnz 2b
	ret
end red_zone

/* One comparison serves four blocks: the sign of %rdi - %rsi, plus 10 if it borrowed. */
function live_flags
	cmp %rsi, %rdi
	mov $0, %eax
	je 2f
	mov $1, %eax
	jg 1f
	mov $-1, %rax
1:	jnc 2f
	lea 10(%rax), %rax
2:	ret
end live_flags

/* Adds 2^256 - 1 and 1 with the carry alive round the loop, and returns the last carry. */
function live_carry
	mov $4, %ecx
	stc
1:	mov $-1, %rax
	adc $0, %rax
	dec %ecx
	jnz 1b
	setc %al
	ret
end live_carry

/* Holds a value in every scratch register over a branch and a call, and returns their sum. */
function live_registers
	.irp register, %rax, %rcx, %rdx, %rsi, %r8, %r9, %r10, %r11
	mov %rdi, \register
	.endr
	test $1, %dil
	jz 1f
	call one_byte
1:	.irp register, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
	add \register, %rax
	.endr
	ret
end live_registers

/* Calls its argument after a jump to an address that no table holds. */
function opaque
	save %rbx
	lea 1f - 0x100000(%rip), %rax
	add offset(%rip), %rax
	jmp *%rax
1:	call *%rdi
	restore %rbx
	ret
end opaque

/* Calls its argument on a stack pointer of which the unwind tables know nothing. */
	.globl without_tables
	.type without_tables, @function
without_tables:
	push %rbx
	call *%rdi
	pop %rbx
	ret
	.size without_tables, . - without_tables

/* Calls its argument in a frame that is found through %rbx. */
function odd_frame
	save %rbx
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	and $-64, %rsp
	call *%rdi
	mov %rbx, %rsp
	.cfi_def_cfa_register %rsp
	restore %rbx
	ret
end odd_frame

/* Calls its argument after an instruction that cannot be moved, so it is not promoted. */
function immovable
	save %rbx
	mov $1, %ecx
1:	loop 1b
	call *%rdi
	restore %rbx
	ret
end immovable

	.data
offset:	.quad 0x100000
