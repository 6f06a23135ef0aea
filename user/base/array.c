#include <stddef.h>

/* stb_ds's hashes shift bytes into the sign bit of an int, which GCC and clang both define. */
#define SHIFTS_INTO_SIGN __attribute__((no_sanitize("shift")))
SHIFTS_INTO_SIGN size_t stbds_hash_bytes(void *p, size_t len, size_t seed);
SHIFTS_INTO_SIGN static size_t stbds_siphash_bytes(void *p, size_t len, size_t seed);
/* Its blocks of strings end in an array that is longer than declared. */
struct stbds_string_arena;
__attribute__((no_sanitize("bounds"))) char *stbds_stralloc(struct stbds_string_arena *a,
							    char *str);

#define STB_DS_IMPLEMENTATION
#include "base/array.h"

#include <string.h>
#include <sys/param.h>

enum {
	MOST_COPIED = 64 << 10
};

/* It takes no branch that depends on the numbers. */
static void merge_numbers(const uint64_t *left, const uint64_t *middle, const uint64_t *end,
			  uint64_t *out)
{
	const uint64_t *right = middle;
	while (left < middle && right < end) {
		bool takes_right = *right < *left;
		*out++ = takes_right ? *right : *left;
		right += takes_right;
		left += !takes_right;
	}
	const uint64_t *rest = left < middle ? left : right;
	for (const uint64_t *last = left < middle ? middle : end; rest < last;)
		*out++ = *rest++;
}

void numbers_sort(uint64_t *numbers, size_t count)
{
	AUTO(free) uint64_t *spare = xrealloc(NULL, count * sizeof(*spare));
	uint64_t *from = numbers, *to = spare;
	for (size_t width = 1; width < count; width *= 2) {
		for (size_t first = 0; first < count; first += 2 * width)
			merge_numbers(from + first, from + MIN(first + width, count),
				      from + MIN(first + 2 * width, count), to + first);
		uint64_t *merged = to;
		to = from;
		from = merged;
	}
	if (from != numbers)
		memcpy(numbers, from, count * sizeof(*numbers));
}

/*
 * Most arrays are nearly in order. So the items that are not are taken out, sorted, and merged back
 * in.
 */
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count < 2)
		return;
	AUTO(arrfree) char *strays = NULL;
	char *first = items, *kept = first + size, *end = first + count * size;
	for (char *item = kept; item != end; item += size) {
		bool is_stray = compare(kept - size, item) > 0;
		if (is_stray || strays)
			memcpy(is_stray ? arraddnptr(strays, size) : kept, item, size);
		kept += is_stray ? 0 : size;
	}
	if (strays)
		qsort(strays, arrlenu(strays) / size, size, compare);
	for (size_t left = arrlenu(strays); left;) {
		end -= size;
		if (kept != first && compare(kept - size, strays + left - size) > 0)
			memcpy(end, kept -= size, size);
		else
			memcpy(end, strays + (left -= size), size);
	}
}

/* A cycle leads all over the array, so its items are fetched some steps ahead. */
void array_permute(void *items, size_t size, const uint32_t *map, size_t count)
{
	enum {
		AHEAD = 8
	};
	AUTO(free) bool *has_moved = xcalloc(count, sizeof(bool));
	AUTO(free) char *room = xmalloc(2 * size);
	char *all = items;
	for (size_t first = 0; first < count; first++) {
		char *held = room, *next = room + size;
		if (has_moved[first] || map[first] == first)
			continue;
		size_t ahead = first;
		for (int step = 0; step < AHEAD; step++)
			ahead = map[ahead];
		memcpy(held, all + first * size, size);
		for (size_t i = first; !has_moved[i]; i = map[i], ahead = map[ahead]) {
			char *free_room = held;
			__builtin_prefetch(all + ahead * size);
			__builtin_prefetch(all + ahead * size + size - 1);
			has_moved[i] = true;
			memcpy(next, all + map[i] * size, size);
			memcpy(all + map[i] * size, held, size);
			held = next;
			next = free_room;
		}
	}
}

void *array_trim(void *array, size_t size)
{
	if (!array)
		return NULL;
	stbds_array_header *header = stbds_header(array);
	size_t bytes = sizeof(*header) + header->length * size;
	header->capacity = header->length;
	/* A small block that shrank would leave a hole, and be of no use as a spare. */
	if (bytes > MOST_COPIED)
		return (stbds_array_header *)xrealloc(header, bytes) + 1;
	stbds_array_header *copy = memcpy(xmalloc(bytes), header, bytes);
	xfree(header);
	return copy + 1;
}

void strings_free(char **strings)
{
	FOR_EACH(string, strings)
		free(*string);
	arrfree(strings);
}

void auto_arrfree(void *array_variable)
{
	char **array = array_variable;
	arrfree(*array);
}
