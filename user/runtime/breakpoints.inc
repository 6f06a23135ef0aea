/*
 * What entry.S does in place of a uprobe under the ptrace backend, which alone fills in
 * runtime_ledger. These change neither a register nor the flags, and keep the stack pointer where
 * it is, so that the loader finds the return address.
 */
#include "shared/ledger.h"

#include <asm/unistd.h>

#define SIG_SETMASK 2

/* `attempt` may stop in another way, and then leaves 0 in %rcx. */
.macro stop_for_loader breakpoint, attempt="mov $1, %ecx"
	mov %rcx, -8(%rsp)
	mov runtime_ledger(%rip), %rcx
	jrcxz 1f
	movzbl LEDGER_LOADER_DIED(%rcx), %ecx
	jrcxz 2f
1:	mov -8(%rsp), %rcx
	jmp 3f
2:	\attempt
	jrcxz 4f
	mov -8(%rsp), %rcx
\breakpoint:
	int3
4:	mov -8(%rsp), %rcx
3:
.endm

.macro set_mask new, old
	mov $SIG_SETMASK, %edi
	lea \new, %rsi
	lea \old, %rdx
	mov $8, %r10d
	mov $__NR_rt_sigprocmask, %eax
	syscall
.endm

/*
 * Unlike a breakpoint, this signal leaves SIGTRAP alone, and does nothing if the loader has died.
 * But it takes the system calls of raise(), so the loader forbids it where a filter may come.
 * cases/hooks.c reads a hook's arguments from where this puts them aside.
 */
.macro signal_self
	movzbl is_silent(%rip), %ecx
	jrcxz 5f
	jmp 6f
5:	.set place, -16
	.irp reg, rax, rdi, rsi, rdx, r10, r11
	mov %\reg, place(%rsp)
	.set place, place - 8
	.endr
	movq $~(1 << (RUNTIME_SIGNAL - 1)), -64(%rsp)
	set_mask -64(%rsp), -72(%rsp)
	mov $__NR_getpid, %eax
	syscall
	mov %eax, %edi
	mov $__NR_gettid, %eax
	syscall
	mov %eax, %esi
	mov $RUNTIME_SIGNAL, %edx
	mov $__NR_tgkill, %eax
	syscall
has_signalled:
	mov %rax, -80(%rsp)
	set_mask -72(%rsp), -64(%rsp)
	mov -80(%rsp), %rcx
	.set place, -16
	.irp reg, rax, rdi, rsi, rdx, r10, r11
	mov place(%rsp), %\reg
	.set place, place - 8
	.endr
6:
.endm

.macro set_paused value
	mov %rcx, -8(%rsp)
	mov runtime_ledger(%rip), %rcx
	jrcxz 1f
	movl $\value, LEDGER_IS_PAUSED(%rcx)
1:	mov -8(%rsp), %rcx
.endm

/* See area.h and answers.c. */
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
is_silent:
	.byte 0
.endm
