/*
 * Address space counts against `ulimit -v`, and mlockall makes all of it resident. So each part
 * starts small, at an address of its own, and is extended in place: before the loader hands out
 * something that is not mapped, and when the runtime traps because it has come to an end.
 *
 * That takes injected calls, which a seccomp filter may punish, and which end when the loader lets
 * go of a process. A process that could come to either gets its memory ahead of time.
 */
#include "inject/memory.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
	LEAST_SINK = 64 << 10,
	LEAST_ARENA_ROOM = 256 << 10,
	LEAST_STORE_PAGES = 2,
	MOST_SPARE_AREAS = 64 << 20,
};

/* What a process gets before it needs it. */
struct advance {
	uint64_t arena;
	uint64_t areas;
	uint64_t store_pages;
};

static uint64_t limit_of(const struct task *task, int resource)
{
	struct rlimit limit;
	return prlimit(task->tid, resource, NULL, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

uint64_t memory_limit(const struct task *task)
{
	uint64_t addresses = limit_of(task, RLIMIT_AS), data = limit_of(task, RLIMIT_DATA);
	return MIN(addresses, data);
}

uint64_t stack_limit(const struct task *task)
{
	return limit_of(task, RLIMIT_STACK);
}

static struct advance advance_for(const struct task *task)
{
	const struct space_habits *habits = &task->process->space->memory_habits;
	if (!habits->may_forbid_growth)
		return (struct advance){ 0 };
	if (habits->may_lock || habits->may_limit || memory_limit(task) != RLIM_INFINITY)
		return (struct advance){ 24 << 20, 16 << 20, 16 };
	return (struct advance){ UINT64_MAX, 2ULL << 30, 8192 };
}

static uint64_t whole_pages(uint64_t size)
{
	return (size + PAGE_SIZE - 1) & PAGE_MASK;
}

static struct error *map_private(struct injection *injection, uint64_t start, uint64_t end)
{
	if (start >= end)
		return NULL;
	TRY(injection_open(injection));
	const int flags =
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_FIXED_NOREPLACE;
	return INJECT(injection, SYS_mmap, start, end - start, PROT_READ | PROT_WRITE, flags, -1) <
			       0
		       ? error_from_errno("cannot reserve memory in it")
		       : NULL;
}

/* `*size` is how much is mapped at `start`. */
static struct error *extend(struct injection *injection, uint64_t start, uint64_t *size,
			    uint64_t wanted)
{
	TRY(map_private(injection, start + *size, start + whole_pages(wanted)));
	*size = MAX(*size, whole_pages(wanted));
	return NULL;
}

/* The arena's first page is there already, and grows without a descriptor. */
static struct error *extend_arena(struct injection *injection, uint64_t wanted)
{
	struct space_memory *mapped = &injection->task->process->space->mapped;
	wanted = whole_pages(MIN(wanted, injection->tracer->backend->arena->size));
	if (wanted <= mapped->arena)
		return NULL;
	TRY(injection_open(injection));
	/* Its last page alone, since mlock or madvise may have split the mapping. */
	uint64_t last = mapped->arena ? mapped->arena - PAGE_SIZE : 0;
	if (INJECT(injection, SYS_mremap, ARENA_ADDRESS + last, PAGE_SIZE, wanted - last) < 0)
		return error_from_errno("cannot map the counters");
	mapped->arena = wanted;
	return NULL;
}

static struct error *extend_store(struct injection *injection, uint64_t pages)
{
	struct space_memory *mapped = &injection->task->process->space->mapped;
	pages = MIN(pages, STORE_PAGES);
	TRY(extend(injection, PRIVATE_ADDRESS, &mapped->header,
		   sizeof(struct private_memory) + pages * sizeof(struct store_entry)));
	return extend(injection, STORE_ADDRESS, &mapped->store, pages * sizeof(struct store_page));
}

static struct error *extend_sink(struct injection *injection, uint64_t before, uint64_t after)
{
	struct space_memory *mapped = &injection->task->process->space->mapped;
	uint64_t reach = whole_pages(MAX(MAX(before, after), LEAST_SINK));
	if (!mapped->sink) {
		TRY(map_private(injection, SINK_ADDRESS - reach, SINK_ADDRESS + reach));
		mapped->sink = mapped->before_sink = reach;
	}
	TRY(map_private(injection, SINK_ADDRESS - reach, SINK_ADDRESS - mapped->before_sink));
	mapped->before_sink = MAX(mapped->before_sink, reach);
	return extend(injection, SINK_ADDRESS, &mapped->sink, reach);
}

/* While the process reaches all that is in use, it can wait for a better moment. */
static struct error *keep_ahead_of_arena(struct injection *injection)
{
	uint64_t mapped = injection->task->process->space->mapped.arena;
	uint64_t used = arena_used(injection->tracer->backend->arena);
	if (used + LEAST_ARENA_ROOM <= mapped)
		return NULL;
	if (mapped)
		warmer_start(injection->tracer->backend->arena);
	AUTO(error_free)
	struct error *error = extend_arena(injection, used + used / 2 + LEAST_ARENA_ROOM);
	return used > mapped ? TAKE(error) : NULL;
}

static struct error *meet_needs(struct injection *injection)
{
	const struct space *space = injection->task->process->space;
	TRY(keep_ahead_of_arena(injection));
	uint64_t pages = space->mapped.header ? space_word(space, PRIVATE(store.pages_used)) : 0;
	if (pages >= space->mapped.store / sizeof(struct store_page))
		TRY(extend_store(injection, pages + pages / 2 + LEAST_STORE_PAGES));
	return extend_sink(injection, 0, 0);
}

/* The process can do without, as when the kernel does not overcommit. */
static void give_advance(struct injection *injection)
{
	struct space_memory *mapped = &injection->task->process->space->mapped;
	if (mapped->has_advance)
		return;
	struct advance advance = advance_for(injection->task);
	if (!advance.arena)
		return;
	mapped->has_advance = true;
	error_free(extend_arena(injection, MAX(advance.arena, 2 * mapped->arena)));
	error_free(extend_store(injection, advance.store_pages));
	error_free(extend(injection, AREAS_ADDRESS, &mapped->areas, advance.areas));
}

static void tell_sizes(const struct space *space, bool is_final)
{
	struct mapped_sizes sizes = { space->mapped.arena,
				      space->mapped.store / sizeof(struct store_page), is_final };
	space_write_or_warn(space, PRIVATE(mapped), &sizes, sizeof(sizes),
			    "the sizes of its mappings");
}

struct error *memory_keep_up(struct injection *injection)
{
	const struct space *space = injection->task->process->space;
	struct space_memory before = space->mapped;
	struct error *error = meet_needs(injection);
	if (!error)
		give_advance(injection);
	if (space->mapped.header &&
	    (error || space->mapped.arena != before.arena || space->mapped.store != before.store))
		tell_sizes(space, error && !task_has_status(injection->task));
	return error;
}

struct error *memory_make_room(struct injection *injection, uint64_t size)
{
	uint64_t used = arena_used(injection->tracer->backend->arena);
	TRY(extend_arena(injection, used + size + LEAST_ARENA_ROOM));
	tell_sizes(injection->task->process->space, false);
	return NULL;
}

struct error *memory_fit_sink(struct injection *injection, const struct promotion *promotion)
{
	uint64_t before = 0, after = 0;
	for (size_t i = 0; i < arrlenu(promotion->request.program->graphs); i++) {
		before = MAX(before, promotion->functions[i].shape.units_before);
		after = MAX(after, promotion->functions[i].shape.units_after);
	}
	return extend_sink(injection, before * ARENA_UNIT, after * ARENA_UNIT);
}

struct error *memory_extend_areas(struct injection *injection, uint64_t end)
{
	uint64_t *size = &injection->task->process->space->mapped.areas;
	uint64_t wanted = end - AREAS_ADDRESS;
	if (wanted <= *size)
		return NULL;
	if (end + MOST_SPARE_AREAS > STORE_ADDRESS)
		return error_new("it has too many threads");
	return extend(injection, AREAS_ADDRESS, size, wanted + MIN(*size / 8, MOST_SPARE_AREAS));
}
