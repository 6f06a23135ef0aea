/*
 * With the ptrace backend the runtime answers its own requests, since a stop takes a hundred times
 * as long. This is the host of the shared rules there. Threads and signal handlers come here at any
 * moment, so there is no lock, and an entry is published by its last store.
 */
#include "runtime/area.h"
#include "shared/ledger.h"

#include <asm/errno.h>
#include <asm/unistd.h>
#include <stddef.h>

/* In entry.S. */
long bare_syscall(long first, __u64 second, long third, long fourth, long number);

#define TOTALS (runtime_ledger->totals)
#define SETTINGS (runtime_ledger->settings)
#define RULE static __attribute__((noinline))
#define REPEAT(most, function, data)                                                               \
	for (__u32 round = 0; round < (most) && !function(round, data); round++) {                 \
	}

#pragma GCC diagnostic ignored "-Wunused-function"
#include "shared/requests.h"

static void *entry_at(__u64 offset, __u64 size)
{
	const struct thread_area *area = own_area();
	if (offset + size > area->mapped->arena)
		ask_for_memory(area);
	return offset && offset + size <= area->mapped->arena ? area->arena + offset : NULL;
}

#define FIND(type, chunks, index)                                                                  \
	((type *)entry_at(ledger_find(runtime_ledger->chunks, index, sizeof(type)), sizeof(type)))
#define MAKE(type, chunks, index)                                                                  \
	((type *)entry_at(                                                                         \
		ledger_make(runtime_ledger, runtime_ledger->chunks, index, sizeof(type)),          \
		sizeof(type)))

static struct context_record *record_at(__u32 id)
{
	return FIND(struct context_record, record_chunks, id);
}

static int store_record(__u32 id, const struct context_record *record)
{
	struct context_record *place = id < SETTINGS.context_capacity
					       ? MAKE(struct context_record, record_chunks, id)
					       : NULL;
	if (!place)
		return 0;
	struct context_record unpublished = *record;
	unpublished.kind = RECORD_UNUSED;
	*place = unpublished;
	__atomic_store_n(&place->kind, record->kind, __ATOMIC_RELEASE);
	return 1;
}

static int has_key(const struct ledger_link *link, const struct link_key *key)
{
	return link->key.call == key->call && link->key.function_id == key->function_id &&
	       link->key.root == key->root;
}

/* Where the link's number is, or belongs. NULL if the way leads out of reach. */
static __u32 *place_of(const struct link_key *key)
{
	const __u64 golden_ratio = 0x9e3779b97f4a7c15;
	__u64 hash = (key->call * golden_ratio + ((__u64)key->root << 24) + key->function_id) *
		     golden_ratio;
	__u32 *place = &runtime_ledger->buckets[(hash >> 20) % LEDGER_BUCKETS];
	for (__u32 number; (number = __atomic_load_n(place, __ATOMIC_ACQUIRE)); hash <<= 1) {
		struct ledger_link *link = FIND(struct ledger_link, link_chunks, number);
		if (!link)
			return NULL;
		if (has_key(link, key))
			break;
		place = &link->below[hash >> 63];
	}
	return place;
}

static struct link_record *link_at(const struct link_key *key)
{
	const __u32 *place = place_of(key);
	__u32 number = place ? __atomic_load_n(place, __ATOMIC_ACQUIRE) : 0;
	struct ledger_link *link = number ? FIND(struct ledger_link, link_chunks, number) : NULL;
	return link && has_key(link, key) ? &link->record : NULL;
}

static int store_link(const struct link_key *key, const struct link_record *link)
{
	__u32 number = __sync_add_and_fetch(&runtime_ledger->link_count, 1);
	struct ledger_link *entry = MAKE(struct ledger_link, link_chunks, number);
	if (!entry)
		return 0;
	*entry = (struct ledger_link){ *key, *link, {} };
	while (!link_at(key)) {
		__u32 *place = place_of(key);
		if (!place)
			return 0;
		__sync_val_compare_and_swap(place, 0, number);
	}
	return 1;
}

static void lose_function(__u32 function_id)
{
	own_area()->arena[function_id % SUNK_PROCS] = 1;
}

/* The loader takes a fault away. Once it has let go, a call that is bound to fail shows one. */
static __u64 peek(__u64 address)
{
	if (!own_area()->thread->detached_id)
		return guarded_read(address);
	int is_mapped = bare_syscall(-1, address, 0, 8, __NR_rt_sigprocmask) == -EINVAL;
	return is_mapped ? *(const __u64 *)address : 0;
}

/* Threads and processes that began after the loader let go have the state of their parent. */
static int is_known(const struct thread_state *thread)
{
	return !thread->detached_id || thread->detached_id == bare_syscall(0, 0, 0, 0, __NR_gettid);
}

/* request_trap jumps here. */
void runtime_answer(__u64 request, __u64 argument, __u64 function, __u64 units, __u64 caller)
{
	struct thread_state *thread = own_area()->thread;
	if (runtime_ledger->loader & FUTEX_OWNER_DIED)
		return;
	if (is_known(thread))
		answer(thread, request, argument, function, units, caller);
	else
		__sync_fetch_and_add(&TOTALS.lost_hits, 1);
}
