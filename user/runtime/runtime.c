/*
 * The slow paths of promoted code. This runs inside the traced process, on the program's stack,
 * with no C library and no writable data of its own.
 */
#include "runtime/area.h"
#include "runtime/leases.h"
#include "runtime/store.h"
#include "shared/caller.h"

#include <stddef.h>

/* The stack as a routine finds it. */
struct routine_call {
	const char *return_address;
	__s64 first;
	__u64 second;
	__u64 third;
	__u64 program_stack[];
};

void request_trap(enum request request, __u64 argument, __u64 function_id, __u64 units,
		  __u64 caller);

/* A new context may belong to a new coroutine, so the next frames are looked at closely. */
enum {
	PROBATION = 64
};

enum {
	SMALLEST_PAGE = 4096,
	STACK_HEADER = 128, /* The most that lies between a stack's limit and its bottom. */
};

/* With no answer, the loader is gone or has never seen this thread. */
static int ask(enum request request, __u64 argument, const struct shape *shape, __u64 caller)
{
	struct thread_area *area = own_area();
	if (area == area->abandoned)
		return 0;
	area->thread->flow.replied = 0;
	request_trap(request, argument, shape->function_id | (__u64)shape->is_transparent << 32,
		     shape->units_before | (__u64)shape->units_after << 32, caller);
	return area->thread->flow.replied;
}

/*
 * A thread that began unseen has its parent's area, and leaves it before it has used it. The owner
 * never does: in a handler, that would take the window from under the interrupted code.
 */
static void check_owner(__u64 depth)
{
	struct thread_area *area = own_area();
	__u64 thread_pointer;
	__asm__ volatile("rdfsbase %0" : "=r"(thread_pointer));
	if (thread_pointer && thread_pointer == area->owner)
		return;
	if (depth >= area->window_floor || ask(REQUEST_KNOWN, 0, &(struct shape){}, 0)) {
		area->owner = thread_pointer;
		area->entry_floor = thread_pointer ? area->window_floor : ~0ULL;
	} else {
		__asm__ volatile("wrgsbase %0" : : "r"(area->abandoned) : "memory");
	}
}

/* What the procedure counts from here on is lost, and the loader is told so. */
static void sink(struct thread_area *area, __u32 function_id)
{
	if (!area->arena[function_id % SUNK_PROCS])
		area->arena[function_id % SUNK_PROCS] = 1;
	area->context = area->sink;
}

static __u64 ask_for_word(__u64 address)
{
	return ask(REQUEST_READ, address, &(struct shape){}, 0)
		       ? own_area()->thread->flow.reply_word
		       : 0;
}

/* For an address above the frame. tail_calls.inc does the same. */
static __u64 peek_up_stack(struct thread_area *area, __u64 frame, __u64 address)
{
	struct seen_stack *seen = &area->seen;
	if (seen->end - frame <= SEEN_SPAN && address < seen->end && area->thread->is_supervised &&
	    --seen->reads >= 0)
		return guarded_read(address);
	__u64 word = ask_for_word(address);
	if (word)
		*seen = (struct seen_stack){ (address | (SMALLEST_PAGE - 1)) + 1, SEEN_READS };
	return word;
}

/* Asking takes a trap, but the thread's stack and the page of the routine's caller are mapped. */
static __u64 peek(__u64 address)
{
	struct thread_area *area = own_area();
	__u64 frame = area->anchor + sizeof(struct routine_call);
	if (area->stack_top - address - 8 < area->thread->stack_size ||
	    ((address ^ frame) | ((address + 7) ^ frame)) < SMALLEST_PAGE)
		return *(const __u64 *)address;
	return address - frame < SEEN_SPAN ? peek_up_stack(area, frame, address)
					   : ask_for_word(address);
}

static const struct descriptor *descriptor_of(const struct routine_call *call)
{
	return (const struct descriptor *)(call->return_address + call->first);
}

