/* Growable arrays and hash maps (stb_ds), and the few helpers that it lacks. NULL is empty. */
#pragma once

#include "base/alloc.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define STBDS_REALLOC(context, memory, size) xrealloc(memory, size)
#define STBDS_FREE(context, memory) xfree(memory)
#include <stb/stb_ds.h>

/* An index that refers to nothing. */
#define NO_INDEX UINT32_MAX

#define COUNT_OF(fixed_array) (sizeof(fixed_array) / sizeof((fixed_array)[0]))
/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Points `item` at each element in turn. The array must not grow meanwhile. */
#define FOR_EACH(item, array)                                                                      \
	for (__typeof__((array)[0]) *item = (array),                                               \
				    *item##_end = item ? item + arrlenu(array) : item;             \
	     item != item##_end; item++)

/* Shortens an array and keeps its memory. */
#define arrtruncate(array, count)                                                                  \
	((array) ? (void)(stbds_header(array)->length = (count)) : (void)0)
#define arrclear(array) arrtruncate(array, 0)
/* Adds all the elements of another array. */
#define arrappend(array, more)                                                                     \
	(arrlenu(more) ? (void)memcpy(arraddnptr(array, arrlenu(more)), more,                      \
				      arrlenu(more) * sizeof(*(array)))                            \
		       : (void)0)
/* Gives back the room that an array has grown for and not used. */
#define arrtrim(array) ((array) = array_trim(array, sizeof(*(array))))
void *array_trim(void *array, size_t size);

#define ARRAY_SORT(array, compare) array_sort(array, arrlenu(array), sizeof(*(array)), compare)

/* Equal items keep their order. */
void array_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Several times as fast, where a number can stand for each item. */
void numbers_sort(uint64_t *numbers, size_t count);

/* Moves each item to its place in the map, which has them all, with no second array. */
void array_permute(void *items, size_t size, const uint32_t *map, size_t count);

void strings_free(char **strings);	 /* The array, and each string in it. */
void auto_arrfree(void *array_variable); /* AUTO(arrfree), for any array. */
