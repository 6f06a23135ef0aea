/* Arrays that are sorted by an address. */
#pragma once

#include "base/array.h"

#include <stddef.h>

/* How many elements have `field` below the key: the index of the first that has not. */
#define COUNT_BELOW(array, field, key)                                                             \
	count_below(array, arrlenu(array), sizeof(*(array)),                                       \
		    offsetof(__typeof__(*(array)), field), key)

/* The last element whose `field` is not above the key, or NULL. */
#define LAST_UP_TO(array, field, key)                                                              \
	({                                                                                         \
		size_t count_ = COUNT_BELOW(array, field, (key) + 1);                              \
		count_ ? &(array)[count_ - 1] : NULL;                                              \
	})

static inline size_t count_below(const void *items, size_t count, size_t size, size_t offset,
				 uint64_t key)
{
	size_t low = 0;
	while (count) {
		size_t half = count / 2;
		const uint64_t *value =
			(const void *)((const char *)items + (low + half) * size + offset);
		low += *value < key ? count - half : 0;
		count = half;
	}
	return low;
}

/* The same in any order: how many elements are not after the key, which is like one of them. */
#define COUNT_UP_TO(array, key, compare)                                                           \
	count_up_to(array, arrlenu(array), sizeof(*(array)), key, compare)

static inline size_t count_up_to(const void *items, size_t count, size_t size, const void *key,
				 int (*compare)(const void *, const void *))
{
	size_t low = 0;
	for (; count; count /= 2)
		low += -(size_t)(compare((const char *)items + (low + count / 2) * size, key) <=
				 0) &
		       (count - count / 2);
	return low;
}

/* Orders addresses, or structs that begin with one. */
static inline int compare_leading_address(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