/* Whether this process can reach all that the backend has answered with. */
static int reaches_reply(const struct thread_area *area, const struct shape *shape)
{
	const struct thread_flow *flow = &area->thread->flow;
	__u64 context_end = (__u64)flow->reply_offset + shape->units_after;
	__u64 link_end = flow->reply_link_offset + CACHED_LINK_UNITS;
	__u64 end = (context_end > link_end ? context_end : link_end) * ARENA_UNIT;
	if (end > area->mapped->arena)
		ask_for_memory(area);
	area->thread->is_exhausted |= end > area->mapped->arena;
	return end <= area->mapped->arena;
}

/* Makes the context that the backend names the current one. NULL if that had to be the sink. */
static struct live_context *ask_for_context(enum request request, __u64 argument,
					    const struct shape *shape, __u64 caller)
{
	struct thread_area *area = own_area();
	const struct thread_state *thread = area->thread;
	if (thread->is_exhausted && area->arena[shape->function_id % SUNK_PROCS]) {
		area->context = area->sink;
		return NULL;
	}
	struct kinship kinship = find_kinship(area, request, argument, shape);
	int answered = answer_from_lease(area, request, argument, shape, &kinship) ||
		       ask(request, argument, shape, caller);
	if (!answered || !thread->flow.reply_offset || !reaches_reply(area, shape)) {
		/* If this is a handler, nobody will give the interrupted code its context back. */
		if (!answered && caller)
			sink(area, area->context->function_id);
		sink(area, shape->function_id);
		return NULL;
	}
	struct live_context *context = in_arena(area, thread->flow.reply_offset);
	if (!context->floor) {
		__u64 mark = thread->flow.reply_word == UNKNOWN_CALL ? CALL_OF_OVERFLOW : 0;
		*context = (struct live_context){ CALL_WORD(thread->flow.reply_context, 0) | mark,
						  shape->function_id,
						  thread->root,
						  NO_FLOOR,
						  {},
						  area->sink };
		if (shape->units_before && thread->flow.reply_word == argument)
			set_lineage(context, kinship.lineage);
	}
	close_side_window(area);
	area->probation = PROBATION;
	area->context = context;
	return context;
}

/* Where the link is, or belongs. entry.S takes the same way. */
static struct cached_link **place_of_link(const struct thread_area *area, __u64 call,
					  __u64 function_id)
{
	__u32 hash = link_hash(call, function_id);
	struct cached_link **place = area->tables - 1 - (hash & area->masks.bucket);
	for (; *place && ((*place)->call != call || (*place)->function_id != function_id);
	     hash <<= 1)
		place = &(*place)->below[hash >> 31];
	return place;
}

/* A signal handler may fill an empty place with another link at any moment. */
static struct cached_link *find_link(const struct thread_area *area, __u64 call, __u32 function_id)
{
	struct cached_link *link =
		__atomic_load_n(place_of_link(area, call, function_id), __ATOMIC_RELAXED);
	return link && link->call == call && link->function_id == function_id ? link : NULL;
}

/* It is the one to the overflow context where the backend would answer with that. */
static struct cached_link *link_of_call(const struct thread_area *area, __u64 call,
					__u32 function_id)
{
	struct cached_link *link = find_link(area, call, function_id);
	if (!link && (area->thread->is_full || call & CALL_OF_OVERFLOW || !CALL_CONTEXT(call)))
		link = find_link(area, UNKNOWN_CALL, function_id);
	return link;
}

/* In the room that the latest reply has given. NULL if there is none. */
static struct cached_link *keep_link(__u64 call, const struct shape *shape,
				     struct live_context *context)
{
	const struct thread_area *area = own_area();
	if (!context || !area->thread->flow.reply_link_offset)
		return NULL;
	struct cached_link *link = in_arena(area, area->thread->flow.reply_link_offset);
	if (!link->context) {
		*link = (struct cached_link){ call, shape->function_id, context,
					      .target = STALE_TARGET };
		__atomic_store_n(place_of_link(area, call, shape->function_id), link,
				 __ATOMIC_RELEASE);
		if (++area->thread->links_kept % MANY_LINKS == 0 && area->thread->is_supervised)
			library_trap();
	}
	return link;
}

