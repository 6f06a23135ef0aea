/*
 * The routines that promoted code calls. They keep every register but the flags, and take their
 * arguments on the stack. Each first records where its return address is, so that the loader can
 * tell which function a signal or a sample has interrupted.
 */
#include "shared/allocations.h"
#include "shared/runtime.h"
#include "runtime/breakpoints.inc"

/* The caller may have put registers aside just below its arguments. */
#define SPILL_ROOM 64
#define SYS_RT_SIGRETURN 15

	.section .text.first, "ax"
table:	.long enter - table, link - table, save - table, restore - table
	.long tail_call - table, stray_jump - table, start_sampling - table, stop_sampling - table
	.long sigreturn - table, leave_leaf - table, allocator - table, grow_stack - table
	.long library_trap - table
	.long request_trap - table, library_trap - table, stray_trap - table, system_call - table
	.long runtime_ledger - table, library_breakpoint - table, stray_breakpoint - table
	.long guarded_read - table, has_signalled - table, is_silent - table
	.long before_madvise - table, spared_code - table, before_ptrace - table
	.long linker_report - table, linker_note - table
	.long before_sigaction - table, sigaction_end - table, before_open - table

.macro routine name
	.p2align 4
\name:	mov %rsp, %gs:AREA_ANCHOR
	lea -SPILL_ROOM(%rsp), %rsp
.endm

.macro finish
	lea SPILL_ROOM(%rsp), %rsp
	ret $24
.endm

/* Calls a C function with the address of its struct routine_call. */
.macro in_c function
	push %rax
	lea \function(%rip), %rax
	call call_c
	pop %rax
.endm

.macro save_three
	push %rax
	push %rcx
	push %rdx
.endm

.macro restore_three
	pop %rdx
	pop %rcx
	pop %rax
.endm

/* After save_three. FRAME is the program's stack pointer. */
#define RETURN_ADDRESS (24 + SPILL_ROOM)
#define FIRST (RETURN_ADDRESS + 8)
#define SECOND (RETURN_ADDRESS + 16)
#define THIRD (RETURN_ADDRESS + 24)
#define FRAME (RETURN_ADDRESS + 32)

#include "runtime/tail_calls.inc"

/*
 * The common cases of runtime_enter: a call, even under or after a tail call, that has been
 * seen before, in the thread that the area is meant for. The link becomes a recent one, which a
 * copy follows by itself.
 */
routine enter
	save_three
	mov %gs:AREA_THREAD, %rcx
	mov THREAD_OPEN_CALL(%rcx), %rax
	lea FRAME(%rsp), %rdx
	sub %gs:AREA_STACK_TOP, %rdx
	cmp %gs:AREA_ENTRY_FLOOR, %rdx
	jb 7f
8:	test $CALL_IS_TAIL, %al
	jnz 4f
1:	cqto /* A call with CALL_OF_OVERFLOW becomes UNKNOWN_CALL. */
	not %rdx
	and %rdx, %rax
	mov SECOND(%rsp), %rdx
	mov %rdx, %rcx
	shl $12, %rcx
	add %rax, %rcx
	imul $LINK_HASH_FACTOR, %rcx, %rcx
	shr $LINK_HASH_SHIFT, %rcx
	mov %ecx, THIRD(%rsp)
	and %gs:AREA_BUCKET_MASK, %ecx
	not %rcx
	shl $3, %rcx
	add %gs:AREA_TABLES, %rcx
	mov (%rcx), %rcx
2:	test %rcx, %rcx
	jz 6f
	cmp %rax, LINK_CALL(%rcx)
	jne 3f
	cmp %rdx, LINK_FUNCTION(%rcx)
	jne 3f
	imul $LINK_HASH_FACTOR, %edx, %edx
	crc32 %rax, %rdx
	and %gs:AREA_RECENT_MASK, %edx
	add %gs:AREA_TABLES, %rdx
	mov %rcx, RECENT_LINKS_OFFSET(%rdx)
	incq LINK_COUNT(%rcx)
	mov LINK_CONTEXT(%rcx), %rcx
	mov %rcx, %gs:AREA_CONTEXT
	restore_three
	finish
3:	shll THIRD(%rsp)
	mov LINK_BELOW(%rcx), %rdx
	cmovc LINK_BELOW + 8(%rcx), %rdx
	mov %rdx, %rcx
	mov SECOND(%rsp), %rdx
	jmp 2b

4:	push %rsi
	resolve_tail_call 5f, 9f
5:	pop %rsi
	jmp 1b
9:	pop %rsi
	jmp 6f

7:	rdfsbase %rdx
	test %rdx, %rdx
	jz 6f
	cmp %gs:AREA_OWNER, %rdx
	je 8b

6:	mov %rax, THIRD(%rsp)
	restore_three
	in_c runtime_enter
	finish

