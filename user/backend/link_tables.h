/*
 * The tables in which promoted code finds the links of its open calls; shared/runtime.h has their
 * layout. A large program has a hundred thousand links, and misses the cache at each step of a
 * search. But large tables would take a page for each link of a small thread. So they begin small,
 * and a tree that fills them gets larger ones.
 */
#pragma once

#include "backend/arena.h"
#include "shared/runtime.h"

struct link_tables {
	uint64_t start; /* In the arena, and after the buckets; or 0 for none. */
	struct link_masks masks;
};

/* For so many links. There are none if the arena is full. */
struct link_tables link_tables_new(struct arena *arena, uint32_t links);
uint64_t link_tables_size(uint32_t links);
bool link_tables_suit(const struct link_tables *tables, uint32_t links);
uint64_t link_tables_end(const struct link_tables *tables);
/* It makes them as small as new ones, too. False if they could not be written. */
bool link_tables_clear(const struct arena *arena, struct link_tables *tables);
/* Into empty ones. No thread may be using either. */
void link_tables_move(const struct arena *arena, const struct link_tables *from,
		      const struct link_tables *to);
