/* switch_stack(void **from, void *to): the least that a coroutine library does. */
#include "function.inc"

function switch_stack
	.irp register, %rbp, %rbx, %r12, %r13, %r14, %r15
	save \register
	.endr
	mov %rsp, (%rdi)
	mov %rsi, %rsp
	.irp register, %r15, %r14, %r13, %r12, %rbx, %rbp
	restore \register
	.endr
	ret
end switch_stack
