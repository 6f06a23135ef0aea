/*
 * What entry.S does in place of a uprobe under the ptrace backend, which alone fills in
 * runtime_ledger. These change neither a register nor the flags, and keep the stack pointer where
 * it is, so that the loader finds the return address.
 */
#include "shared/ledger.h"

#include <asm/unistd.h>

#define SIGTRAP 5

.macro stop_for_loader breakpoint, preparation
	mov %rcx, -8(%rsp)
	mov runtime_ledger(%rip), %rcx
	jrcxz 1f
	movzbl LEDGER_LOADER_DIED(%rcx), %ecx
	jrcxz 2f
1:	mov -8(%rsp), %rcx
	jmp 3f
2:	\preparation
	mov -8(%rsp), %rcx
\breakpoint:
	int3
3:
.endm

/* If a seccomp filter refuses the questions, it leaves the defaults. */
.macro leave_sigtrap_state
	.set place, -16
	.irp reg, rax, rdi, rsi, rdx, r10, r11
	mov %\reg, place(%rsp)
	.set place, place - 8
	.endr
	mov $SIGTRAP, %edi
	mov $0, %esi
	lea -SIGTRAP_STATE_DEPTH(%rsp), %rdx
	mov %rsi, (%rdx)
	mov $8, %r10d
	mov $__NR_rt_sigaction, %eax
	syscall
	lea SIGTRAP_STATE_MASK(%rdx), %rdx
	mov %rsi, (%rdx)
	mov $__NR_rt_sigprocmask, %eax
	syscall
	.set place, -16
	.irp reg, rax, rdi, rsi, rdx, r10, r11
	mov place(%rsp), %\reg
	.set place, place - 8
	.endr
.endm

.macro set_paused value
	mov %rcx, -8(%rsp)
	mov runtime_ledger(%rip), %rcx
	jrcxz 1f
	movl $\value, LEDGER_IS_PAUSED(%rcx)
1:	mov -8(%rsp), %rcx
.endm

/* See answers.c. If the read faults, the loader goes on after it with 0. */
.macro helpers_of_answers
	.globl guarded_read, bare_syscall, runtime_ledger
guarded_read:
	mov (%rdi), %rax
	ret

bare_syscall:
	mov %rcx, %r10
	mov %r8, %rax
	syscall
	ret

	.p2align 3
runtime_ledger:
	.quad 0
.endm