/* Records an open tail call. The third argument is the target's distance from the return address. */
routine tail_call
	save_three
	mov %gs:AREA_THREAD, %rcx
	mov THIRD(%rsp), %rax
	add RETURN_ADDRESS(%rsp), %rax
	mov %rax, THREAD_TAIL_TARGET(%rcx)
	lea FRAME(%rsp), %rax
	mov %rax, THREAD_TAIL_SP(%rcx)
	mov (%rax), %rax
	mov %rax, THREAD_TAIL_RETURN(%rcx)
	mov THREAD_OPEN_CALL(%rcx), %rax
	mov %rax, THREAD_TAIL_OUTER(%rcx)
	mov %gs:AREA_CONTEXT, %rax
	mov CONTEXT_CALL(%rax), %rax
	add FIRST(%rsp), %rax
	mov %rax, THREAD_TAIL_CALL(%rcx)
	mov %rax, THREAD_OPEN_CALL(%rcx)
	restore_three
	finish

routine link
	in_c runtime_link
	finish

/* The common case of runtime_save: a frame below the window, at a depth that its context has seen. */
routine save
	save_three
	mov %gs:AREA_THREAD, %rcx
	cmpb $0, THREAD_IS_SUMMONED(%rcx)
	jne 3f
	mov SECOND(%rsp), %rax
	cmp %gs:AREA_WINDOW_FLOOR, %rax
	jae 3f
	mov THIRD(%rsp), %rcx
	cmp $LAST_FRAME_NEED, %rcx
	cmovbe %gs:AREA_CONTEXT, %rcx
	mov CONTEXT_DEEPEST(%rcx), %edx
	add %rax, %rdx
	jnc 3f
	mov THIRD(%rsp), %rdx
	dec %rdx
	cmp $LAST_FRAME_NEED, %rdx
	jae 2f /* It needs no slot. */

	sub %gs:AREA_SIDE_START, %rax
	cmp %gs:AREA_SIDE_OWN_SIZE, %rax
	jae 3f
	add %gs:AREA_SIDE_BIAS, %rax
	mov %rcx, %gs:SLOT_CONTEXT(%rax, %rax)
	mov RETURN_ADDRESS(%rsp), %rcx
	add FIRST(%rsp), %rcx
	mov DESCRIPTOR_FUNCTION(%rcx), %ecx
	mov %rcx, %gs:SLOT_FUNCTION(%rax, %rax)
	test %rdx, %rdx
	jz 2f
	mov %gs:AREA_THREAD, %rcx
	mov THREAD_OPEN_CALL(%rcx), %rcx
	mov %rcx, %gs:SLOT_OUTER_CALL(%rax, %rax)
	movq $NO_FRAME, %gs:SLOT_OUTER_MARK(%rax, %rax)
2:	restore_three
	finish
3:	restore_three
	in_c runtime_save
	finish

routine leave_leaf
	in_c runtime_leave_leaf
	finish

routine grow_stack
	in_c runtime_grow_stack
	finish

/* The common case of runtime_restore: a frame of this tree, in a side window that others share. */
routine restore
	save_three
	mov SECOND(%rsp), %rax
	sub %gs:AREA_SIDE_START, %rax
	cmp %gs:AREA_SIDE_SIZE, %rax
	jae 2f
	add %gs:AREA_SIDE_BIAS, %rax
	mov RETURN_ADDRESS(%rsp), %rdx
	add FIRST(%rsp), %rdx
	mov DESCRIPTOR_FUNCTION(%rdx), %edx
	cmp %rdx, %gs:SLOT_FUNCTION(%rax, %rax)
	jne 2f
	mov %gs:SLOT_CONTEXT(%rax, %rax), %rdx
	mov CONTEXT_ROOT(%rdx), %ecx
	cmp %gs:AREA_SIDE_ROOT, %rcx
	jne 2f
	mov %rdx, %gs:AREA_CONTEXT
	cmpq $0, THIRD(%rsp)
	je 1f
	mov %gs:AREA_THREAD, %rcx
	cmpl $NO_FRAME, %gs:SLOT_OUTER_MARK(%rax, %rax)
	jne 2f
	mov %gs:SLOT_OUTER_CALL(%rax, %rax), %rdx
	mov %rdx, THREAD_OPEN_CALL(%rcx)
1:	restore_three
	finish
2:	restore_three
	in_c runtime_restore
	finish

/*
 * The common cases of runtime_allocator: a direct delegation, the allocator that takes it, and an
 * allocation that runtime_count_quickly can place.
 */
routine allocator
	save_three
	mov %gs:AREA_THREAD, %rcx
	lea FRAME(%rsp), %rax
	testb $STEP_IS_NO_ENTRY, FIRST(%rsp)
	jnz 2f
	testb $STEP_IS_TRACED, FIRST(%rsp)
	jz 4f
	mov %gs:AREA_CONTEXT, %rdx
	mov CONTEXT_CALL(%rdx), %rdx
	mov %rdx, THREAD_DELEGATION_TRACED(%rcx)
