/*
 * The slow paths of promoted code. This runs inside the traced process, on the program's stack,
 * with no C library and no writable data of its own.
 */
#include "shared/runtime.h"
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

static struct thread_area *own_area(void)
{
	struct thread_area *area;
	__asm__ volatile("mov %%gs:%c1, %0" : "=r"(area) : "i"(AREA_SELF));
	return area;
}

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

static __u64 peek(__u64 address)
{
	const struct thread_area *area = own_area();
	if (area->stack_top - address - 8 < area->thread->stack_size)
		return *(const __u64 *)address;
	return ask(REQUEST_READ, address, &(struct shape){}, 0) ? area->thread->flow.reply_word : 0;
}

static const struct descriptor *descriptor_of(const struct routine_call *call)
{
	return (const struct descriptor *)(call->return_address + call->first);
}

static void *in_arena(const struct thread_area *area, __u32 offset)
{
	return area->arena + (__u64)offset * ARENA_UNIT;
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
	int answered = ask(request, argument, shape, caller);
	if (!answered || !thread->flow.reply_offset) {
		/* If this is a handler, nobody will give the interrupted code its context back. */
		if (!answered && caller)
			sink(area, area->context->function_id);
		sink(area, shape->function_id);
		return NULL;
	}
	struct live_context *context = in_arena(area, thread->flow.reply_offset);
	if (!context->floor)
		*context = (struct live_context){ CALL_WORD(thread->flow.reply_context, 0),
						  shape->function_id,
						  thread->root,
						  ~0ULL,
						  {} };
	area->context = context;
	return context;
}

/* Where the link is, or belongs. entry.S takes the same way. */
static struct cached_link **place_of_link(const struct thread_area *area, __u64 call,
					  __u64 function_id)
{
	__u32 hash = (call + (function_id << 12)) * LINK_HASH_FACTOR >> LINK_HASH_SHIFT;
	struct cached_link **place = &area->buckets[hash % LINK_BUCKETS];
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

static struct cached_link *ask_for_link(__u64 call, const struct shape *shape, __u64 caller)
{
	struct live_context *context = ask_for_context(REQUEST_COUNTED_LINK, call, shape, caller);
	const struct thread_area *area = own_area();
	const struct thread_flow *flow = &area->thread->flow;
	if (!context || !flow->reply_link_offset)
		return NULL;
	struct cached_link *link = in_arena(area, flow->reply_link_offset);
	if (!link->context) {
		*link = (struct cached_link){
			flow->reply_word, shape->function_id, context, 0, {}
		};
		__atomic_store_n(place_of_link(area, link->call, link->function_id), link,
				 __ATOMIC_RELEASE);
	}
	return link;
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
				      base + descriptor->own_start, base + descriptor->own_end };
	__u64 call = routine->third & CALL_IS_TAIL ? resolve_caller(area->thread, &entry)
						   : routine->third;

	struct cached_link *link = find_link(area, call, shape->function_id);
	if (!link && area->thread->is_full)
		link = find_link(area, UNKNOWN_CALL, shape->function_id);
	if (!link)
		link = ask_for_link(call, shape, routine->program_stack[0]);
	if (link) {
		link->count++;
		area->context = link->context;
	}
}

void runtime_link(const struct routine_call *routine)
{
	struct live_context *caller = own_area()->context;
	struct live_context *callee =
		ask_for_context(REQUEST_DIRECT_LINK, caller->call + CALL_WORD(0, routine->second),
				&descriptor_of(routine)->shape, 0);
	if (callee && caller != own_area()->sink)
		((struct live_context **)caller)[-1 - (__s64)routine->third] = callee;
}

static struct store_page *find_page(struct store_page *page, __u64 number)
{
	while (page && page->number != number)
		page = page->next;
	return page;
}

