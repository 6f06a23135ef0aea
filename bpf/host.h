/* What the shared rules need of their host, done with BPF's maps and helpers. */
#pragma once

#include "maps.h"
#include "x86_64.h"

#include <asm/errno.h>

#define TOTALS totals
#define SETTINGS settings
#define RULE __noinline
#define REPEAT(most, function, data) bpf_loop(most, function, data, 0)

#include "threads.h"

#include "shared/probes.h"
#include "shared/requests.h"

static __u64 peek(__u64 address)
{
	__u64 word = 0;
	bpf_copy_from_user(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 register_at(const struct pt_regs *regs, __u8 offset)
{
	__u64 value = 0;
	if (offset != NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), (const char *)regs + offset);
	return value;
}

static __always_inline struct context_record *place_of_record(__u32 id)
{
	__u32 number = id / ARRAY_CONTEXTS, index = id % ARRAY_CONTEXTS;
	if (!number)
		return bpf_map_lookup_elem(&contexts, &index);
	void *array = bpf_map_lookup_elem(&later_contexts, &number);
	return array ? bpf_map_lookup_elem(array, &index) : NULL;
}

RULE int import_record(struct context_record *place, __u32 id)
{
	if (!place)
		return 0;
	const struct lease *lease = &leases[(place->lessee - 1U) % MAX_THREADS];
	struct lease_slot slot;
	if (!bpf_copy_from_user(&slot, sizeof(slot),
				(void *)(ARENA_ADDRESS + lease_slot_offset(lease->slots, id))))
		lease_import(place, id, &slot);
	return 0;
}

static __always_inline struct context_record *record_at(__u32 id)
{
	struct context_record *place = place_of_record(id);
	if (place && place->kind == RECORD_UNUSED && place->lessee)
		import_record(place, id);
	return place;
}

static __always_inline int store_record(__u32 id, const struct context_record *record)
{
	struct context_record *place = place_of_record(id);
	if (!place)
		return 0;
	*place = *record;
	return 1;
}

static __always_inline struct link_record *link_at(const struct link_key *key)
{
	return bpf_map_lookup_elem(&links, key);
}

/* Threads that share a tree may both add the same link. */
static __always_inline int store_link(const struct link_key *key, const struct link_record *link)
{
	long error = bpf_map_update_elem(&links, key, link, BPF_NOEXIST);
	return !error || error == -EEXIST;
}

static __always_inline struct counter_line *line_at(const struct counter_key *key)
{
	return bpf_map_lookup_elem(&counters, key);
}

static __always_inline int store_line(const struct counter_key *key)
{
	const struct counter_line zeros = {};
	return !bpf_map_update_elem(&counters, key, &zeros, BPF_NOEXIST);
}

static const struct frame_page empty_page;

static __always_inline struct frame_record *frame_record(struct thread_state *thread, __u64 frame)
{
	struct frame_key key = { .space = thread->space, .page = FRAME_PAGE(frame) };
	struct frame_page *page = bpf_map_lookup_elem(&frames, &key);
	if (!page) {
		thread->has_frames = 1;
		bpf_map_update_elem(&frames, &key, &empty_page, BPF_NOEXIST);
		page = bpf_map_lookup_elem(&frames, &key);
	}
	if (!page)
		return NULL;
	barrier_var(
		page); /* Or the compiler adds the offset before the verifier has seen the check. */
	return &page->frames[FRAME_INDEX(frame)];
}

static __always_inline void lose_function(__u32 function_id)
{
	if (!bpf_map_lookup_elem(&lost_functions, &function_id) &&
	    bpf_map_update_elem(&lost_functions, &function_id, &function_id, BPF_ANY))
		__sync_fetch_and_add(&totals.lost_hits, 1);
}
