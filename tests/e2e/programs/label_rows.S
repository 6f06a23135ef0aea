/* interpret(code): the dispatch of PHP. Each label calls a handler, which steps %r15. */
#include "function.inc"

function interpret
	save %r15
	mov %rdi, %r15
	jmp *(%r15)
	.pushsection .data.rel.ro
	.globl labels
labels:
	.popsection
	.rept 400
1:	call handle
	jmp *(%r15)
	.pushsection .data.rel.ro
	.quad 1b
	.popsection
	.endr
1:	restore %r15
	ret
end interpret

	.pushsection .data.rel.ro
	.quad 1b
	.popsection

function handle
	add $8, %r15
	sub $8, %rsp
	.cfi_adjust_cfa_offset 8
	call note
	add $8, %rsp
	.cfi_adjust_cfa_offset -8
	ret
end handle
