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
