/*
 * The part of runtime.c that makes contexts from a lease (shared/leases.h). It does what
 * extend_tree does for an ordinary call, but finds ancestors by their lineages. Whatever else there
 * is goes to BPF: transparent functions, callers on probes, other trees, and the memory cap.
 */
#pragma once

#include "runtime/area.h"
#include "shared/leases.h"

#include <stddef.h>

/* How a callee is related to the contexts that exist. */
struct kinship {
	struct lineage lineage;		     /* For it, if it is new. */
	const struct live_context *ancestor; /* Of the same function; or NULL. */
};

static struct lineage *lineage_of(const struct live_context *context)
{
	return (struct lineage *)context - 1;
}

/* A signal handler believes it once it has its function. */
static void set_lineage(const struct live_context *context, struct lineage lineage)
{
	lineage_of(context)->functions = lineage.functions;
	lineage_of(context)->parent = lineage.parent;
	__atomic_store_n(&lineage_of(context)->function_id, lineage.function_id, __ATOMIC_RELEASE);
}

static __u64 function_bit(__u32 function_id)
{
	return 1ULL << function_id % 64;
}

static __u32 offset_of(const struct thread_area *area, const struct live_context *context)
{
	return ((const char *)context - area->arena) / ARENA_UNIT;
}

/* The context that has run last is the caller, or lies below it. NULL if that is not known. */
static const struct live_context *find_caller(const struct thread_area *area, __u32 id)
{
	const struct live_context *context = area->context;
	while (CALL_CONTEXT(context->call) >= id &&
	       lineage_of(context)->function_id == context->function_id) {
		if (CALL_CONTEXT(context->call) == id)
			return context;
		if (!lineage_of(context)->parent)
			break;
		context = in_arena(area, lineage_of(context)->parent);
	}
	return NULL;
}

static const struct live_context *find_ancestor(const struct thread_area *area, __u32 offset,
						__u32 function_id)
{
	while (offset) {
		const struct live_context *context = in_arena(area, offset);
		if (lineage_of(context)->function_id == function_id)
			return context;
		if (!(lineage_of(context)->functions & function_bit(function_id)))
			break;
		offset = lineage_of(context)->parent;
	}
	return NULL;
}

static struct kinship find_kinship(const struct thread_area *area, enum request request, __u64 call,
				   const struct shape *shape)
{
	const struct kinship unknown = { { .function_id = NO_FUNCTION }, NULL };
	__u64 bit = function_bit(shape->function_id);
	if (runtime_ledger || request == REQUEST_STAND_IN || !CALL_CONTEXT(call))
		return unknown;
	if (CALL_CONTEXT(call) == area->thread->root)
		return (struct kinship){ { bit, 0, shape->function_id }, NULL };
	const struct live_context *caller = find_caller(area, CALL_CONTEXT(call));
	if (!caller)
		return unknown;
	__u32 parent = offset_of(area, caller);
	const struct live_context *ancestor = find_ancestor(area, parent, shape->function_id);
	if (!ancestor)
		return (struct kinship){
			{ lineage_of(caller)->functions | bit, parent, shape->function_id }, NULL
		};
	return shape->is_transparent ? unknown
				     : (struct kinship){ *lineage_of(ancestor), ancestor };
}

/* Returns the first, or 0. A signal handler may take from the run too, or have it renewed. */
static __u32 take_from(union run *run, __u32 count, __u32 above, __u64 limit)
{
	union run seen = { .word = __atomic_load_n(&run->word, __ATOMIC_RELAXED) };
	union run rest = { { seen.next + count, seen.end } };
	if (seen.next <= above || count > seen.end - seen.next || rest.next > limit)
		return 0;
	return __atomic_compare_exchange_n(&run->word, &seen.word, rest.word, 0, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED)
		       ? seen.next
		       : 0;
}

/*
 * Gives the record its room and its number, which follows its parent and its root. 0 if it cannot.
 */
static __u32 place_record(const struct thread_area *area, struct context_record *record,
			  const struct shape *shape, __u32 link_units)
{
	struct lease_view *lease = &area->thread->lease;
	__u32 own_units = record->origin ? 0 : shape->units_before + shape->units_after;
	__u64 mapped = area->mapped->arena;
	__u32 above = record->parent > record->root ? record->parent : record->root;
	if (lease->ids.next <= above || lease->ids.next == lease->ids.end ||
	    lease_slot_offset(lease->slots, LEASE_IDS - 1) + sizeof(struct lease_slot) > mapped)
		return 0;
	__u32 room = take_from(&lease->room, link_units + own_units, 0, mapped / ARENA_UNIT);
	record->link_offset = link_units ? room : 0;
	record->offset = own_units ? room + link_units + shape->units_before : 0;
	return room ? take_from(&lease->ids, 1, above, MAX_CONTEXTS) : 0;
}

/* False if BPF has to answer. Otherwise the reply is where BPF would have left it. */
static int answer_from_lease(const struct thread_area *area, enum request request, __u64 call,
			     const struct shape *shape, const struct kinship *kinship)
{
	struct thread_state *thread = area->thread;
	const struct live_context *ancestor = kinship->ancestor;
	if (!kinship->lineage.function_id || shape->is_transparent || !thread->is_supervised ||
	    (ancestor && ancestor->root != thread->root))
		return 0;
	struct context_record record = {
		.parent = CALL_CONTEXT(call),
		.site = CALL_SITE(call),
		.function_id = ancestor ? NO_FUNCTION : shape->function_id,
		.root = thread->root,
		.origin = ancestor ? CALL_CONTEXT(ancestor->call) : 0,
		.kind = ancestor ? RECORD_BACK_LINK : RECORD_LINKED_CONTEXT,
	};
	__u32 id = place_record(area, &record, shape,
				request == REQUEST_COUNTED_LINK ? CACHED_LINK_UNITS : 0);
	if (!id)
		return 0;
	record.origin = record.origin ?: id;
	struct lease_slot *slot =
		(void *)(area->arena + lease_slot_offset(thread->lease.slots, id));
	slot->record = record;
	__atomic_store_n(&slot->id, id, __ATOMIC_RELEASE);
	thread->flow.reply_context = record.origin;
	thread->flow.reply_offset = ancestor ? offset_of(area, ancestor) : record.offset;
	thread->flow.reply_link_offset = record.link_offset;
	thread->flow.reply_word = call;
	thread->flow.reply_is_child = !ancestor;
	return 1;
}
