#include "runtime/store.h"

#include <stddef.h>

static __u32 find_entry(const struct frame_store *store, __u32 link, __u32 number)
{
	while (link && store->entries[link - 1].number != number)
		link = store->entries[link - 1].next;
	return link;
}

/* Returns its link, or 0 if the store is full. */
static __u32 take_entry(const struct thread_area *area)
{
	__u64 used = __atomic_load_n(&area->store->pages_used, __ATOMIC_RELAXED);
	do {
		if (used >= area->mapped->store_pages && used < STORE_PAGES)
			ask_for_memory(area);
		if (used >= area->mapped->store_pages)
			return 0;
	} while (!__atomic_compare_exchange_n(&area->store->pages_used, &used, used + 1, 0,
					      __ATOMIC_RELAXED, __ATOMIC_RELAXED));
	return used + 1;
}

/* Threads add entries without a lock, and none is ever removed. */
static __u32 entry_for(const struct thread_area *area, __u64 frame)
{
	struct frame_store *store = area->store;
	__u32 number = frame / STORE_PAGE_SPAN;
	__u32 *bucket = &store->buckets[(number * LINK_HASH_FACTOR >> 16) % STORE_BUCKETS];
	__u32 head = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
	__u32 found = find_entry(store, head, number);
	__u32 fresh = found ? 0 : take_entry(area);
	while (!found && fresh) {
		store->entries[fresh - 1] = (struct store_entry){ number, head, 0 };
		found = __atomic_compare_exchange_n(bucket, &head, fresh, 0, __ATOMIC_ACQ_REL,
						    __ATOMIC_ACQUIRE)
				? fresh
				: find_entry(store, head, number);
	}
	return found;
}

/* An owner is a tree, and where its thread's area is. */
#define SHARED_PAGE (~0ULL)
#define AREA_ALIGNMENT 2048

static __u64 as_owner(const struct thread_area *area)
{
	return (__u64)area->thread->root << 32 |
	       ((__u64)area - (__u64)area->abandoned) / AREA_ALIGNMENT;
}

static struct thread_area *area_of_owner(const struct thread_area *area, __u64 owner)
{
	return (struct thread_area *)((char *)area->abandoned +
				      (__u64)(__u32)owner * AREA_ALIGNMENT);
}

/*
 * A copy takes a slot's context for its own tree's, so it may read a page only while a
 * single tree has frames there. When that tree has left its thread, as after a fork, the next one
 * takes the page over, and the frames that it finds come to the runtime once each.
 */
static void claim_page(struct thread_area *area, struct store_entry *entry, struct store_page *page)
{
	__u64 own = as_owner(area), owner = __atomic_load_n(&entry->owner, __ATOMIC_ACQUIRE), next;
	do {
		if (owner == own || owner == SHARED_PAGE)
			return;
		int is_rival = owner && as_owner(area_of_owner(area, owner)) == owner &&
			       owner >> 32 != own >> 32;
		next = is_rival || !area->thread->root ? SHARED_PAGE : own;
	} while (!__atomic_compare_exchange_n(&entry->owner, &owner, next, 0, __ATOMIC_SEQ_CST,
					      __ATOMIC_ACQUIRE));
	if (!owner)
		return;
	__atomic_store_n(&area_of_owner(area, owner)->side.own_size, 0, __ATOMIC_SEQ_CST);
	for (int i = 0; next == own && owner >> 32 != own >> 32 && i < STORE_PAGE_SPAN / 8; i++)
		if (page->slots[i].function_id)
			page->slots[i].function_id = NO_FUNCTION;
}

static struct window_slot *slot_in_page(struct store_page *page, __u64 frame)
{
	return (struct window_slot *)((char *)page->slots + frame % STORE_PAGE_SPAN * WINDOW_SCALE);
}

/* It lies above the thread's own stack, below that, or in the part that its window lacks. */
static void open_side_window(struct thread_area *area, const struct store_entry *entry,
			     struct store_page *page, __u64 frame)
{
	__u64 top = area->stack_top, bottom = top - area->thread->stack_size;
	__u64 start = frame - frame % STORE_PAGE_SPAN, end = start + STORE_PAGE_SPAN;
	const __u64 borders[] = { bottom, top + area->window_floor, top };
	for (size_t i = 0; i < sizeof(borders) / sizeof(*borders); i++) {
		if (borders[i] > start && borders[i] <= frame)
			start = borders[i];
		if (borders[i] < end && borders[i] > frame)
			end = borders[i];
	}
	if (!area->thread->root)
		return;
	volatile struct side_window *side = &area->side;
	close_side_window(area);
	side->root = area->thread->root;
	side->start = start - top;
	side->bias = ((__u64)slot_in_page(page, start) - (__u64)area) / WINDOW_SCALE;
	side->size = frame >= bottom && frame < top ? 0 : end - start;
	if (__atomic_load_n(&entry->owner, __ATOMIC_RELAXED) != as_owner(area))
		return;
	__atomic_store_n(&side->own_size, end - start, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&entry->owner, __ATOMIC_SEQ_CST) != as_owner(area))
		side->own_size = 0;
}

struct window_slot *stored_slot(struct thread_area *area, __u64 frame)
{
	__u32 link = entry_for(area, frame);
	if (!link)
		return NULL;
	struct store_entry *entry = &area->store->entries[link - 1];
	struct store_page *page = &area->store_pages[link - 1];
	claim_page(area, entry, page);
	if (area->probation)
		area->probation--;
	else
		open_side_window(area, entry, page, frame);
	return slot_in_page(page, frame);
}

static __u64 rest_of_page(__u64 frame)
{
	return STORE_PAGE_SPAN - frame % STORE_PAGE_SPAN;
}

static void copy_slot(struct window_slot *to, const struct window_slot *from)
{
	if (from->context || from->return_offset)
		*to = (struct window_slot){ from->context, NO_FUNCTION, { from->return_offset } };
}

/*
 * A page has a slot of its own for its first frame's outer call. That may be stale, so it does not
 * take a frame's place.
 */
void store_copy(struct thread_area *area, __u64 from, __u64 to, __u64 size)
{
	for (__u64 step; size; from += step, to += step, size -= step) {
		step = rest_of_page(from) < rest_of_page(to) ? rest_of_page(from)
							     : rest_of_page(to);
		step = step < size ? step : size;
		const struct window_slot *old = stored_slot(area, from);
		struct window_slot *new = stored_slot(area, to);
		if (!old || !new)
			return;
		if (holds_outer_call(&old[-1]) && (!new[-1].context || holds_outer_call(&new[-1])))
			copy_slot(&new[-1], &old[-1]);
		for (__u64 i = 0; i < step / sizeof(from); i++)
			copy_slot(&new[i], &old[i]);
	}
}
