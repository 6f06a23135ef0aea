/*
 * Creates contexts and the links between them. A call to a function that is already on the chain
 * goes back to that ancestor, so recursion makes a cycle and a tree stays finite. At the memory
 * cap, new callees share one overflow context for each function, in room that is kept for them.
 *
 * The functions that are not static are verified once each, on their own.
 */
#pragma once

#include "maps.h"
#include "shared/runtime.h"

#include <asm/errno.h>

#define MAX_CHAIN (1 << 23) /* The most rounds that bpf_loop accepts. */

static __always_inline int is_full(void)
{
	return totals.memory_used >= settings.max_memory ||
	       totals.contexts >= settings.max_contexts || totals.links >= settings.max_links ||
	       totals.counter_lines >= settings.max_counter_lines;
}

/* Returns the offset, or 0 if the arena is used up. */
static __always_inline __u32 arena_take(__u64 units)
{
	__u64 offset = __sync_fetch_and_add(&totals.arena_used, units);
	if (offset + units > settings.arena_units)
		return 0;
	__sync_fetch_and_add(&totals.memory_used, units * ARENA_UNIT);
	return offset;
}

static __always_inline const struct context_record *context_numbered(__u32 id)
{
	const struct context_record *record = bpf_map_lookup_elem(&contexts, &id);
	if (!record || record->kind == RECORD_UNUSED || record->kind == RECORD_BACK_LINK)
		return NULL;
	return record;
}

/* Each of these two returns the record's number, or 0. */
static __always_inline __u32 add_record(const struct context_record *record)
{
	__u32 id = __sync_fetch_and_add(&totals.contexts, 1) + 1;
	struct context_record *place = bpf_map_lookup_elem(&contexts, &id);
	if (!place)
		return 0;
	*place = *record;
	if (!record->origin)
		place->origin = id;
	__sync_fetch_and_add(&totals.memory_used, sizeof(*record));
	return id;
}

__noinline __u32 create_context(struct context_record *record, const struct shape *shape)
{
	if (!record || !shape)
		return 0;
	record->function_id = shape->function_id;
	record->is_transparent = shape->is_transparent;
	record->offset = 0;
	if (shape->units_after) {
		record->offset = arena_take((__u64)shape->units_before + shape->units_after);
		if (!record->offset)
			return 0;
		record->offset += shape->units_before;
	}
	return add_record(record);
}

static __always_inline void create_link(const struct link_key *key, __u32 context)
{
	struct link_record link = { .context = context };
	if (!context)
		return;
	int error = bpf_map_update_elem(&links, key, &link, BPF_NOEXIST);
	/* The kernel can run out of memory before the cap is reached, as in a control group. */
	if (error && error != -EEXIST)
		totals.overflows = 1;
	if (error)
		return;
	__sync_fetch_and_add(&totals.links, 1);
	charge_entry(sizeof(*key) + sizeof(link));
}

static __always_inline struct link_record *overflow_link(__u32 root, const struct shape *shape)
{
	struct link_key key = { .call = UNKNOWN_CALL,
				.function_id = shape->function_id,
				.root = root };
	struct link_record *link = bpf_map_lookup_elem(&links, &key);
	if (link)
		return link;
	struct context_record record = { .root = root, .kind = RECORD_CONTEXT };
	create_link(&key, create_context(&record, shape));
	link = bpf_map_lookup_elem(&links, &key);
	if (!link)
		lose_function(shape->function_id);
	return link;
}

/* The context itself if it is in this tree, or else its stand-in; 0 if there is none. */
__noinline __u32 own_context(__u32 root, __u32 id, const struct shape *shape)
{
	const struct context_record *record = context_numbered(id);
	if (!shape || !record || record->function_id != shape->function_id)
		return 0;
	if (record->root == root)
		return id;
	__u32 origin_id = record->origin;
	const struct context_record *origin = context_numbered(origin_id);
	if (origin && origin->root == root)
		return origin_id;

	struct link_key key = { CALL_WORD(origin_id, SITE_STAND_IN), shape->function_id, root };
	if (!bpf_map_lookup_elem(&links, &key) && !is_full()) {
		struct context_record stand_in = *record;
		stand_in.root = root;
		stand_in.kind = RECORD_CONTEXT;
		stand_in.link_offset = 0;
		create_link(&key, create_context(&stand_in, shape));
	}
	const struct link_record *link = bpf_map_lookup_elem(&links, &key);
	return link ? link->context : 0;
}

struct ancestor_search {
	__u32 at;
	__u32 function_id;
	__u32 is_transparent;
	__u32 found;
};

/* A transparent function folds only into itself under the same real caller. */
static long visit_ancestor(__u32 index, struct ancestor_search *search)
{
	__u32 id = search->at;
	const struct context_record *record = context_numbered(id);
	if (!record || (search->is_transparent && !record->is_transparent))
		return 1;
	if (record->function_id == search->function_id) {
		search->found = id;
		return 1;
	}
	search->at = record->parent;
	return 0;
}

/*
 * The context that a call leads to: an ancestor, or a new child of the given kind. The record has
 * the parent, site and root. 0 if the callee has to go to its overflow context.
 */
__noinline __u32 extend_tree(struct context_record *child, const struct shape *shape)
{
	if (!child || !shape)
		return 0;
	const struct context_record *caller = context_numbered(child->parent);
	if (!caller || (!caller->parent && caller->function_id != NO_FUNCTION) || is_full())
		return 0;
	struct ancestor_search search = { child->parent, shape->function_id, shape->is_transparent,
					  0 };
	bpf_loop(MAX_CHAIN, visit_ancestor, &search, 0);
	if (!search.found)
		return create_context(child, shape);
	child->origin = own_context(child->root, search.found, shape);
	if (child->kind == RECORD_CONTEXT || !child->origin)
		return child->origin;
	child->kind = RECORD_BACK_LINK;
	return add_record(child) ? child->origin : 0;
}

static __always_inline struct context_record child_record(const struct thread_state *thread,
							  __u64 call, enum record_kind kind)
{
	return (struct context_record){ .parent = CALL_CONTEXT(call),
					.site = CALL_SITE(call),
					.root = thread->root,
					.kind = kind };
}

static __always_inline struct link_record *refuse_context(struct thread_state *thread,
							  const struct shape *shape)
{
	if (is_full()) {
		thread->is_full = 1;
		totals.overflows = 1;
	}
	return overflow_link(thread->root, shape);
}

/* For a callee on uprobes. NULL if its counts are lost. */
static __always_inline struct link_record *follow_link(struct thread_state *thread, __u64 call,
						       const struct shape *shape)
{
	struct link_key key = { .call = call,
				.function_id = shape->function_id,
				.root = thread->root };
	struct link_record *link = bpf_map_lookup_elem(&links, &key);
	if (link)
		return link;
	struct context_record child = child_record(thread, call, RECORD_CONTEXT);
	create_link(&key, extend_tree(&child, shape));
	link = bpf_map_lookup_elem(&links, &key);
	return link ? link : refuse_context(thread, shape);
}

/* The context for a frame that began in context `id`, which is 0 if that is not known. */
static __always_inline __u32 adopt_frame(struct thread_state *thread, __u32 id,
					 const struct shape *shape)
{
	__u32 own = own_context(thread->root, id, shape);
	if (own)
		return own;
	__sync_fetch_and_add(is_full() ? &totals.overflows : &totals.lost_frames, 1);
	const struct link_record *link = overflow_link(thread->root, shape);
	return link ? link->context : 0;
}
