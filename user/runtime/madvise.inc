/*
 * The C library's madvise calls this in place of loading the call's number; see inject/c_library.h.
 * It discards the stretches before each spared range, and leaves the last stretch to its caller.
 */
#define MADV_DONTNEED 4
#define PAGE_OFFSET_MASK 4095

before_madvise:
	cmp $MADV_DONTNEED, %edx
	jne 4f
	test $PAGE_OFFSET_MASK, %edi
	jnz 4f
	mov %rdi, %r9 /* The end. */
	add %rsi, %r9
	jc 4f
	lea spared_code - 16(%rip), %r8
1:	add $16, %r8
	cmp %r9, (%r8)
	jae 3f
	cmp %rdi, 8(%r8)
	jbe 1b
	mov (%r8), %rsi
	sub %rdi, %rsi
	jbe 2f
	mov $__NR_madvise, %eax
	syscall
2:	mov 8(%r8), %rdi
	cmp %r9, %rdi
	jb 1b
	mov %rdi, %r9
3:	mov %r9, %rsi
	sub %rdi, %rsi
4:	mov $__NR_madvise, %eax
	ret

	.p2align 3
spared_code:
	.fill 16 * (MOST_SPARED_RANGES + 1), 1, 0xff
