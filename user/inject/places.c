/*
 * The best place is just below the object. Each call goes there and back, and on AMD's Zen 5 a loop
 * of calls may take three times as long if that is several MiB away. But the lowest addresses stay
 * empty, so that a stray pointer still faults. More guesses spare reading the process's map: just
 * below the latest copy, so that small libraries share one mapping; a step further down; and well
 * below the object, where the kernel will not look for room soon. If all are taken, any hole within
 * reach will do, above the object or below it.
 */
#include "inject/places.h"

#include "linux/procfs.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
	LOWEST_PLACE = 1 << 20,
	USUAL_DISTANCE = 256 << 20,
	PLACE_STEP = 32 << 20, /* More than the stretch of distances that relays cannot serve. */
	STACK_GUARD = 2 << 20,
};

/* Below the shadow that AddressSanitizer gives the lowest addresses, and far above the heap's
 * start. */
static const uint64_t LOW_PLACES_END = 0x7c000000;
static const uint64_t REACH = INT32_MAX & PAGE_MASK;

struct search {
	struct injection *injection;
	struct range object;
	uint64_t size;
	int64_t address; /* -1 until it is mapped. */
};

/* True if the search is over: the place that ends there is mapped, or mapping does not work. */
static bool try_place(struct search *search, uint64_t end)
{
	const struct range object = search->object;
	uint64_t alignment = search->size % HUGE_PAGE ? PAGE_SIZE : HUGE_PAGE;
	uint64_t start = (end - search->size) / alignment * alignment;
	struct range place = { start, start + search->size };
	if (end < LOWEST_PLACE + search->size + alignment ||
	    MAX(place.end, object.end) - MIN(place.start, object.start) > REACH ||
	    !relays_can_serve(object, place))
		return false;
	search->address =
		INJECT(search->injection, SYS_mmap, start, search->size, PROT_READ | PROT_EXEC,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1);
	return search->address >= 0 || errno != EEXIST;
}

static bool try_guesses(struct search *search)
{
	const struct mapping *mappings = search->injection->task->process->space->mappings;
	size_t latest = arrlenu(mappings);
	while (latest && !mappings[latest - 1].copy.end)
		latest--;
	uint64_t start = search->object.start;
	uint64_t below = latest ? mappings[latest - 1].copy.start : 0;
	return (start >= LOW_PLACES_END && try_place(search, start)) || try_place(search, below) ||
	       try_place(search, below - MIN(below, PLACE_STEP)) ||
	       try_place(search, start < LOW_PLACES_END ? LOW_PLACES_END : start - USUAL_DISTANCE);
}

static uint64_t room_for_stack(const struct task *task)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };
	prlimit(task->tid, RLIMIT_STACK, NULL, &limit);
	return MIN(limit.rlim_cur, REACH) + STACK_GUARD;
}

/* From the top down, since the heap grows into the bottom of its hole. */
static bool try_hole(struct search *search, struct hole hole)
{
	uint64_t kept = hole.is_below_stack ? room_for_stack(search->injection->task) : 0;
	uint64_t top = MIN(hole.end - MIN(kept, hole.end), search->object.start + REACH);
	uint64_t bottom = MAX(hole.start, search->object.end - MIN(search->object.end, REACH));
	for (uint64_t end = top; end >= bottom + search->size; end -= MIN(end, PLACE_STEP))
		if (try_place(search, end))
			return true;
	return false;
}

static bool try_holes(struct search *search)
{
	AUTO(arrfree)
	struct hole *holes =
		procfs_holes(search->injection->task->tid, search->object.start + REACH);
	size_t below = 0;
	while (below < arrlenu(holes) && holes[below].end <= search->object.start)
		below++;
	for (size_t i = below; i-- > 0;)
		if (try_hole(search, holes[i]))
			return true;
	for (size_t i = below; i < arrlenu(holes); i++)
		if (holes[i].start >= search->object.end && try_hole(search, holes[i]))
			return true;
	return false;
}

int64_t map_near(struct injection *injection, struct range object, uint64_t size)
{
	struct search search = { injection, object, (size + PAGE_SIZE - 1) & PAGE_MASK, -1 };
	if (!try_guesses(&search) && !try_holes(&search))
		errno = ENOMEM;
	return search.address;
}