static struct cached_link *ask_for_link(__u64 call, const struct shape *shape, __u64 caller)
{
	struct live_context *context = ask_for_context(REQUEST_COUNTED_LINK, call, shape, caller);
	return keep_link(own_area()->thread->flow.reply_word, shape, context);
}

static int wants_tail_link(const struct thread_flow *flow, const struct callee_entry *entry)
{
	return flow->open_call == flow->tail.call && flow->tail.sp == entry->frame &&
	       flow->tail.target == (entry->entry | 1ULL << TARGET_WANTS_LINK_BIT);
}

/* arch/x86_64/tail_link.c finds the same place. */
static void make_tail_link(const struct thread_area *area, const struct descriptor *descriptor,
			   const struct live_context *caller, struct cached_link *link)
{
	__u64 hash = (__u64)caller + (__u64)descriptor + descriptor->entry +
		     CALL_SITE(link->call) * TAIL_LINK_SITE_FACTOR;
	volatile struct recent_link *pair =
		(void *)((char *)area->tables + RECENT_LINKS_OFFSET + (hash & area->masks.tail));
	link->code = descriptor->quick_entry - descriptor->code_start;
	__atomic_store_n(&link->target, descriptor->entry - descriptor->own_start,
			 __ATOMIC_RELEASE);
	pair[1].link = pair[0].link;
	pair[1].context = pair[0].context;
	pair[0].link = link;
	pair[0].context = link->context;
}

/* The third argument is the call, as far as entry.S has worked it out. */
void runtime_enter(const struct routine_call *routine)
{
	const struct descriptor *descriptor = descriptor_of(routine);
	const struct shape *shape = &descriptor->shape;
	check_owner((__u64)routine->program_stack - own_area()->stack_top);
	struct thread_area *area = own_area();
	__u64 base = (__u64)descriptor;
	struct callee_entry entry = { (__u64)routine->program_stack, base + descriptor->entry,
				      base + descriptor->own_start, base + descriptor->own_end,
				      descriptor->is_adrift ? SEEN_SPAN - 1 : 0 };
	const struct live_context *caller = area->context;
	int is_tail_link = wants_tail_link(&area->thread->flow, &entry);
	__u64 call = routine->third & CALL_IS_TAIL ? resolve_caller(area->thread, &entry)
						   : routine->third;

	struct cached_link *link = link_of_call(area, call, shape->function_id);
	if (!link)
		link = ask_for_link(call, shape, routine->program_stack[0]);
	if (!link)
		return;
	if (is_tail_link && link->call != UNKNOWN_CALL)
		make_tail_link(area, descriptor, caller, link);
	link->count++;
	area->context = link->context;
}

void runtime_link(const struct routine_call *routine)
{
	struct live_context *caller = own_area()->context;
	struct live_context *callee =
		ask_for_context(REQUEST_DIRECT_LINK, caller->call + CALL_WORD(0, routine->second),
				&descriptor_of(routine)->shape, 0);
	if (!callee || caller == own_area()->sink)
		return;
	if (own_area()->thread->flow.reply_is_child)
		callee->parent = caller;
	((struct live_context **)caller)[-1 - (__s64)routine->third] = callee;
}

/*
 * A frame's return address, counted from the start of its file's code; 0 if it is elsewhere, as in
 * a copy, whose return addresses the loader may change. One that differs when the frame is resumed
 * shows that the stack has been swapped for another coroutine's.
 */
static __u32 return_offset(const struct descriptor *descriptor, __u64 frame)
{
	if (descriptor->is_adrift)
		return 0;
	__u64 offset = *(const __u64 *)frame - ((__u64)descriptor + descriptor->own_start);
	return offset < (__u32)(descriptor->own_end - descriptor->own_start) ? offset : 0;
}

static struct window_slot *slot_at(struct thread_area *area, __u64 depth)
{
	return (struct window_slot *)((char *)area + depth * WINDOW_SCALE);
}

