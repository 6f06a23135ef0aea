/* Answers promoted code, which comes here only when a cached link or a frame is missing. */
#pragma once

#include "shared/caller.h"
#include "shared/contexts.h"

static __always_inline void reply_with(struct thread_state *thread, __u32 context)
{
	const struct context_record *record = context_numbered(context);
	thread->flow.reply_context = record ? context : 0;
	thread->flow.reply_is_child = 0;
	thread->flow.reply_offset = record ? record->offset : 0;
}

static __always_inline void reply_with_overflow(struct thread_state *thread,
						const struct shape *shape, int is_counted)
{
	struct link_record *link = refuse_context(thread, shape);
	reply_with(thread, link ? link->context : 0);
	thread->is_exhausted |= !link;
	thread->flow.reply_word = UNKNOWN_CALL;
	thread->flow.reply_link_offset = 0;
	if (!link || !is_counted)
		return;
	if (!link->offset)
		link->offset = arena_take(CACHED_LINK_UNITS);
	if (!link->offset)
		__sync_fetch_and_add(&link->count, 1);
	thread->flow.reply_link_offset = link->offset;
}

static __always_inline void reply_with_link(struct thread_state *thread, __u64 call,
					    const struct shape *shape, int is_counted)
{
	/* These calls are counted by the caller, whose counters are lost. */
	if (!is_counted && !CALL_CONTEXT(call))
		lose_function(shape->function_id);
	struct context_record child = child_record(thread, call, RECORD_LINKED_CONTEXT);
	if (is_counted && CALL_CONTEXT(call) && !is_full())
		child.link_offset = arena_take(CACHED_LINK_UNITS);
	__u32 context = is_counted && !child.link_offset ? 0 : extend_tree(&child, shape);
	if (!context) {
		reply_with_overflow(thread, shape, is_counted);
		return;
	}
	reply_with(thread, context);
	thread->flow.reply_word = call;
	thread->flow.reply_is_child = child.kind != RECORD_BACK_LINK;
	thread->flow.reply_link_offset = child.link_offset;
}

/* The word is the request's, unless the answer is an overflow context. */
static __always_inline void reply_with_stand_in(struct thread_state *thread, __u32 id,
						const struct shape *shape)
{
	reply_with(thread, adopt_frame(thread, id, shape));
	const struct context_record *record = context_numbered(thread->flow.reply_context);
	thread->flow.reply_word = record && record->parent ? id : 0;
	thread->flow.reply_link_offset = arena_take(CACHED_LINK_UNITS);
}

static __always_inline int is_restorer(__u64 address)
{
	__u64 code = peek(address);
	return code == RESTORER_CODE || code == RESTORER_HOOK;
}

/* The arguments are those that the runtime gives request_trap. */
static __always_inline void answer(struct thread_state *thread, __u64 request, __u64 argument,
				   __u64 function, __u64 units, __u64 caller)
{
	struct shape shape = { function, units, units >> 32, function >> 32 };
	/* Only the loader can undo what a signal handler does to the interrupted context. */
	if (!thread->is_supervised && (request == REQUEST_WATCHED || is_restorer(caller))) {
		__sync_fetch_and_add(&TOTALS.lost_hits, 1);
		return;
	}
	/* A context with no procedure would pass for a root. */
	if (request <= REQUEST_STAND_IN && shape.function_id == NO_FUNCTION)
		return;
	if (request == REQUEST_DIRECT_LINK || request == REQUEST_COUNTED_LINK)
		reply_with_link(thread, argument, &shape, request == REQUEST_COUNTED_LINK);
	else if (request == REQUEST_STAND_IN)
		reply_with_stand_in(thread, argument, &shape);
	else if (request == REQUEST_READ)
		thread->flow.reply_word = peek(argument);
	thread->flow.replied = 1;
}
