/* The entry points. They may sleep, so that they can read memory that is not yet paged in. */
#include "requests.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("uprobe.s")
int on_probe(struct pt_regs *regs)
{
	__u64 cookie = bpf_get_attach_cookie(regs);
	__u32 object = cookie >> 32, index = cookie;
	void *table = bpf_map_lookup_elem(&probe_tables, &object);
	const struct probe *probe = table ? bpf_map_lookup_elem(table, &index) : NULL;
	if (!probe)
		return 0;
	struct thread_state *thread = current_thread();
	if (!thread) {
		lose_proc(probe->proc);
		return 0;
	}
	thread->flow.last_ip = regs->rip;
	if (settings.once)
		mark_hit(thread, regs, probe);
	else
		count_hit(thread, regs, probe);
	return 0;
}

/* The cookie is a reason to stop the thread, or STOP_NONE for a request. */
SEC("uprobe.s")
int on_trap(struct pt_regs *regs)
{
	__u64 reason = bpf_get_attach_cookie(regs);
	struct thread_state *thread = current_thread();
	if (thread && reason)
		stop_thread(thread, reason, regs->rip);
	else if (thread)
		answer(thread, regs);
	else if (!reason)
		__sync_fetch_and_add(&totals.lost_hits, 1);
	return 0;
}

/* Run by the loader. It counts no call. */
SEC("syscall")
int find_link(struct link_query *query)
{
	__u32 index = query->thread;
	__u64 call = query->call;
	struct shape shape = { query->shape.proc, 0, 0, query->shape.is_transparent };
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &index);
	const struct link_record *link = thread ? follow_link(thread, call, &shape) : NULL;
	query->context = link ? link->context : 0;
	return 0;
}
