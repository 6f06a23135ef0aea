/*
 * What the ptrace backend shares with the runtime, which then makes contexts by itself. The ledger
 * follows the thread states, and its two tables lie in the arena, a chunk at a time, so that they
 * take address space only as they grow. Traced processes can write all of it.
 */
#pragma once

/* The byte of `loader` that the kernel sets when the loader dies. */
#define LEDGER_LOADER_DIED 3
#define LEDGER_IS_PAUSED 44

/* SIGURG, by which the runtime stops for the loader. */
#define RUNTIME_SIGNAL 23

#ifndef __ASSEMBLER__

#include "shared/layout.h"

#include <linux/futex.h>

#define CHUNK_ENTRIES 2048
#define MAX_CHUNKS (1 << 15)
#define LEDGER_BUCKETS 4096

/* A link to an overflow context or a stand-in. Each bucket is a tree, as of struct cached_link. */
struct ledger_link {
	struct link_key key;
	struct link_record record;
	__u32 below[2]; /* Links are numbered from 1. */
};

struct ledger {
	__u32 loader; /* A robust futex, which the loader holds. */
	__u32 link_count;
	struct settings settings;
	struct totals totals;
	/* Each is a chunk's offset in the arena, in units, or 0. */
	__u32 record_chunks[MAX_CHUNKS];
	__u32 link_chunks[MAX_CHUNKS];
	__u32 buckets[LEDGER_BUCKETS];
};

_Static_assert(FUTEX_OWNER_DIED >> 8 * LEDGER_LOADER_DIED, "");
_Static_assert(__builtin_offsetof(struct ledger, settings.is_paused) == LEDGER_IS_PAUSED, "");

/* The offset of a table's entry in the arena, in bytes; 0 if its chunk has not been made. */
static inline __u64 ledger_find(const __u32 *chunks, __u32 index, __u64 size)
{
	if (index / CHUNK_ENTRIES >= MAX_CHUNKS)
		return 0;
	__u64 chunk = __atomic_load_n(&chunks[index / CHUNK_ENTRIES], __ATOMIC_RELAXED);
	return chunk ? chunk * ARENA_UNIT + index % CHUNK_ENTRIES * size : 0;
}

/* The same, but it makes the chunk; 0 if there is no room. The loser of a race wastes its own. */
static inline __u64 ledger_make(struct ledger *ledger, __u32 *chunks, __u32 index, __u64 size)
{
	__u64 offset = ledger_find(chunks, index, size);
	if (offset || index / CHUNK_ENTRIES >= MAX_CHUNKS)
		return offset;
	__u64 units = CHUNK_ENTRIES * size / ARENA_UNIT;
	__u64 chunk = __sync_fetch_and_add(&ledger->totals.arena_used, units);
	if (chunk + units <= ledger->settings.arena_units)
		__sync_val_compare_and_swap(&chunks[index / CHUNK_ENTRIES], 0, chunk);
	return ledger_find(chunks, index, size);
}

#endif
