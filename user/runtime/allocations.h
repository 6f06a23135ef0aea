/* The part of runtime.c that counts allocations. heap/hooks.h says who calls it, and when. */
#pragma once

#include "shared/allocations.h"

static const struct shape heap_shape = {
	.function_id = HEAP_FUNCTION,
	.units_after = (CONTEXT_HEADER_SIZE + sizeof(struct allocation_counts) + ARENA_UNIT - 1) /
		       ARENA_UNIT,
};

static __u64 product(__u64 count, __u64 size)
{
	return __builtin_mul_overflow(count, size, &size) ? ~0ULL : size;
}

/* False if the call only frees, or is refused for its alignment. */
static int find_size(enum allocator allocator, const __u64 arguments[4], __u64 *size)
{
	switch (allocator) {
	case LIKE_CALLOC:
		*size = product(arguments[0], arguments[1]);
		return 1;
	case LIKE_REALLOC:
		*size = arguments[1];
		return *size || !arguments[0];
	case LIKE_REALLOCARRAY:
		*size = product(arguments[1], arguments[2]);
		return *size || !arguments[0];
	case LIKE_MEMALIGN:
		*size = arguments[1];
		return 1;
	case LIKE_POSIX_MEMALIGN:
		*size = arguments[2];
		return arguments[1] >= sizeof(void *) && !(arguments[1] & (arguments[1] - 1));
	case LIKE_RUST_REALLOC:
		*size = arguments[3];
		return 1;
	default:
		*size = arguments[0];
		return 1;
	}
}

/* As resolve_caller, but it closes no call: the library may allocate again for the same one. */
static __u64 call_in_progress(struct thread_flow *flow, const __u64 *frame)
{
	__u64 call = flow->open_call;
	for (int i = 0; call & CALL_IS_TAIL; i++) {
		const struct tail_call *tail = find_tail_call(flow, call);
		if (!tail || i > HELD_TAIL_CALLS)
			return UNKNOWN_CALL;
		if (tail->sp >= (__u64)frame &&
		    (tail->sp == (__u64)frame ? *frame : peek(tail->sp)) == tail->return_address)
			return call - CALL_IS_TAIL;
		call = tail->outer_call;
	}
	return call;
}

static struct allocation_counts *counts_of_link(const struct cached_link *link)
{
	return (struct allocation_counts *)(link->context + 1);
}

/* NULL if there are none to be had, which the loader is told. The thread keeps its context. */
static struct allocation_counts *counts_of_call(struct thread_area *area, __u64 call)
{
	struct cached_link *link = link_of_call(area, call, HEAP_FUNCTION);
	if (!link) {
		struct live_context *context = area->context;
		link = ask_for_link(call, &heap_shape, 0);
		area->context = context;
	}
	return link ? counts_of_link(link) : NULL;
}

/* Whether an allocator has called the function that begins, for an allocation of its own. */
static int take_delegation(struct delegation *delegation, const struct routine_call *routine)
{
	__u64 frame = delegation->frame;
	delegation->frame = 0;
	return frame == (__u64)routine->program_stack &&
	       delegation->return_address == routine->program_stack[0] &&
	       (!delegation->target ||
		delegation->target == (__u64)routine->return_address + routine->second);
}

static void add_request(struct allocation_counts *counts, const struct routine_call *routine,
			__u64 size)
{
	if (size >= STEP_MEMORY(routine->first)) {
		counts->excessive++;
	} else {
		counts->allocations++;
		counts->bytes += size;
	}
}

/* Does the step, unless it begins an allocation. */
static int follow_delegation(struct delegation *delegation, const struct routine_call *routine)
{
	enum allocator_step step = STEP_OF(routine->first);
	__u64 helper = 1ULL << STEP_WHICH(routine->first);
	if (step == STEP_ENTER || step == STEP_ENTER_TRACED)
		return take_delegation(delegation, routine);
	if (step == STEP_ENTER_HELPER) {
		delegation->helpers &= ~helper;
		if (take_delegation(delegation, routine))
			delegation->helpers |= helper;
	} else if (step == STEP_DELEGATE || delegation->helpers & helper) {
		delegation->frame = (__u64)routine->program_stack;
		delegation->return_address = routine->program_stack[0];
		delegation->target = routine->second;
	}
	return 1;
}

static __u64 call_of_entry(const struct thread_area *area)
{
	return area->context->call + CALL_WORD(0, SITE_ALLOCATOR_ENTRY);
}

/* The drain would drop such an allocation too, but not once the memory cap has cut its chain. */
static int is_by_traced_allocator(const struct thread_flow *flow, __u64 call)
{
	return CALL_CONTEXT(call) &&
	       CALL_CONTEXT(call) == CALL_CONTEXT(flow->delegation.traced_call) &&
	       CALL_SITE(call) != SITE_ALLOCATOR_ENTRY;
}

/* All the allocator's arguments but the first are still in their registers. */
void runtime_allocator(const struct routine_call *routine, __u64 second, __u64 third, __u64 fourth)
{
	check_owner((__u64)routine->program_stack - own_area()->stack_top);
	struct thread_area *area = own_area();
	struct thread_flow *flow = &area->thread->flow;
	__u64 size;
	if (follow_delegation(&flow->delegation, routine) ||
	    !find_size(STEP_WHICH(routine->first),
		       (const __u64[]){ routine->third, second, third, fourth }, &size))
		return;
	__u64 call = STEP_OF(routine->first) == STEP_ENTER_TRACED
			     ? call_of_entry(area)
			     : call_in_progress(flow, routine->program_stack);
	struct allocation_counts *counts =
		is_by_traced_allocator(flow, call) ? NULL : counts_of_call(area, call);
	if (counts)
		add_request(counts, routine, size);
}

/* For an entry that is no delegation, in so few registers that it saves them itself. */
__attribute__((no_caller_saved_registers, flatten)) int
runtime_count_quickly(const struct routine_call *routine)
{
	const struct thread_area *area = own_area();
	if ((__u64)routine->program_stack - area->stack_top < area->entry_floor ||
	    STEP_WHICH(routine->first) != LIKE_MALLOC)
		return 0;
	struct thread_flow *flow = &area->thread->flow;
	flow->delegation.frame = 0;
	__u64 call = STEP_OF(routine->first) == STEP_ENTER_TRACED ? call_of_entry(area)
								  : flow->open_call;
	if (call & CALL_IS_TAIL)
		return 0;
	if (is_by_traced_allocator(flow, call))
		return 1;
	const struct cached_link *link = find_link(area, call, HEAP_FUNCTION);
	if (link)
		add_request(counts_of_link(link), routine, routine->third);
	return link != NULL;
}
