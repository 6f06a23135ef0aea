/*
 * Linux 6.13 to 7.2 give a tracing program one stack for each CPU, in place of the thread's. But a
 * program on a uprobe can sleep or be preempted, and the next thread to hit a probe then writes
 * over its variables. Those kernels make an exception of any program with a tail call in its text.
 */
#pragma once

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

/* The verifier knows that the call is never made, and removes it. */
static __always_inline void use_stack_of_thread(void)
{
	__u64 never = 0;
	barrier_var(never);
	if (never)
		bpf_tail_call(NULL, NULL, 0);
}
