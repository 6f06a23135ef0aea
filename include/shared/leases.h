/*
 * A trap costs several times as much as making a context. So BPF leases a thread that asks for many
 * a run of numbers and some room in the arena, with which the runtime makes the ordinary ones by
 * itself (runtime/leases.h). It writes their records to slots in the arena. Whoever needs a record
 * first, be it BPF or the loader, checks it and copies it to its place. The slots are used again
 * only when all have been copied.
 */
#pragma once

#include "shared/layout.h"

#define LEASE_IDS 64
#define LEASE_ROOM ((64 << 10) / ARENA_UNIT)

/* Number n has slot n % LEASE_IDS. */
struct lease_slot {
	struct context_record record;
	__u32 id; /* It is written last. */
};

/* One for each thread state. No traced process can write it. */
struct lease {
	__u32 slots; /* In the arena, in units; or 0. */
	__u32 first; /* Of the latest run of numbers; or 0. */
	__u64 credit;
};

_Static_assert(MAX_THREADS < 1 << 16, "A record has to name its lessee");

/* In bytes from the start of the arena. */
static inline __u64 lease_slot_offset(__u64 slots, __u32 id)
{
	return slots * ARENA_UNIT + id % LEASE_IDS * sizeof(struct lease_slot);
}

/* `slot` is a copy. If the place has been filled since it was taken, it may be of a later lease. */
static inline void lease_import(struct context_record *place, __u32 id,
				const struct lease_slot *slot)
{
	volatile struct context_record *filled = place;
	const struct context_record *record = &slot->record;
	if (filled->kind != RECORD_UNUSED || slot->id != id || record->kind == RECORD_CONTEXT ||
	    !record_is_sound(record, id))
		return;
	filled->parent = record->parent;
	filled->site = record->site;
	filled->function_id = record->function_id;
	filled->root = record->root;
	filled->origin = record->origin;
	filled->offset = record->offset;
	filled->link_offset = record->link_offset;
	filled->kind = record->kind;
}
