/*
 * Promoted code finds its thread's current context through a register that points to the thread's
 * area. All areas of a process are cut from one private mapping, which is reserved at once, so that
 * a new thread needs no injected call. A thread that cannot have an area gets the abandoned one,
 * which counts into the sink.
 */
#include "inject/thread_areas.h"

#include "shared/runtime.h"
#include "tracee/ptrace.h"

enum {
	MAIN_WINDOW = 8 << 20,
	EARLY_WINDOW = 1 << 20, /* The first threads get large windows; a crowd gets small ones. */
	EARLY_THREADS = 64,
	LATE_WINDOW = 32 << 10,
	SINK_SIZE = 16 << 20,
};

#define AREA_SIZE(window) ((uint64_t)(window)*WINDOW_SCALE + PAGE_SIZE)
#define HALF_PAGE (PAGE_SIZE / 2)

/* Nearly all of it is never touched. */
struct private_memory {
	struct thread_area abandoned;
	struct thread_state abandoned_state;
	struct cached_link *no_links[LINK_TABLE_SIZE];
	_Alignas(PAGE_SIZE) char sink[SINK_SIZE];
	struct frame_store store;
	_Alignas(PAGE_SIZE) char areas[AREA_SIZE(MAIN_WINDOW) +
				       EARLY_THREADS * AREA_SIZE(EARLY_WINDOW) +
				       MAX_THREADS * AREA_SIZE(LATE_WINDOW)];
};

#define PRIVATE(space, field) ((space)->private_memory + offsetof(struct private_memory, field))

uint64_t private_memory_size(void)
{
	return sizeof(struct private_memory);
}

uint64_t private_sink(const struct space *space)
{
	return PRIVATE(space, sink) + SINK_SIZE / 2;
}

/* With an empty window, and no tree. */
static struct thread_area blank_area(const struct space *space, uint64_t address)
{
	struct thread_area area = {
		.context = remote(private_sink(space)),
		.window_floor = UINT64_MAX,
		.entry_floor = UINT64_MAX,
		.thread = remote(PRIVATE(space, abandoned_state)),
		.buckets = remote(PRIVATE(space, no_links)),
		.self = remote(address),
		.arena = remote(ARENA_ADDRESS),
		.store = remote(PRIVATE(space, store)),
		.sink = remote(private_sink(space)),
		.abandoned = remote(PRIVATE(space, abandoned)),
	};
	for (unsigned int routine = 0; routine < ROUTINE_COUNT; routine++)
		area.routines[routine] = space->runtime + runtime_symbol(routine);
	return area;
}

void areas_begin(struct space *space)
{
	struct thread_area abandoned = blank_area(space, PRIVATE(space, abandoned));
	space_write_or_warn(space, PRIVATE(space, abandoned), &abandoned, sizeof(abandoned),
			    "the spare thread area");
	struct live_context sink = { .floor = UINT64_MAX };
	space_write_or_warn(space, private_sink(space), &sink, sizeof(sink), "the sink");
	space->areas_end = PRIVATE(space, areas);
}

/* The header is in the middle of a page, whose lower half starts the window. */
static struct area take_area(struct space *space)
{
	if (arrlenu(space->free_areas))
		return arrpop(space->free_areas);
	size_t count = arrlenu(space->areas);
	uint64_t window = !count		   ? MAIN_WINDOW
			  : count <= EARLY_THREADS ? EARLY_WINDOW
						   : LATE_WINDOW;
	space->areas_end += AREA_SIZE(window);
	struct area area = { space->areas_end - HALF_PAGE, window };
	arrput(space->areas, area);
	return area;
}

void area_take(struct task *task)
{
	task->area = take_area(task->process->space);
}

uint64_t window_size(const struct task *task)
{
	if (!task->area.address)
		return MAIN_WINDOW;
	uint64_t stack_size = task->stack.end - task->stack.start;
	return stack_size < task->area.stack_covered ? stack_size : task->area.stack_covered;
}

static bool has_tree(const struct task *task)
{
	return task->thread != NO_INDEX && task->tree.buckets;
}

static uint64_t abandon(const struct tracer *tracer, const struct space *space)
{
	__atomic_add_fetch(&tracer->backend->totals->lost_hits, 1, __ATOMIC_RELAXED);
	return PRIVATE(space, abandoned);
}

static uint64_t write_area(const struct tracer *tracer, const struct task *task)
{
	const struct space *space = task->process->space;
	struct thread_area area = blank_area(space, task->area.address);
	area.stack_top = task->stack.end;
	if (window_size(task))
		area.window_floor = -window_size(task);
	area.thread = remote(space->thread_states + task->thread * sizeof(struct thread_state));
	area.buckets = remote(ARENA_ADDRESS + task->tree.buckets);
	if (!space_write(space, task->area.address, &area, sizeof(area)))
		return abandon(tracer, space);
	thread_state_of(tracer, task)->area = task->area.address;
	return task->area.address;
}

uint64_t area_assign(const struct tracer *tracer, struct task *task)
{
	if (!has_tree(task))
		return abandon(tracer, task->process->space);
	return write_area(tracer, task);
}

/* The frames that the child has inherited must each ask for a context of its own tree. */
static void disown_frames(const struct task *task, uint64_t sp)
{
	const struct space *space = task->process->space;
	uint64_t depth = task->stack.end - (sp & ~7ULL);
	if (depth > window_size(task))
		depth = window_size(task);
	size_t size = depth * WINDOW_SCALE;
	AUTO(free) struct window_slot *slots = xcalloc(1, size);
	if (!space_read(space, task->area.address - size, slots, size))
		return;
	for (struct window_slot *slot = slots; slot < slots + size / sizeof(*slots); slot++)
		if (slot->function_id != NO_FUNCTION)
			*slot = (struct window_slot){ slot->context, NO_FUNCTION,
						      slot->function_id };
	space_write_or_warn(space, task->area.address - size, slots, size, "inherited frames");
}

uint64_t area_inherit(const struct tracer *tracer, struct task *task, uint64_t sp)
{
	struct space *space = task->process->space;
	FOR_EACH(area, space->areas)
		if (area->address != task->area.address)
			arrput(space->free_areas, *area);
	if (!has_tree(task) || !task->area.address)
		return abandon(tracer, space);
	disown_frames(task, sp);
	return write_area(tracer, task);
}

void area_blank(const struct task *task, uint64_t thread_pointer)
{
	struct thread_area area = blank_area(task->process->space, task->area.address);
	area.owner = thread_pointer;
	space_write_or_warn(task->process->space, task->area.address, &area, sizeof(area),
			    "a thread's area");
}

void area_release(struct task *task)
{
	if (task->area.address)
		arrput(task->process->space->free_areas, task->area);
	task->area = (struct area){ 0 };
}

uint64_t area_frame_context(const struct task *task, uint64_t frame, uint32_t function_id)
{
	uint64_t depth = task->stack.end - frame;
	struct window_slot slot;
	if (!task->area.address || !depth || depth > window_size(task) ||
	    !space_read(task->process->space, task->area.address - depth * WINDOW_SCALE, &slot,
			sizeof(slot)))
		return 0;
	return slot.function_id == function_id ? (uintptr_t)slot.context : 0;
}
