/*
 * Renews a thread's lease (shared/leases.h) after it has had to ask for a context.
 *
 * The includer declares what host.h does, so that a test can stand in.
 */
#pragma once

#include "shared/leases.h"

/* A number that is left unused costs a thread the credit that so many contexts have earned it. */
#define WASTE_PRICE 4
#define FIRST_LEASE_PRICE 64
#define SLOTS_AT_ONCE 4

struct renewal {
	__u32 first;
	__u32 slots;
	__u32 taken_end;
	__u32 lessee;
	__u32 has_failed;
};

/* A record is missing if this is a signal handler, which has interrupted its writing. */
static long import_some(__u32 round, struct renewal *renewal)
{
	struct lease_slot slots[SLOTS_AT_ONCE];
	__u32 index = round * SLOTS_AT_ONCE;
	bpf_copy_from_user(slots, sizeof(slots),
			   (void *)(ARENA_ADDRESS + lease_slot_offset(renewal->slots, index)));
	for (int i = 0; i < SLOTS_AT_ONCE; i++) {
		__u32 id = renewal->first + (index + i - renewal->first) % LEASE_IDS;
		struct context_record *place = place_of_record(id);
		if (!place)
			continue;
		lease_import(place, id, &slots[i]);
		renewal->has_failed |= place->kind == RECORD_UNUSED && id < renewal->taken_end;
	}
	return 0;
}

static long reserve_next(__u32 round, struct renewal *renewal)
{
	struct context_record *place = place_of_record(renewal->first + round);
	if (place)
		place->lessee = renewal->lessee;
	renewal->has_failed |= !place;
	return 0;
}

static __always_inline int pay_for_lease(struct lease *lease, union run ids)
{
	__u32 unused = ids.end - ids.next < LEASE_IDS ? ids.end - ids.next : LEASE_IDS;
	__u64 price = ids.end ? WASTE_PRICE * unused : FIRST_LEASE_PRICE;
	__u64 credit = ++lease->credit + (ids.end ? LEASE_IDS - unused : 0);
	if (credit < price)
		return 0;
	lease->credit = credit - price;
	return 1;
}

static __always_inline void renew_room(struct lease *lease, struct lease_view *view)
{
	if (!lease->slots)
		lease->slots = arena_take(LEASE_IDS * sizeof(struct lease_slot) / ARENA_UNIT);
	view->slots = lease->slots;
	if (view->room.end - view->room.next >= LEASE_ROOM / 16)
		return;
	__u32 start = arena_take(LEASE_ROOM);
	view->room = (union run){ { start, start ? start + LEASE_ROOM : 0 } };
}

RULE int renew_lease(struct thread_state *thread, __u32 index)
{
	struct lease *lease = &leases[index % MAX_THREADS];
	if (!thread || is_full() || !pay_for_lease(lease, thread->lease.ids))
		return 0;
	struct renewal renewal = { lease->first, lease->slots, thread->lease.ids.next, index + 1,
				   0 };
	if (lease->first)
		bpf_loop(LEASE_IDS / SLOTS_AT_ONCE, import_some, &renewal, 0);
	if (renewal.has_failed)
		return 0;
	renew_room(lease, &thread->lease);
	/* The loader may look meanwhile, and an empty run tells it that lower numbers can still
	 * come. */
	__u32 below = totals.contexts;
	*(volatile __u64 *)&thread->lease.ids.word = (union run){ { below, below } }.word;
	renewal.first = lease->first = __sync_fetch_and_add(&totals.contexts, LEASE_IDS) + 1;
	__sync_fetch_and_add(&totals.memory_used, LEASE_IDS * sizeof(struct context_record));
	bpf_loop(LEASE_IDS, reserve_next, &renewal, 0);
	union run ids = { { renewal.first, renewal.first + LEASE_IDS } };
	thread->lease.ids.word = renewal.has_failed || !lease->slots ? 0 : ids.word;
	return 0;
}
