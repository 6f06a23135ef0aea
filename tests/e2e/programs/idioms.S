/* The parts of idioms.c that C cannot say. */
#include "function.inc"

/* Both call their argument, as memcpy and mempcpy share their code. */
function by_the_side
	mov %rdi, %rax
	nopl 0(%rax, %rax)
	jmp 1f
end by_the_side

function by_the_front
	mov %rdi, %rax /* @front_only */
	nopl 0(%rax, %rax)
1:	sub $8, %rsp /* @both_ways */
	.cfi_adjust_cfa_offset 8
	call *%rax
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end by_the_front

/* Adds 1, with a lock only if asked, as the C library's malloc does. */
function maybe_locked
	test %esi, %esi
	jz 1f
	lock
1:	incq (%rdi)
	ret /* @after_lock */
end maybe_locked

/* What the machine outliner makes: they take, return and pass on flags and any register. */
function OUTLINED_FUNCTION_0
	setb %cl
	movzbl %cl, %r11d
	ret
end OUTLINED_FUNCTION_0

function OUTLINED_FUNCTION_1
	cmp $2, %rdi
	ret
end OUTLINED_FUNCTION_1

function OUTLINED_FUNCTION_2
	lea 10(%r11), %r8
	ret
end OUTLINED_FUNCTION_2

/* 10, plus 1 if the argument is below 1, plus 100 if it is 2. */
function outlined
	cmp $1, %rdi
	call OUTLINED_FUNCTION_0
	mov $0, %eax
	jmp 1f
1:	call OUTLINED_FUNCTION_1
	call OUTLINED_FUNCTION_2
	sete %al
	imul $100, %eax
	add %r8, %rax
	ret
end outlined

/* clang's preserve_none: an interpreter's handlers pass r12 and r11 on through pointers. */
function count_down
	inc %r12
	dec %r11
	jz 1f
	lea pass_on(%rip), %rax
	jmp *%rax
1:	mov %r12, %rax
	ret
end count_down

function pass_on
	mov handler(%rip), %rax
	jmp *%rax
end pass_on

/* Its preserve_most: r10 lasts through a call of this. */
function keep_most
	save %r10
	save %r9
	save %r8
	call leaf
	restore %r8
	restore %r9
	restore %r10
	ret
end keep_most

/* Returns 5 + 7. */
function conventions
	save %r12
	mov $7, %r10d
	lea keep_most(%rip), %rax
	jmp 1f
1:	call *%rax
	mov %r10, %r12
	mov $5, %r11d
	jmp 2f
2:	call *handler(%rip)
	restore %r12
	ret
end conventions

/* As OCaml's allocator: a quick way that keeps every register, and a slow one that restores them. */
.macro quick_way name, slow_way
function \name
	test %edi, %edi
	jz \slow_way
	ret
end \name
.endm

quick_way reserve_or_push, collect_pushed
quick_way reserve_or_store, collect_stored

function collect_pushed
	.irp reg, rcx, r8, r9
	save %\reg
	.endr
	call *collector(%rip)
	.irp reg, r9, r8, rcx
	restore %\reg
	.endr
	ret
end collect_pushed

function collect_stored
	.irp reg, rcx, r8, r9, r10, r11
	mov %\reg, stored_\reg(%rip)
	.lcomm stored_\reg, 8
	.endr
	save %rax
	call *collector(%rip)
	restore %rax
	.irp reg, rcx, r8, r9, r10, r11
	mov stored_\reg(%rip), %\reg
	.endr
	ret
end collect_stored

/* Returns 31, from registers that have lasted through calls. */
function allocating
	save %rbx
	mov %edi, %ebx
	mov $1, %ecx
	mov $2, %r8d
	mov $4, %r9d
	call reserve_or_push
	mov $8, %r10d
	mov $16, %r11d
	mov %ebx, %edi
	call reserve_or_store
	jmp 1f
1:	lea (%rcx, %r8), %rax
	.irp reg, r9, r10, r11
	add %\reg, %rax
	.endr
	restore %rbx
	ret
end allocating

/* As OpenSSL's and GMP's loops, which keep the carry from one round to the next. */
function add_carries
	xor %eax, %eax
	mov $-40, %rcx
	stc
1:	jrcxz 2f
	adc $-1, %rax /* @carried */
	lea 1(%rax), %rax
	lea 1(%rcx), %rcx
	jmp 1b
2:	ret
end add_carries

/* As OpenSSL's inner routines, which save nothing, and leave results in whatever they have used. */
function inner_routine
	.irp reg, rcx, r8, r9, r10, r11, r12
	mov $1, %\reg
	.endr
	test %edi, %edi
	jz 1f
	inc %r12
1:	nopl 0(%rax, %rax)
	ret
end inner_routine

function outer_routine
	save %r12
	call inner_routine
	mov %r12, %rax
	jmp 1f
1:	.irp reg, rcx, r8, r9, r10, r11
	add %\reg, %rax
	.endr
	restore %r12
	ret
end outer_routine

/* As GNAT's: a pointer with its lowest bit set leads to a static chain and the code. */
function through_descriptor
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	lea descriptor + 1(%rip), %rax
	test $1, %al
	jz 1f
	mov -1(%rax), %r10
	mov 7(%rax), %rax
1:	call *%rax
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end through_descriptor

function nested
	mov %r10, %rax
	nopl 0(%rax, %rax)
	ret
end nested

/* As OpenSSL's: the old sp lies in a realigned frame, by a rule that covtrace cannot read. */
function realigned
	mov %rsp, %rax
	.cfi_def_cfa_register %rax
	sub $64, %rsp
	and $-64, %rsp
	mov %rax, 8(%rsp)
	.cfi_escape 0x0f, 5, 0x77, 8, 0x06, 0x23, 8
	movq $0, -40(%rsp)
	mov $5, %ecx
1:	add %rcx, -40(%rsp) /* @in_realigned */
	dec %ecx
	jnz 1b
	mov -40(%rsp), %rax
	mov 8(%rsp), %rsi
	.cfi_def_cfa %rsi, 8
	lea (%rsi), %rsp
	.cfi_def_cfa_register %rsp
	ret
end realigned

	.data
handler: .quad count_down
	.balign 8
descriptor: .quad 7, nested