4:	cmp %rax, THREAD_DELEGATION_FRAME(%rcx)
	je 1f
	push %rdi
	lea 8 + RETURN_ADDRESS(%rsp), %rdi
	call runtime_count_quickly
	pop %rdi
	test %eax, %eax
	jz 3f
	restore_three
	finish

1:	mov (%rax), %rdx
	xor THREAD_DELEGATION_RETURN(%rcx), %rdx
	or THREAD_DELEGATION_TARGET(%rcx), %rdx
	jnz 3f
	mov %rdx, THREAD_DELEGATION_FRAME(%rcx)
	restore_three
	finish

2:	cmpb $PLAIN_DELEGATION, FIRST(%rsp)
	jne 3f
	mov %rax, THREAD_DELEGATION_FRAME(%rcx)
	mov (%rax), %rax
	mov %rax, THREAD_DELEGATION_RETURN(%rcx)
	mov SECOND(%rsp), %rax
	mov %rax, THREAD_DELEGATION_TARGET(%rcx)
	restore_three
	finish

3:	restore_three
	in_c runtime_allocator
	finish

/*
 * C leaves the other registers alone. A program that makes its stacks to measure has no room for
 * C on them. So each of its threads has a spare stack, which is out of the area while it is in use.
 */
call_c:
	push %rbx
	cmpq $0, %gs:AREA_SPARE_STACK
	je 1f
	mov %rsp, %rbx
	sub %gs:AREA_STACK_TOP, %rbx
	cmp %gs:AREA_WINDOW_FLOOR, %rbx
	jae 1f
	xor %ebx, %ebx
	xchg %rbx, %gs:AREA_SPARE_STACK
	test %rbx, %rbx
	jnz 2f
1:	mov %rsp, %rbx
2:	xchg %rbx, %rsp
	push %gs:AREA_SELF
	.irp reg, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\reg
	.endr
	lea 24 + SPILL_ROOM(%rbx), %rdi
	call *%rax
	.irp reg, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\reg
	.endr
	xchg %rbx, %rsp
	cmp %rbx, %rsp
	je 3f
	mov %rbx, AREA_SPARE_STACK(%rax)
3:	pop %rbx
	ret

routine sigreturn
	lea 8 + SPILL_ROOM(%rsp), %rdi
	call runtime_sigreturn
	lea SPILL_ROOM(%rsp), %rsp
	mov %gs:AREA_THREAD, %rcx
	or %al, THREAD_HAS_RETURNED(%rcx)
	mov $SYS_RT_SIGRETURN, %eax
	ret

/*
 * A uprobe sits on each of these nops, and what follows it is for the ptrace backend. Without the
 * loader they do nothing, and a stray jump, whose target is on the stack below the skipped red
 * zone, goes on in the original code.
 */
stray_jump:
	mov %rsp, %gs:AREA_ANCHOR
stray_trap:
	nop
	stop_for_loader stray_breakpoint
	lea 8(%rsp), %rsp
	ret $RED_ZONE

	.globl request_trap
request_trap:
	nop
	cmpq $0, runtime_ledger(%rip)
	jne runtime_answer
	ret

	helpers_of_answers

/* From here on, the return address is at the top of the stack. */
	.globl library_trap
library_trap:
	nop
	stop_for_loader library_breakpoint, signal_self
	ret

start_sampling:
	nop
	set_paused 0
	ret

stop_sampling:
	nop
	set_paused 1
	ret

/* The C library's ptrace calls this in place of loading the call's number. */
before_ptrace:
	mov $__NR_ptrace, %eax
	jmp library_trap

#include "runtime/linker.inc"

/*
 * The same for open, whose path is in %rsi. If that cannot be read, the loader makes this return,
 * and takes before_madvise for its end.
 */
before_open:
	mov $__NR_openat, %eax
	cmp $4096, %rsi
	jl 1f
	.set place, 0
	.irp letter, '/', 'p', 'r', 'o', 'c', '/'
	cmpb $\letter, place(%rsi)
	jne 1f
	.set place, place + 1
	.endr
	jmp library_trap
1:	ret

#include "runtime/madvise.inc"

/* The C library's sigaction jumps here in place of loading the call's number. */
before_sigaction:
	mov %gs:AREA_THREAD, %rcx
	movb $1, THREAD_SETS_ACTIONS(%rcx)
	mov $__NR_rt_sigaction, %eax
	jmp *sigaction_end(%rip)

	.p2align 3
sigaction_end:
	.quad 0

/* For the loader to run system calls with. */
system_call:
	syscall
	ud2

	.section .note.GNU-stack, "", @progbits
