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

void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
	if (count > 1)
		qsort(items, count, size, compare);
}

/* Those that come too early for their place are taken out, sorted, and merged back in. */
void array_sort_nearly_sorted(void *items, size_t count, size_t size,
			      int (*compare)(const void *, const void *))
{
	AUTO(arrfree) char *strays = NULL;
	char *first = items, *kept = first, *end = first + count * size;
	for (char *item = first; item != end; item += size) {
		bool is_stray = kept != first && compare(kept - size, item) > 0;
		memmove(is_stray ? arraddnptr(strays, size) : kept, item, size);
		kept += is_stray ? 0 : size;
	}
	array_sort(strays, arrlenu(strays) / size, size, compare);
	for (size_t left = arrlenu(strays); left;) {
		end -= size;
		if (kept != first && compare(kept - size, strays + left - size) > 0)
			memcpy(end, kept -= size, size);
		else
			memcpy(end, strays + (left -= size), size);
	}
}

void *array_trim(void *array, size_t size)
{
	if (!array)
		return NULL;
	stbds_array_header *header = stbds_header(array);
	header->capacity = header->length;
	header = xrealloc(header, sizeof(*header) + header->length * size);
	return header + 1;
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
