/*
 * Blocks that begin with, or hold nothing but, instructions that a uprobe mishandles.
 * Each function runs its marked instruction if its argument is odd.
 */
#include "function.inc"

.macro when_odd name
function \name
	test $1, %dil
	jz 1f
.endm

.macro otherwise name
1:	ret
end \name
.endm

when_odd with_lock
	lock addq $1, total(%rip) /* @lock */
otherwise with_lock

when_odd with_cs
	cs addq $1, total(%rip) /* @cs */
otherwise with_cs

when_odd with_long_nop
	cs nopw 0x100(%rax, %rax) /* @long_nop */
otherwise with_long_nop

when_odd with_int3
	int3 /* @int3 */
otherwise with_int3

function with_notrack
	lea nothing(%rip), %rax
	test $1, %dil
	jz 1f
	notrack jmp *%rax /* @notrack */
otherwise with_notrack

function nothing
	ret
end nothing

function with_avx
	vmovq total(%rip), %xmm0
	vmovq %rdi, %xmm1
	test $1, %dil
	jz 1f
	vpor %xmm1, %xmm0, %xmm0 /* @avx */
1:	vmovq %xmm0, total(%rip)
	ret
end with_avx

function with_rep
	mov %edi, %eax
	lea buffer(%rip), %rdi
	mov $100, %ecx
	test $1, %al
	jz 1f
	rep stosb /* @rep */
1:	add %rcx, total(%rip)
	ret
end with_rep

/* A loop in which no instruction can take a probe: %rdi rounds. */
function with_nothing_safe
	mov %rdi, %rcx
1:	lock addq $1, total(%rip) /* @unsafe_loop */
	loop 1b
	ret
end with_nothing_safe

function locked_entry
	lock addq $1, total(%rip) /* @locked_entry */
	ret
end locked_entry

	.lcomm buffer, 100
