/*
 * Creates contexts and the links between them. A call to a function that is already on the chain
 * goes back to that ancestor, so recursion makes a cycle and a tree stays finite. At the memory
 * cap, new callees share one overflow context for each function, in room that is kept for them.
 *
 * These rules run in three hosts: BPF, the runtime (runtime/answers.c) and the loader
 * (backend/ptrace/counting.c). A host defines the functions that are only declared here, and:
 *
 *	TOTALS, SETTINGS	its struct totals and struct settings
 *	RULE			what precedes a function that BPF's verifier must check on its own
 *	REPEAT(most, f, data)	calls f(round, data) until that returns 1
 */
#pragma once

#include "shared/runtime.h"

#define MAX_CHAIN (1 << 23) /* The most rounds that BPF allows a loop. */

/* The two that find return NULL if there is none. A pointer lasts until the next store. */
static struct context_record *record_at(__u32 id);
static struct link_record *link_at(const struct link_key *key);
/* Each is false if there is no room. */
static int store_record(__u32 id, const struct context_record *record);
static int store_link(const struct link_key *key, const struct link_record *link);
/* Notes that the function's counts are incomplete. */
static void lose_function(__u32 function_id);

/* What an entry of a hash map takes, beyond its key and value. */
#define ENTRY_OVERHEAD 64

static __always_inline void charge_entry(__u64 size)
{
	__sync_fetch_and_add(&TOTALS.memory_used, size + ENTRY_OVERHEAD);
}

static __always_inline int is_full(void)
{
	return TOTALS.memory_used >= SETTINGS.max_memory ||
	       TOTALS.contexts >= SETTINGS.max_contexts || TOTALS.links >= SETTINGS.max_links ||
	       TOTALS.counter_lines >= SETTINGS.max_counter_lines;
}

/* Returns the offset, or 0 if the arena is used up. */
static __always_inline __u32 arena_take(__u64 units)
{
	__u64 offset = __sync_fetch_and_add(&TOTALS.arena_used, units);
	if (offset + units > SETTINGS.arena_units)
		return 0;
	__sync_fetch_and_add(&TOTALS.memory_used, units * ARENA_UNIT);
	return offset;
}

static __always_inline const struct context_record *context_numbered(__u32 id)
{
	const struct context_record *record = record_at(id);
	if (!record || record->kind == RECORD_UNUSED || record->kind == RECORD_BACK_LINK)
		return NULL;
	return record;
}

/* Each of these two returns the record's number, or 0. */
static __always_inline __u32 add_record(struct context_record *record)
{
	__u32 id = __sync_fetch_and_add(&TOTALS.contexts, 1) + 1;
	if (!record->origin)
		record->origin = id;
	if (!store_record(id, record))
		return 0;
	__sync_fetch_and_add(&TOTALS.memory_used, sizeof(*record));
	return id;
}

RULE __u32 create_context(struct context_record *record, const struct shape *shape)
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
	/* Memory can run out before the cap is reached, as in a control group. */
	if (!store_link(key, &link)) {
		TOTALS.overflows = 1;
		return;
	}
	__sync_fetch_and_add(&TOTALS.links, 1);
	charge_entry(sizeof(*key) + sizeof(link));
}

static __always_inline struct link_record *overflow_link(__u32 root, const struct shape *shape)
{
	struct link_key key = { .call = UNKNOWN_CALL,
				.function_id = shape->function_id,
				.root = root };
	struct link_record *link = link_at(&key);
	if (link)
		return link;
	struct context_record record = { .root = root, .kind = RECORD_CONTEXT };
	create_link(&key, create_context(&record, shape));
	link = link_at(&key);
	if (!link)
		lose_function(shape->function_id);
	return link;
}

/* The context itself if it is in this tree, or else its stand-in; 0 if there is none. */
RULE __u32 own_context(__u32 root, __u32 id, const struct shape *shape)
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
	if (!link_at(&key) && !is_full()) {
		struct context_record stand_in = *record;
		stand_in.root = root;
		stand_in.kind = RECORD_CONTEXT;
		stand_in.link_offset = 0;
		create_link(&key, create_context(&stand_in, shape));
	}
	const struct link_record *link = link_at(&key);
	return link ? link->context : 0;
}

struct ancestor_search {
	__u32 at;
	__u32 function_id;
	__u32 is_transparent;
	__u32 found;
};

/* A transparent function folds only into itself under the same real caller. */
static __always_inline long visit_ancestor(struct ancestor_search *search)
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

/* In BPF a round costs more than a visit. */
static long visit_ancestors(__u32 round, struct ancestor_search *search)
{
	(void)round;
	for (int i = 0; i < 8; i++)
		if (visit_ancestor(search))
			return 1;
	return 0;
}

/*
 * The context that a call leads to: an ancestor, or a new child of the given kind. The record has
 * the parent, site and root. 0 if the callee has to go to its overflow context.
 */
RULE __u32 extend_tree(struct context_record *child, const struct shape *shape)
{
	if (!child || !shape)
		return 0;
	const struct context_record *caller = context_numbered(child->parent);
	if (!caller || (!caller->parent && caller->function_id != NO_FUNCTION) || is_full())
		return 0;
	struct ancestor_search search = { child->parent, shape->function_id, shape->is_transparent,
					  0 };
	REPEAT(MAX_CHAIN, visit_ancestors, &search);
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
		TOTALS.overflows = 1;
	}
	return overflow_link(thread->root, shape);
}

/* For a callee on probes. NULL if its counts are lost. */
static __always_inline struct link_record *follow_link(struct thread_state *thread, __u64 call,
						       const struct shape *shape)
{
	struct link_key key = { .call = call,
				.function_id = shape->function_id,
				.root = thread->root };
	struct link_record *link = link_at(&key);
	if (link)
		return link;
	struct context_record child = child_record(thread, call, RECORD_CONTEXT);
	create_link(&key, extend_tree(&child, shape));
	link = link_at(&key);
	return link ? link : refuse_context(thread, shape);
}

/* The context for a frame that began in context `id`, which is 0 if that is not known. */
static __always_inline __u32 adopt_frame(struct thread_state *thread, __u32 id,
					 const struct shape *shape)
{
	__u32 own = own_context(thread->root, id, shape);
	if (own)
		return own;
	__sync_fetch_and_add(is_full() ? &TOTALS.overflows : &TOTALS.lost_frames, 1);
	const struct link_record *link = overflow_link(thread->root, shape);
	return link ? link->context : 0;
}
