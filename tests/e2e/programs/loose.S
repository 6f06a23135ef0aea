/* The parts of loose.c that C cannot say. */
#include "function.inc"

/*
 * As OCaml 5 does it: r14 points to a struct machine, each function that calls checks that the
 * stack has 256 bytes to spare, and C runs on the thread's own stack.
 */
#define LIMIT 0
#define C_STACK 8
#define HANDLER 16

.macro managed name, frame
function \name
	lea -(256 + \frame)(%rsp), %r10
	cmp LIMIT(%r14), %r10
	jb 8f
9:
.endm

.macro end_managed name
8:	push $0
	call grow
	pop %r10
	jmp 9b
end \name
.endm

/* The collector's tables name each return address. */
.macro managed_call target
	call \target
7:	.pushsection .data
	.balign 8
	.quad 7b
	.popsection
.endm

.macro borrowing_call target
	mov %rsp, %rbx
	.cfi_remember_state
	.cfi_def_cfa_register %rbx
	mov C_STACK(%r14), %rsp
	call \target
	mov %rbx, %rsp
	.cfi_restore_state
.endm

/* (machine, the stack's top, depth) */
function run_managed
	save %rbx
	save %r14
	save %r15
	mov %rdi, %r14
	mov %rsp, C_STACK(%r14)
	mov %rsi, %rsp
	mov %rdx, %rax
	call attempt
	mov C_STACK(%r14), %rsp
	restore %r15
	restore %r14
	restore %rbx
	ret
end run_managed

function grow
	push %rax
	mov %r14, %rdi
	mov %rsp, %rsi
	mov C_STACK(%r14), %rsp
	call move_stack
	mov %rax, %rsp
	pop %rax
	ret
end grow

/* The handler is kept as its distance from the limit, which move_stack corrects. */
function caml_raise_exn
	mov LIMIT(%r14), %r11
	add HANDLER(%r14), %r11
	mov %r11, %rsp
	ret
end caml_raise_exn

/* It descends once to return, and once to raise. */
managed attempt, 32
	save %rax
	xor %r15d, %r15d
	managed_call descend
	borrowing_call after_return
	lea 1f(%rip), %r11
	save %r11
	mov %rsp, %r11
	sub LIMIT(%r14), %r11
	mov %r11, HANDLER(%r14)
	mov 8(%rsp), %rax
	add %rax, %rax
	inc %r15
	managed_call descend
	ud2
	.cfi_adjust_cfa_offset -8
1:	borrowing_call after_raise
	restore %rdx
	ret
end_managed attempt

/* Its frame is only its return address, and it calls itself by way of a pointer. */
managed descend, 8
	test %rax, %rax
	jz 1f
	dec %rax
	lea step(%rip), %rdi
	managed_call *%rdi
	borrowing_call on_the_way_up
	ret
1:	test %r15, %r15
	jnz 2f
	ret
2:	managed_call caml_raise_exn
end_managed descend

managed step, 16
	save %rax
	managed_call descend
	restore %rdx
	nopl 0(%rax, %rax)
	ret
end_managed step

/* Two return addresses, where a restartable sequence's descriptor has its start and its handler. */
function like_a_sequence
	save %rax
	call on_the_way_up
1:	.nops 16
	call on_the_way_up
2:	restore %rax
	.nops 4
	ret
	.pushsection .data
	.balign 32
	.quad 0, 1b, 16, 2b
	.popsection
end like_a_sequence

/*
 * As LuaJIT does it: the handlers of an interpreter share one frame and one unwind entry, and jump
 * into each other. rbx points to the next instruction, r11 is the accumulator, and r10 counts.
 */
.macro fragment name
	.type \name, @function
\name:
.endm

.macro dispatch
	movzbl (%rbx), %eax
	inc %rbx
	lea handlers(%rip), %rcx
	jmp *(%rcx, %rax, 8)
.endm

	.cfi_startproc
	.cfi_def_cfa_offset 48
	.globl interpret
fragment interpret
	push %rbx
	sub $32, %rsp
	mov %rdi, %rbx
	xor %r11d, %r11d
	xor %r10d, %r10d
	dispatch

fragment op_twice
	add $1, %r11
	nopl 0(%rax, %rax)
fragment op_once
	add $1, %r11
	dispatch

fragment op_is_odd
	nopl 0(%rax, %rax)
	test $1, %r11b
	jmp .Lcount_unless_zero

fragment op_is_nonzero
	nopl 0(%rax, %rax)
	test %r11, %r11
.Lcount_unless_zero:
	jz 1f
	inc %r10 /* @counted */
1:	dispatch

fragment op_call
	mov %r11, (%rsp)
	mov %r10, 8(%rsp)
	call helper
.Lreload:
	mov (%rsp), %r11 /* @reloaded */
	mov 8(%rsp), %r10
	dispatch

fragment op_skip_call
	mov %r11, (%rsp)
	mov %r10, 8(%rsp)
	jmp .Lreload

fragment op_collect
	call collect
	dispatch

/* It keeps its return address in the frame, so that its own call is aligned. */
fragment collect
	pop %rax
	mov %rax, 16(%rsp)
	mov %r11, (%rsp)
	mov %r10, 8(%rsp)
	call helper
	mov (%rsp), %r11
	mov 8(%rsp), %r10
	push 16(%rsp)
	ret

fragment op_end
	imul $100, %r11, %rax
	add %r10, %rax
	add $32, %rsp
	pop %rbx
	ret
	.cfi_endproc
	.size op_end, . - op_end

	.section .data.rel.ro, "aw"
	.balign 8
handlers:
	.quad op_end, op_once, op_twice, op_is_odd, op_is_nonzero, op_call, op_skip_call, op_collect
