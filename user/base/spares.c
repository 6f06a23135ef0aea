#include "base/spares.h"

#include <malloc.h>
#include <stdlib.h>

/* Sizes are rounded to their highest three bits. */
enum {
	SMALLEST_BITS = 6,
	LARGEST_BITS = 18,
	STEP_BITS = 2,
	STEPS = 1 << STEP_BITS,
	CLASSES = (LARGEST_BITS - SMALLEST_BITS) * STEPS + 1,
	MOST_KEPT = 2 << 20,
};

struct spare {
	struct spare *next;
};

static __thread struct {
	int depth;
	size_t kept; /* In bytes. */
	struct spare *lists[CLASSES];
} spares;

/* AddressSanitizer has to see every block freed. */
#if defined(__SANITIZE_ADDRESS__)
#define IS_SANITIZED 1
#elif defined(__has_feature)
#define IS_SANITIZED __has_feature(address_sanitizer)
#else
#define IS_SANITIZED 0
#endif

static bool is_on(void)
{
	return spares.depth && !IS_SANITIZED;
}

static size_t size_of_class(size_t rank)
{
	return (STEPS + rank % STEPS) << (SMALLEST_BITS - STEP_BITS + rank / STEPS);
}

/* The largest that is not above the size, which must be at least the smallest. */
static size_t class_within(size_t size)
{
	int bits = 63 - __builtin_clzl(size);
	return (size_t)(bits - SMALLEST_BITS) * STEPS + (size >> (bits - STEP_BITS)) % STEPS;
}

void spares_begin(void)
{
	spares.depth++;
}

void spares_end(void)
{
	if (--spares.depth)
		return;
	for (size_t rank = 0; rank < CLASSES; rank++) {
		for (struct spare *spare; (spare = spares.lists[rank]); free(spare))
			spares.lists[rank] = spare->next;
	}
	spares.kept = 0;
}

void *spares_take(size_t size)
{
	if (!is_on() || size > 1 << LARGEST_BITS)
		return NULL;
	size_t rank = size <= 1 << SMALLEST_BITS ? 0 : class_within(size - 1) + 1;
	struct spare *spare = spares.lists[rank];
	if (!spare)
		return malloc(size_of_class(rank));
	spares.lists[rank] = spare->next;
	spares.kept -= size_of_class(rank);
	return spare;
}

bool spares_keep(void *block)
{
	size_t size = is_on() && block ? malloc_usable_size(block) : 0;
	size_t rank = size < 1 << SMALLEST_BITS ? CLASSES : class_within(size);
	if (rank >= CLASSES || spares.kept + size > MOST_KEPT)
		return false;
	struct spare *spare = block;
	spare->next = spares.lists[rank];
	spares.lists[rank] = spare;
	spares.kept += size_of_class(rank);
	return true;
}
