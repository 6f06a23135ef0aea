/*
 * The common cases of resolve_caller (shared/caller.h), for the routine `enter`, after one more push.
 * The open call is in rax and the thread's state in rcx; it may change rdx and rsi. Either way out,
 * rax has the call as far as it has been worked out.
 */
.macro resolve_tail_call resolved, otherwise
	lea 8 + FRAME(%rsp), %rdx
	cmp %rax, THREAD_TAIL_CALL(%rcx)
	jne .Lheld
	cmp %rdx, THREAD_TAIL_SP(%rcx)
	jne .Lheld
	mov THREAD_TAIL_TARGET(%rcx), %rsi
	test %rsi, %rsi
	jle \otherwise /* It is unknown, or in a GOT, which may have been unloaded since. */
	bt $TARGET_WANTS_LINK_BIT, %rsi
	jc \otherwise
	load_descriptor %rdx
	sub %rdx, %rsi
	movslq DESCRIPTOR_ENTRY(%rdx), %rdx
	cmp %rdx, %rsi
	jne .Lelsewhere

	/* It has led to this very function. */
	mov THREAD_TAIL_OUTER(%rcx), %rdx
	mov %rdx, THREAD_OPEN_CALL(%rcx)
	sub $CALL_IS_TAIL, %rax
	jmp \resolved

	/* If it was made by a callback, it has returned, and this is the next callback. */
.Lelsewhere:
	load_descriptor %rdx
	mov THREAD_TAIL_RETURN(%rcx), %rsi
	sub %rdx, %rsi
	movslq DESCRIPTOR_OWN_START(%rdx), %rdx
	cmp %rdx, %rsi
	jl .Lreturned
	load_descriptor %rdx
	movslq DESCRIPTOR_OWN_END(%rdx), %rdx
	cmp %rdx, %rsi
	jl \otherwise
.Lreturned:
	mov THREAD_TAIL_OUTER(%rcx), %rax
	mov %rax, THREAD_OPEN_CALL(%rcx)
	test $CALL_IS_TAIL, %al
	jz \resolved

	/* Its callee calls back, as it has before. */
.Lheld:
	lea THREAD_HELD(%rcx), %rsi
	.rept HELD_TAIL_CALLS
	cmp %rax, (%rsi)
	je .Lfound
	add $TAIL_CALL_SIZE, %rsi
	.endr
	jmp \otherwise
.Lfound:
	cmp %rax, THREAD_TAIL_CALL(%rcx)
	jne .Lcheck
	.irp field, THREAD_TAIL_OUTER, THREAD_TAIL_SP, THREAD_TAIL_RETURN, THREAD_TAIL_TARGET
	mov \field(%rcx), %rdx
	cmp %rdx, \field - THREAD_TAIL_CALL(%rsi)
	jne \otherwise
	.endr
.Lcheck:
	lea 8 + FRAME(%rsp), %rdx
	cmp %rdx, THREAD_TAIL_SP - THREAD_TAIL_CALL(%rsi)
	jbe \otherwise
	mov THREAD_TAIL_SP - THREAD_TAIL_CALL(%rsi), %rdx
	sub %gs:AREA_STACK_TOP, %rdx
	cmp %gs:AREA_WINDOW_FLOOR, %rdx
	jb .Laside
	add %gs:AREA_STACK_TOP, %rdx
	mov (%rdx), %rdx
.Lcompare:
	cmp %rdx, THREAD_TAIL_RETURN - THREAD_TAIL_CALL(%rsi)
	jne \otherwise
	sub $CALL_IS_TAIL, %rax
	jmp \resolved

	/* On another stack, as peek_up_stack does. */
.Laside:
	lea 8 + FRAME + SEEN_SPAN(%rsp), %rdx
	cmp %gs:AREA_SEEN_END, %rdx
	jb \otherwise
	mov THREAD_TAIL_SP - THREAD_TAIL_CALL(%rsi), %rdx
	cmp %gs:AREA_SEEN_END, %rdx
	jae \otherwise
	cmpb $0, THREAD_IS_SUPERVISED(%rcx)
	je \otherwise
	subq $1, %gs:AREA_SEEN_READS
	jl \otherwise
	push %rax
	xchg %rdx, %rdi
	call guarded_read
	mov %rdx, %rdi
	mov %rax, %rdx
	pop %rax
	jmp .Lcompare
.endm

.macro load_descriptor to
	mov 8 + RETURN_ADDRESS(%rsp), \to
	add 8 + FIRST(%rsp), \to
.endm
