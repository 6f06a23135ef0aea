/* Lists of ranges of addresses. */
#include "binary/internal.h"

void drop_overlaps(void *array, size_t size, int (*compare)(const void *, const void *))
{
	char *items = array;
	size_t kept = 0;
	uint64_t end = 0;
	array_sort(items, arrlenu(items), size, compare);
	for (size_t i = 0; i < arrlenu(items); i++) {
		const struct range *range = (const void *)(items + i * size);
		if (range->start < end)
			continue;
		end = range->end;
		memmove(items + kept++ * size, range, size);
	}
	arrtruncate(items, kept);
}

bool ranges_hold(const struct range *ranges, uint64_t vaddr)
{
	FOR_EACH(range, ranges)
		if (range_holds(*range, vaddr))
			return true;
	return false;
}
