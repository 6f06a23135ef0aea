#include "backend/link_tables.h"

#include "base/array.h"

#include <unistd.h>

enum {
	HASH_BITS = 32
};

static struct link_masks masks_for(uint32_t links)
{
	uint32_t buckets = links < MANY_LINKS ? 2048 : 65536;
	uint32_t recent = links < MANY_LINKS ? 4096 : 16384;
	return (struct link_masks){ buckets - 1, RECENT_LINK_SIZE * (recent - 1),
				    RECENT_LINK_SIZE * (recent - 2) };
}

static uint64_t size_before(struct link_masks masks)
{
	return (masks.bucket + 1ULL) * sizeof(struct cached_link *);
}

static uint64_t size_after(struct link_masks masks)
{
	return RECENT_LINKS_OFFSET + masks.recent + RECENT_LINK_SIZE;
}

uint64_t link_tables_size(uint32_t links)
{
	return size_before(masks_for(links)) + size_after(masks_for(links));
}

struct link_tables link_tables_new(struct arena *arena, uint32_t links)
{
	struct link_masks masks = masks_for(links);
	uint64_t first = arena_take_pages(arena, link_tables_size(links));
	return (struct link_tables){ first ? first + size_before(masks) : 0, masks };
}

bool link_tables_suit(const struct link_tables *tables, uint32_t links)
{
	return tables->masks.bucket >= masks_for(links).bucket;
}

uint64_t link_tables_end(const struct link_tables *tables)
{
	return tables->start ? tables->start + size_after(tables->masks) : 0;
}

bool link_tables_clear(const struct arena *arena, struct link_tables *tables)
{
	tables->masks = masks_for(0);
	uint64_t before = size_before(tables->masks), size = link_tables_size(0);
	AUTO(free) void *zeros = xcalloc(size, 1);
	return pwrite(arena->fd, zeros, size, (off_t)(tables->start - before)) == (ssize_t)size;
}

/* The pointer is the process's, and may be anything. */
static struct cached_link *link_at(const struct arena *arena, const struct cached_link *pointer)
{
	uint64_t offset = (uintptr_t)pointer - ARENA_ADDRESS;
	return offset % ARENA_UNIT ? NULL : arena_to_write(arena, offset, sizeof(*pointer));
}

static struct cached_link **bucket_of(const struct arena *arena, const struct link_tables *tables,
				      uint32_t hash)
{
	return (struct cached_link **)(arena->memory + tables->start) - 1 -
	       (hash & tables->masks.bucket);
}

/* A link that finds no place is only asked for again. */
static void insert(const struct arena *arena, const struct link_tables *tables,
		   struct cached_link *pointer, uint32_t hash)
{
	struct cached_link **place = bucket_of(arena, tables, hash);
	for (int bits = HASH_BITS; bits > 0; bits--, hash <<= 1) {
		struct cached_link *link = link_at(arena, *place);
		if (!link) {
			*place = pointer;
			return;
		}
		place = &link->below[hash >> (HASH_BITS - 1)];
	}
}

void link_tables_move(const struct arena *arena, const struct link_tables *from,
		      const struct link_tables *to)
{
	AUTO(arrfree) struct cached_link **pending = NULL;
	for (uint32_t bucket = 0; bucket <= from->masks.bucket; bucket++)
		arrput(pending, *bucket_of(arena, from, bucket));
	for (uint64_t most = arena_used(arena) / sizeof(struct cached_link);
	     most && arrlenu(pending);) {
		struct cached_link *pointer = arrpop(pending), *link = link_at(arena, pointer);
		if (!link)
			continue;
		for (size_t side = 0; side < COUNT_OF(link->below); side++)
			arrput(pending, TAKE(link->below[side]));
		insert(arena, to, pointer, link_hash(link->call, link->function_id));
		most--;
	}
}
