/*
 * Finds the call that has entered a function. Both engines use this code whenever a function is
 * entered by anything but a direct call from its own engine: through a pointer, from untraced code,
 * or by a tail call. Such a call is "open".
 *
 * Before an open call, the caller stores the call's word in the thread's state, and when the call
 * returns, it puts the earlier word back. So a callback from untraced code finds the call that left
 * the traced code.
 *
 * After a tail call, no caller is left to put the word back. So a tail call also leaves a record,
 * which is believed for as long as the stack agrees with it: the callee is entered on the same
 * frame, or runs below it with the return address intact.
 */
#pragma once

#include "shared/layout.h"

struct callee_entry {
	__u64 frame;
	__u64 entry;
	/* Code that never calls back on its own: the callee's object, unless it holds the C
	 * library. */
	__u64 own_start;
	__u64 own_end;
	/* A tail call further up than this is on another stack, and believed unseen; or 0. */
	__u64 sight;
};

/* The includer defines this: a word of the process, or 0 if it is not mapped. */
static __u64 peek(__u64 address);

static inline struct tail_call *find_tail_call(struct thread_flow *flow, __u64 call)
{
	if (flow->tail.call == call)
		return &flow->tail;
	for (int i = 0; i < HELD_TAIL_CALLS; i++)
		if (flow->held[i].call == call)
			return &flow->held[i];
	return 0;
}

/* Keeps the record from being overwritten by the callback's own tail calls. */
static inline void hold_tail_call(struct thread_flow *flow)
{
	struct tail_call *deepest = &flow->held[0];
	for (int i = 1; i < HELD_TAIL_CALLS; i++)
		if (flow->held[i].sp < deepest->sp)
			deepest = &flow->held[i];
	for (int i = 0; i < HELD_TAIL_CALLS; i++)
		if (flow->held[i].call == flow->tail.call)
			deepest = &flow->held[i];
	*deepest = flow->tail;
}

static inline int tail_call_leads_to(const struct tail_call *tail, const struct callee_entry *entry)
{
	const __u64 in_got = 1ULL << TARGET_IN_GOT_BIT;
	if (tail->sp != entry->frame)
		return 0;
	__u64 target = tail->target & in_got ? peek(tail->target & ~in_got)
					     : tail->target & ~(1ULL << TARGET_WANTS_LINK_BIT);
	if (target == entry->entry || !tail->target)
		return 1;
	/* Untraced code passed the call on, unless this is its next callback, as from exit(). */
	return tail->return_address >= entry->own_start && tail->return_address < entry->own_end &&
	       peek(entry->frame) == tail->return_address;
}

/* Returns the call, and leaves open the one that the new frame has to put back. */
static inline __u64 resolve_caller(struct thread_state *thread, const struct callee_entry *entry)
{
	struct thread_flow *flow = &thread->flow;
	for (int i = 0; i < HELD_TAIL_CALLS + 2; i++) {
		__u64 call = flow->open_call;
		if (!(call & CALL_IS_TAIL))
			return call;
		const struct tail_call *tail = find_tail_call(flow, call);
		if (!tail)
			break;
		if (tail->sp > entry->frame &&
		    ((entry->sight && tail->sp - entry->frame > entry->sight) ||
		     peek(tail->sp) == tail->return_address)) {
			if (tail == &flow->tail)
				hold_tail_call(flow);
			return call - CALL_IS_TAIL;
		}
		flow->open_call = tail->outer_call;
		if (tail_call_leads_to(tail, entry))
			return call - CALL_IS_TAIL;
	}
	flow->open_call = UNKNOWN_CALL;
	return UNKNOWN_CALL;
}
