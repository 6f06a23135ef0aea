/* Finds the state of the running thread, and stops the thread for the loader. */
#pragma once

#include "maps.h"

#define SIGSTOP 19
#define MAX_NAMESPACE_DEPTH 33

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* By inode number. The verifier knows it, and leaves out what it rules out. */
const volatile __u32 loader_namespace;
struct kernel_fields fields;

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_kernel(&word, sizeof(word), (const void *)address);
	return word;
}

static __always_inline __u32 kernel_int(__u64 address)
{
	__u32 number;
	bpf_probe_read_kernel(&number, sizeof(number), (const void *)address);
	return number;
}

/* As the loader sees it, also when the task is in a namespace further down. */
static __always_inline __u32 id_of_task(__u64 task)
{
	__u64 pid = kernel_word(task + fields.task_thread_pid);
	__u32 depth = kernel_int(pid + fields.pid_level);
	for (__u32 level = 0; level < MAX_NAMESPACE_DEPTH && level <= depth; level++) {
		__u64 number = pid + fields.pid_numbers + (__u64)level * fields.upid_size;
		__u64 common = kernel_word(number + fields.upid_ns) + fields.namespace_common;
		if (kernel_int(common + fields.common_inum) == loader_namespace)
			return kernel_int(number + fields.upid_nr);
	}
	return 0;
}

static __always_inline __u32 current_task_id(void)
{
	if (loader_namespace == INITIAL_PID_NAMESPACE)
		return (__u32)bpf_get_current_pid_tgid();
	return id_of_task(bpf_get_current_task());
}

static __always_inline __u32 current_process_id(void)
{
	if (loader_namespace == INITIAL_PID_NAMESPACE)
		return bpf_get_current_pid_tgid() >> 32;
	return id_of_task(kernel_word(bpf_get_current_task() + fields.task_group_leader));
}

/*
 * Before Linux 6.12 an attachment's filter passes every process that shares the memory, so the
 * child of a vfork is seen through its parent's attachment as well as its own.
 */
static __always_inline int is_for_another_process(__u64 cookie)
{
	return COOKIE_PROCESS(cookie) && COOKIE_PROCESS(cookie) != current_process_id();
}

/* Where the loader cannot watch threads begin, each takes a state of its own. */
static __always_inline struct thread_state *claim_thread(__u32 task)
{
	__u32 index = __sync_fetch_and_add(&totals.threads, 1);
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &index);
	struct task_record record = { .thread = index };
	if (!thread || bpf_map_update_elem(&tasks, &task, &record, BPF_ANY))
		return NULL;
	thread->root = settings.shared_root;
	thread->flow.open_call = CALL_WORD(settings.shared_root, 0);
	return thread;
}

static __always_inline struct thread_state *current_thread(void)
{
	__u32 task = current_task_id();
	const struct task_record *record = bpf_map_lookup_elem(&tasks, &task);
	if (record)
		return bpf_map_lookup_elem(&threads, &record->thread);
	return settings.shared_root ? claim_thread(task) : NULL;
}

/* The loader takes the signal away before it has any effect, so no parent sees it. */
static __always_inline void trap_to_loader(struct thread_state *thread, enum trap_reason reason,
					   __u64 address)
{
	if (!thread->is_supervised)
		return;
	thread->trap_reason = reason;
	thread->trap_address = address;
	__u64 blocked = kernel_word(bpf_get_current_task() + fields.task_blocked);
	int is_blocked = blocked >> (TRAP_SIGNAL - 1) & 1;
	__u32 id = current_task_id();
	struct task_record *record = is_blocked ? bpf_map_lookup_elem(&tasks, &id) : NULL;
	if (record)
		record->was_sent_sigstop = 1;
	if (bpf_send_signal_thread(is_blocked ? SIGSTOP : TRAP_SIGNAL))
		thread->trap_reason = TRAP_NONE;
}
