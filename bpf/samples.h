/* Passes each overflow of a perf event to the loader, with what it needs to find the context. */
#pragma once

#include "shared/runtime.h"
#include "threads.h"
#include "x86_64.h"

/* After the maps, which it uses. */
#include "sample_ring.h"

#include <linux/bpf_perf_event.h>

static __always_inline __u64 area_context(const struct thread_state *thread)
{
	__u64 context = 0;
	if (thread->area)
		bpf_probe_read_user(&context, 8, (void *)(thread->area + AREA_CONTEXT));
	return context;
}

/* It spares a fault for what is not even in the arena. */
static __always_inline __u32 context_at(__u64 address)
{
	__u64 call = 0;
	if (address - ARENA_ADDRESS < settings.arena_units * ARENA_UNIT)
		bpf_probe_read_user(&call, 8, (void *)(address + CONTEXT_CALL));
	return CALL_CONTEXT(call);
}

/* 0 unless the PMU has named the very instruction, and that is in the process. */
static __always_inline __u64 exact_ip(const struct bpf_perf_event_data *overflow)
{
	__u64 ip = REGS_PC(&overflow->regs);
	return REGS_HAVE_EXACT_PC(&overflow->regs) && (__s64)ip > 0 ? ip : 0;
}

static __always_inline int take_sample(struct bpf_perf_event_data *overflow, __u32 event)
{
	__sync_fetch_and_add(&totals.sampled[event], overflow->sample_period);
	const struct thread_state *thread = current_thread();
	struct pt_regs regs;
	if (!thread || settings.is_paused ||
	    bpf_probe_read_kernel(&regs, sizeof(regs),
				  (void *)bpf_task_pt_regs(bpf_get_current_task_btf())))
		return 0;
	int is_stepping = REGS_ARE_STEPPING(&regs);
	struct sample sample = {
		.ip = is_stepping ? thread->flow.last_ip : REGS_PC(&regs),
		.exact_ip = is_stepping ? 0 : exact_ip(overflow),
		.period = overflow->sample_period,
		.open_call = open_call_at(&thread->flow, REGS_SP(&regs)),
		.task = current_task_id(),
		.promoted_context = context_at(area_context(thread)),
		.leaf_context = context_at(REGS_LEAF_CONTEXT(&regs)),
		.probed_context = thread->flow.last_context,
		.event = event,
		.is_in_trap = (__s64)REGS_PC(&overflow->regs) < 0 && !REGS_ARE_IN_SYSCALL(&regs),
		.is_near_probe =
			is_stepping || REGS_PC(&regs) - thread->flow.last_ip <= LONGEST_INSN,
	};
	ring_put(&sample);
	return 0;
}
