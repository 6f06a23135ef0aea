/* The memory that promoted code needs in a process. It is mapped as the need grows. */
#pragma once

#include "inject/syscalls.h"
#include "shared/runtime.h"

/* Where the parts of a process's private memory begin. Each has room to grow behind it. */
#define PRIVATE_ADDRESS (ARENA_ADDRESS + (64ULL << 30))
#define SINK_ADDRESS (PRIVATE_ADDRESS + (2ULL << 30)) /* It grows in both directions. */
#define AREAS_ADDRESS (PRIVATE_ADDRESS + (4ULL << 30))
#define STORE_ADDRESS (PRIVATE_ADDRESS + (64ULL << 30))

/* What the threads of a process share. */
struct private_memory {
	struct thread_area abandoned;
	struct thread_state abandoned_state;
	struct mapped_sizes mapped;
	struct linker_note linker_note;
	struct cached_link *no_bucket;
	uint8_t no_links[RECENT_LINKS_OFFSET + 2 * RECENT_LINK_SIZE];
	struct frame_store store; /* Its entries follow. */
};

#define PRIVATE(field) (PRIVATE_ADDRESS + offsetof(struct private_memory, field))

/*
 * These open the injection only if something has to be mapped.
 *
 * The first maps what every process needs, and as much of the arena as is in use. After that it
 * keeps ahead of the arena and of the frame store.
 */
struct error *memory_keep_up(struct injection *injection);
/* Maps room for that many more bytes of the arena. A failure costs the process nothing. */
struct error *memory_make_room(struct injection *injection, uint64_t size);
/* Makes the sink large enough for each function. */
struct error *memory_fit_sink(struct injection *injection, const struct promotion *promotion);
/* Maps the threads' areas up to that address. */
struct error *memory_extend_areas(struct injection *injection, uint64_t end);

/* In bytes: the lower of the task's limits on address space and on data. */
uint64_t memory_limit(const struct task *task);
uint64_t stack_limit(const struct task *task);
