/*
 * Analysis makes and frees a dozen small arrays for each function, many of them beyond what the C
 * library caches for a thread. So a thread that works through many keeps the blocks that it frees
 * by xfree, and takes them again for xcalloc and xrealloc. They stay ordinary blocks of malloc's.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In pairs, which may nest. The outermost end frees the thread's spares. */
void spares_begin(void);
void spares_end(void);

/*
 * A block of at least that size; NULL if the thread keeps none of that size, or memory has run out.
 */
void *spares_take(size_t size);
/* False if the caller has to free the block. */
bool spares_keep(void *block);
