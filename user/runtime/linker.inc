/*
 * The dynamic linker's hook leads here. It reports twice for a dlopen, and the second report mostly
 * tells nothing new; see struct linker_note. The note serves once, as what it points to may go.
 */
linker_report:
	mov %rcx, -8(%rsp)
	mov %rdx, -16(%rsp)
	mov linker_note(%rip), %rcx
	jrcxz 1f
	mov NOTE_NEXT_OBJECT(%rcx), %rdx
	movq $0, NOTE_NEXT_OBJECT(%rcx)
	test %rdx, %rdx
	jz 1f
	mov NOTE_STATE(%rcx), %rcx
	mov (%rcx), %ecx
	or (%rdx), %rcx
	jnz 1f
	mov -16(%rsp), %rdx
	mov -8(%rsp), %rcx
	ret
1:	mov -16(%rsp), %rdx
	mov -8(%rsp), %rcx
	jmp library_trap

	.p2align 3
linker_note:
	.quad 0