static void keep_outer_call(struct window_slot *slot, __u64 call)
{
	slot[-1] = (struct window_slot){ (struct live_context *)call, NO_FRAME, { NO_FRAME } };
}

/* A signal handler may reach deeper at any moment. */
static void lower_floor(struct thread_state *thread, struct live_context *context, __u64 depth)
{
	__u32 reach = __atomic_load_n(&thread->reach, __ATOMIC_RELAXED);
	while (-depth > reach && !__atomic_compare_exchange_n(&thread->reach, &reach, -depth, 0,
							      __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
	}
	context->floor = depth;
}

/* The third argument is an enum frame_need. A leaf needs nothing, and passes its context there. */
static void save_frame(const struct routine_call *routine)
{
	const struct descriptor *descriptor = descriptor_of(routine);
	struct thread_area *area = own_area();
	int is_leaf = routine->third > NEEDS_OUTER_CALL;
	struct live_context *context =
		is_leaf ? (struct live_context *)routine->third : area->context;
	enum frame_need need = is_leaf ? NEEDS_NOTHING : routine->third;
	__u64 depth = routine->second;
	__u64 frame = area->stack_top + depth;
	int is_in_window = depth >= area->window_floor;
	note_depth(&context->depths, area->thread, frame);
	if (is_in_window && context != area->sink)
		lower_floor(area->thread, context, depth);
	if (need == NEEDS_NOTHING && -depth <= area->thread->stack_size)
		return;
	struct window_slot *slot = is_in_window ? slot_at(area, depth) : stored_slot(area, frame);
	if (!slot || need == NEEDS_NOTHING)
		return;
	*slot = (struct window_slot){ context,
				      descriptor->shape.function_id,
				      { is_in_window ? 0 : return_offset(descriptor, frame) } };
	if (need == NEEDS_OUTER_CALL)
		keep_outer_call(slot, area->thread->flow.open_call);
}

/* At any trap, the loader may change where the routine returns to. */
void runtime_save(const struct routine_call *routine)
{
	save_frame(routine);
	if (own_area()->thread->is_summoned && own_area()->thread->is_supervised)
		library_trap();
}

/*
 * A leaf is about to make a call that never returns, under which the stack may be unwound. If it
 * was called from within the code between the first two arguments, its return address becomes the
 * original one. The distance to that is stored just before the place for the call's missing link.
 * A frame that a signal handler has made may hold any stale word instead.
 */
void runtime_leave_leaf(const struct routine_call *routine)
{
	const char **frame = (const char **)(own_area()->stack_top + routine->third);
	__u64 start = (__u64)routine->return_address + routine->first;
	__u64 room = routine->second - routine->first - sizeof(struct leaf_call);
	const struct leaf_call *call = (const struct leaf_call *)*frame - 1;
	if ((__u64)call - start > room || !is_leaf_call(call))
		return;
	const __s32 *record = (const __s32 *)(&call->call + call->to_missing) - 1;
	if ((__u64)record - start <= room)
		*frame = (const char *)record + *record;
}

/*
 * Before and after a call that may move the stack to a larger place, so that its slots can follow.
 * Nothing says where it ends. But it at least doubles, and so has gained more than it held.
 */
void runtime_grow_stack(const struct routine_call *routine)
{
	struct thread_area *area = own_area();
	__u64 sp = (__u64)routine->program_stack;
	struct outgrown_stack now = { sp, sp - routine->first }, old = area->outgrown;
	area->outgrown = routine->second ? (struct outgrown_stack){} : now;
	__s64 used = now.room - 2 * old.room + STACK_HEADER;
	if (routine->second && old.sp && old.sp != sp && used > 0 && area != area->abandoned)
		store_copy(area, old.sp, sp, used);
}

/*
 * For a frame of another tree or, given NULL, for one whose context is not known. Coroutines that
 * change threads or share a stack need the same ones again and again, and asking takes a trap.
 */
static void find_stand_in(const struct live_context *foreign, const struct shape *shape)
{
	struct thread_area *area = own_area();
	__u32 id = foreign ? CALL_CONTEXT(foreign->call) : 0;
	const struct cached_link *link =
		find_link(area, CALL_WORD(id, SITE_STAND_IN), shape->function_id);
	if (link) {
		area->context = link->context;
		return;
	}
	struct live_context *stand_in = ask_for_context(REQUEST_STAND_IN, id, shape, 0);
	if (stand_in && foreign && area->thread->flow.reply_word == id &&
	    !lineage_of(stand_in)->function_id)
		set_lineage(stand_in, *lineage_of(foreign));
	keep_link(CALL_WORD(id, SITE_STAND_IN), shape, stand_in);
}

/* Makes the frame's context the current one, or its stand-in if it belongs to another tree. */
static struct live_context *adopt(struct live_context *context, const struct shape *shape)
{
	struct thread_area *area = own_area();
	if (!context || context->function_id != shape->function_id)
		find_stand_in(NULL, shape);
	else if (context->root != area->thread->root)
		find_stand_in(context, shape);
	else
		area->context = context;
	return area->context;
}

/* Whether the slot's context is the frame's, though it may belong to another tree. */
static int holds_frame(const struct window_slot *slot, const struct descriptor *descriptor,
		       __u64 frame)
{
	__u32 offset = return_offset(descriptor, frame);
	int is_swapped = slot->return_offset && offset && offset != slot->return_offset;
	if (is_swapped)
		own_area()->thread->shares_stack = 1;
	return !is_swapped;
}

/*
 * A direct caller takes its context from its callee's parent, and does not look at its own slot. So
 * those above the frame are checked here, for as long as the stack is not trusted.
 */
static int holds_callers(const struct window_slot *slot, const struct descriptor *descriptor,
			 __u64 frame)
{
	const struct thread_area *area = own_area();
	if (!slot->context || !area->probation || descriptor->is_adrift)
		return 1;
	const struct live_context *caller = slot->context->parent;
	__u64 last = frame | (STORE_PAGE_SPAN - 1);
	while (caller && caller != area->sink && (frame += sizeof(frame)) <= last) {
		if ((++slot)->context != caller)
			continue;
		if (slot->return_offset && !holds_frame(slot, descriptor, frame))
			return 0;
		caller = caller->parent;
	}
	return 1;
}

/* The third argument says whether the frame has kept a word to put back. */
void runtime_restore(const struct routine_call *routine)
{
	const struct descriptor *descriptor = descriptor_of(routine);
	const struct shape *shape = &descriptor->shape;
	__u64 frame = own_area()->stack_top + routine->second;
	check_owner(routine->second);
	struct thread_area *area = own_area();
	__u64 depth = frame - area->stack_top;
	int is_in_window = depth >= area->window_floor;
	struct window_slot lost[2] = {};
	struct window_slot *slot = is_in_window ? slot_at(area, depth) : stored_slot(area, frame);
	if (!slot)
		slot = &lost[1];
	/* A slot may have been copied while another thread, with the old stack, was writing it. */
	if (holds_outer_call(slot) ||
	    (__u64)((char *)slot->context - area->arena) >= area->mapped->arena)
		*slot = (struct window_slot){};
	if (slot->function_id != NO_FUNCTION && slot->function_id != shape->function_id &&
	    !descriptor->is_adrift)
		area->thread->shares_stack = 1;
	int is_known = is_in_window ? slot->inherited_function_id == shape->function_id
				    : holds_frame(slot, descriptor, frame) &&
					      holds_callers(slot, descriptor, frame);
	*slot = (struct window_slot){ adopt(is_known ? slot->context : NULL, shape),
				      shape->function_id,
				      { is_in_window ? 0 : slot->return_offset } };
	if (!is_known || (routine->third && !holds_outer_call(&slot[-1])))
		keep_outer_call(slot, UNKNOWN_CALL);
	if (routine->third)
		own_area()->thread->flow.open_call = (__u64)slot[-1].context;
}

#include "allocations.h"
#include "sigreturn.h"