/* Threads add pages without a lock, and none is ever removed. NULL when the store is full. */
static struct stored_frame *stored_frame(struct frame_store *store, __u64 frame)
{
	__u64 number = frame / 8 / STORE_PAGE_FRAMES;
	struct store_page **bucket = &store->buckets[(number ^ number >> 16) % STORE_BUCKETS];
	struct store_page *head = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	struct store_page *page = find_page(head, number);
	struct store_page *fresh = NULL;
	while (!page) {
		if (!fresh) {
			__u64 index = __atomic_fetch_add(&store->pages_used, 1, __ATOMIC_RELAXED);
			if (index >= STORE_PAGES)
				return NULL;
			fresh = &store->pages[index];
			fresh->number = number;
		}
		fresh->next = head;
		if (__atomic_compare_exchange_n(bucket, &head, fresh, 0, __ATOMIC_ACQ_REL,
						__ATOMIC_ACQUIRE))
			page = fresh;
		else
			page = find_page(head, number);
	}
	return &page->frames[frame / 8 % STORE_PAGE_FRAMES];
}

static struct window_slot *slot_at(struct thread_area *area, __u64 depth)
{
	return (struct window_slot *)((char *)area + depth * WINDOW_SCALE);
}

static __u64 *outer_call_of(struct window_slot *slot)
{
	return (__u64 *)((char *)slot + SLOT_OUTER_CALL);
}

/* The third argument is an enum frame_need. */
void runtime_save(const struct routine_call *routine)
{
	struct thread_area *area = own_area();
	struct live_context *context = area->context;
	__u64 depth = routine->second;
	note_depth(&context->depths, area->thread, area->stack_top + depth);
	if (depth >= area->window_floor) {
		if (context != area->sink)
			context->floor = depth;
		if (routine->third >= NEEDS_CONTEXT)
			*slot_at(area, depth) = (struct window_slot){
				context, descriptor_of(routine)->shape.function_id, NO_FUNCTION
			};
		if (routine->third == NEEDS_OUTER_CALL)
			*outer_call_of(slot_at(area, depth)) = area->thread->flow.open_call;
		return;
	}
	struct stored_frame *frame =
		routine->third ? stored_frame(area->store, area->stack_top + depth) : NULL;
	if (frame)
		*frame = (struct stored_frame){ context, area->thread->flow.open_call };
}

/* Makes the frame's context the current one, or its stand-in if it belongs to another tree. */
static struct live_context *adopt(struct live_context *context, const struct shape *shape)
{
	struct thread_area *area = own_area();
	int known = context && context->function_id == shape->function_id;
	if (known && context->root == area->thread->root)
		area->context = context;
	else
		ask_for_context(REQUEST_STAND_IN, known ? CALL_CONTEXT(context->call) : 0, shape,
				0);
	return own_area()->context;
}

/* The third argument says whether the frame has kept a word to put back. */
void runtime_restore(const struct routine_call *routine)
{
	const struct shape *shape = &descriptor_of(routine)->shape;
	__u64 frame_address = own_area()->stack_top + routine->second;
	check_owner(routine->second);
	struct thread_area *area = own_area();
	__u64 depth = frame_address - area->stack_top;
	__u64 outer_call = UNKNOWN_CALL;
	if (depth >= area->window_floor) {
		struct window_slot *slot = slot_at(area, depth);
		__u64 *kept = outer_call_of(slot);
		int inherited = slot->inherited_function_id == shape->function_id;
		*slot = (struct window_slot){ adopt(inherited ? slot->context : NULL, shape),
					      shape->function_id, NO_FUNCTION };
		if (routine->third && !inherited)
			*kept = UNKNOWN_CALL;
		outer_call = *kept;
	} else {
		struct stored_frame lost = {};
		struct stored_frame *frame = stored_frame(area->store, frame_address);
		if (!frame)
			frame = &lost;
		frame->context = adopt(frame->context, shape);
		outer_call = frame->outer_call;
	}
	if (routine->third)
		own_area()->thread->flow.open_call = outer_call;
}

/* A handler has returned. The loader does the rest at the system call, if it is still there. */
void runtime_sigreturn(struct signal_context *saved)
{
	struct thread_area *area = own_area();
	struct return_note note = saved->note;
	saved->note.context = NULL;
	int is_resumed = note.context == saved && note.shown_sp == saved->registers.sp &&
			 note.shown_ip == saved->registers.ip;
	if (is_resumed) {
		saved->registers.sp = note.real_sp;
		saved->registers.ip = note.real_ip;
	}
	if (is_resumed && note.area == area)
		area->context = note.promoted_context;
	else if (is_resumed || !ask(REQUEST_WATCHED, 0, &(struct shape){}, 0))
		sink(area, area->context->function_id);
}

#include "allocations.h"
