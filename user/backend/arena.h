/*
 * What every promoted process maps: the arena, which holds its counters, and the runtime.
 *
 * The arena is a memfd, which the backend allocates from and never touches. It takes
 * memory only where it is used, and a process maps only as much of it as is in use.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "shared/layout.h"

#include <pthread.h>

/* See warmer.c. */
struct warmer {
	pthread_t thread;
	bool has_thread;
	bool must_stop;
};

struct arena {
	int fd;
	char *memory;
	uint64_t size;
	uint64_t taken; /* By arena_take_pages. */
	struct totals *totals;
	int runtime_fd;
	struct warmer warmer;
};

uint64_t arena_size_for(uint64_t max_memory);
/* The caller owns *out. */
struct error *arena_open(uint64_t size, struct totals *totals, struct arena **out);
void arena_close(struct arena *arena); /* NULL is fine. */
DEFINE_AUTO(arena_close, struct arena *)

/* In bytes. */
uint64_t arena_used(const struct arena *arena);
/* Returns the offset of whole pages, or 0 if there is no room. */
uint64_t arena_take_pages(struct arena *arena, uint64_t size);
/* NULL unless the arena holds all of it. */
const void *arena_at(const struct arena *arena, uint64_t offset, uint64_t size);
void *arena_to_write(const struct arena *arena, uint64_t offset, uint64_t size);

/* When a process has asked for more of the arena. It does nothing for a small one. */
void warmer_start(struct arena *arena);
void warmer_stop(struct arena *arena);

uint64_t runtime_size(void);
/* The offset of a routine, or of a SYMBOL_*. */
uint32_t runtime_symbol(unsigned int index);
