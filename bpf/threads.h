/* Finds the state of the running thread, and stops the thread for the loader. */
#pragma once

#include "maps.h"

#include <bpf/bpf_core_read.h>

#define SIGSTOP 19
#define MAX_NAMESPACE_DEPTH 33

/* The few fields of the kernel's types that are needed; libbpf relocates them. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct ns_common {
	unsigned int inum;
};
struct pid_namespace {
	struct ns_common ns;
};
struct upid {
	int nr;
	struct pid_namespace *ns;
};
struct pid {
	unsigned int level;
	struct upid numbers[1];
};
typedef struct {
	unsigned long sig[1];
} sigset_t;
struct task_struct {
	sigset_t blocked;
	struct pid *thread_pid;
	struct task_struct *group_leader;
};
#pragma clang attribute pop

#define INITIAL_PID_NAMESPACE 0xeffffffcU

/* As the loader sees it, also when the task is in a namespace further down. */
static __always_inline __u32 id_of_task(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 depth = BPF_CORE_READ(pid, level);
	char *numbers = (char *)__builtin_preserve_access_index(&pid->numbers[0]);
	for (__u32 level = 0; level < MAX_NAMESPACE_DEPTH && level <= depth; level++) {
		struct upid *number =
			(struct upid *)(numbers + (__u64)level * bpf_core_type_size(struct upid));
		if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
			return BPF_CORE_READ(number, nr);
	}
	return 0;
}

static __always_inline __u32 current_task_id(void)
{
	if (settings.pid_namespace == INITIAL_PID_NAMESPACE)
		return (__u32)bpf_get_current_pid_tgid();
	return id_of_task((struct task_struct *)bpf_get_current_task());
}

static __always_inline __u32 current_process_id(void)
{
	if (settings.pid_namespace == INITIAL_PID_NAMESPACE)
		return bpf_get_current_pid_tgid() >> 32;
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	return id_of_task(BPF_CORE_READ(task, group_leader));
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
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	int is_blocked = BPF_CORE_READ(task, blocked.sig[0]) >> (TRAP_SIGNAL - 1) & 1;
	__u32 id = current_task_id();
	struct task_record *record = is_blocked ? bpf_map_lookup_elem(&tasks, &id) : NULL;
	if (record)
		record->was_sent_sigstop = 1;
	if (bpf_send_signal_thread(is_blocked ? SIGSTOP : TRAP_SIGNAL))
		thread->trap_reason = TRAP_NONE;
}
