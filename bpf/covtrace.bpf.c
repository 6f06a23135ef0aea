/* The entry points. They may sleep, so that they can read memory that is not yet paged in. */
#include "host.h"
#include "lessor.h"
#include "samples.h"
#include "stack.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline void keep_room_for_contexts(struct thread_state *thread)
{
	if (totals.contexts >= wants_array_at && thread && thread->trap_reason == TRAP_NONE)
		trap_to_loader(thread, TRAP_CONTEXTS, 0);
}

static __always_inline void offer_lease(struct thread_state *thread)
{
	__u32 task = current_task_id();
	const struct task_record *record = bpf_map_lookup_elem(&tasks, &task);
	if (record && thread->is_supervised)
		renew_lease(thread, record->thread);
}

SEC("uprobe.s")
int on_probe(struct pt_regs *regs)
{
	use_stack_of_thread();
	__u64 cookie = bpf_get_attach_cookie(regs);
	if (is_for_another_process(cookie))
		return 0;
	__u32 object = COOKIE_OBJECT(cookie), index = COOKIE_INDEX(cookie);
	void *table = bpf_map_lookup_elem(&probe_tables, &object);
	const struct probe *probe = table ? bpf_map_lookup_elem(table, &index) : NULL;
	if (!probe)
		return 0;
	struct thread_state *thread = current_thread();
	serve_probe(thread, regs, probe);
	keep_room_for_contexts(thread);
	return 0;
}

/* The cookie's index is a reason to stop the thread, a COOKIE_*, or TRAP_NONE for a request. */
SEC("uprobe.s")
int on_trap(struct pt_regs *regs)
{
	use_stack_of_thread();
	__u64 cookie = bpf_get_attach_cookie(regs);
	if (is_for_another_process(cookie))
		return 0;
	__u32 reason = COOKIE_INDEX(cookie);
	struct thread_state *thread = current_thread();
	if (reason == COOKIE_START_SAMPLING || reason == COOKIE_STOP_SAMPLING)
		settings.is_paused = reason == COOKIE_STOP_SAMPLING;
	else if (thread && reason)
		trap_to_loader(thread, reason, REGS_PC(regs));
	else if (thread)
		answer(thread, REGS_ARG0(regs), REGS_ARG1(regs), REGS_ARG2(regs), REGS_ARG3(regs),
		       REGS_ARG4(regs));
	else if (!reason)
		__sync_fetch_and_add(&totals.lost_hits, 1);
	if (thread && !reason && REGS_ARG0(regs) <= REQUEST_COUNTED_LINK)
		offer_lease(thread);
	keep_room_for_contexts(thread);
	return 0;
}

/* Run by the loader. It counts no call. */
SEC("syscall")
int find_link(struct link_query *query)
{
	__u32 index = query->thread;
	__u64 call = query->call;
	struct shape shape = { query->shape.function_id, 0, 0, query->shape.is_transparent };
	struct thread_state *thread = bpf_map_lookup_elem(&threads, &index);
	const struct link_record *link = thread ? follow_link(thread, call, &shape) : NULL;
	query->context = link ? link->context : 0;
	return 0;
}

/* An inherited event has no cookie, so each has a program of its own. */
#define SAMPLER(event)                                                                             \
	SEC("perf_event")                                                                          \
	int on_sample_##event(struct bpf_perf_event_data *overflow)                                \
	{                                                                                          \
		return take_sample(overflow, event);                                               \
	}

SAMPLER(0)
SAMPLER(1)
SAMPLER(2)
SAMPLER(3)
SAMPLER(4)
SAMPLER(5)
SAMPLER(6)
SAMPLER(7)
