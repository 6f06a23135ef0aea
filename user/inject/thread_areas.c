/*
 * Promoted code finds its thread's current context through a register that points to the thread's
 * area. Each area comes with a window in proportion to the thread's stack, and is used again when
 * the thread has ended. A thread that cannot have an area gets the abandoned one, which counts into
 * the sink.
 */
#include "inject/thread_areas.h"

#include "inject/memory.h"
#include "tracee/ptrace.h"
#include "tracee/trees.h"

#include <sys/param.h>
#include <sys/resource.h>

enum {
	LARGEST_WINDOW = 256 << 20,
	MAIN_WINDOW = 8 << 20,
	THREAD_WINDOW = 1 << 20,
	LOCKED_WINDOW = 256 << 10, /* Where mlockall would make all of it resident. */
	SMALL_WINDOW = 32 << 10,
	LIMIT_FOR_WINDOW_BYTE = 256,
	SPARE_STACK = 16 << 10,	     /* With room for a signal handler. */
	DISOWNED_AT_ONCE = 64 << 10, /* In bytes of a window. */
};

#define AREA_SIZE(window) ((uint64_t)(window)*WINDOW_SCALE + PAGE_SIZE + SPARE_STACK)
#define ROOM_FOR_LARGE_WINDOWS (4ULL << 30)
#define HALF_PAGE (PAGE_SIZE / 2)

static uint64_t spare_stack(const struct space *space, uint64_t area)
{
	return space->has_tight_stacks ? area + HALF_PAGE + SPARE_STACK : 0;
}

/* With an empty window, and no tree. */
static struct thread_area blank_area(const struct space *space, uint64_t address)
{
	struct thread_area area = {
		.context = remote(SINK_ADDRESS),
		.window_floor = UINT64_MAX,
		.entry_floor = UINT64_MAX,
		.thread = remote(PRIVATE(abandoned_state)),
		.tables = remote(PRIVATE(no_links)),
		.self = remote(address),
		.arena = remote(ARENA_ADDRESS),
		.mapped = remote(PRIVATE(mapped)),
		.store_pages = remote(STORE_ADDRESS),
		.store = remote(PRIVATE(store)),
		.sink = remote(SINK_ADDRESS),
		.abandoned = remote(PRIVATE(abandoned)),
	};
	for (unsigned int routine = 0; routine < ROUTINE_COUNT; routine++)
		area.routines[routine] = space->runtime + runtime_symbol(routine);
	return area;
}

void areas_begin(struct space *space)
{
	struct thread_area abandoned = blank_area(space, PRIVATE(abandoned));
	space_write_or_warn(space, PRIVATE(abandoned), &abandoned, sizeof(abandoned),
			    "the spare thread area");
	struct live_context sink = { .floor = UINT64_MAX, .parent = remote(SINK_ADDRESS) };
	space_write_or_warn(space, SINK_ADDRESS, &sink, sizeof(sink), "the sink");
	space->private_memory = PRIVATE_ADDRESS;
	space->areas_end = AREAS_ADDRESS;
}

void areas_give_spare_stacks(struct space *space)
{
	if (space->has_tight_stacks)
		return;
	space->has_tight_stacks = true;
	FOR_EACH(area, space->areas)
		space_write_or_warn(space, area->address + AREA_SPARE_STACK,
				    &(uint64_t){ spare_stack(space, area->address) },
				    sizeof(uint64_t), "a thread's area");
}

static uint64_t stack_size(const struct task *task)
{
	return task->stack.end - task->stack.start;
}

uint64_t window_size(const struct task *task)
{
	return MIN(stack_size(task), task->area.address ? task->area.stack_covered : MAIN_WINDOW);
}

/* Deeper frames are slow, so the first threads' windows cover their stacks if there is room. */
static uint64_t largest_window(const struct task *task, uint64_t limit)
{
	const struct space *space = task->process->space;
	const struct space_habits *habits = &space->memory_habits;
	if (habits->may_lock)
		return LOCKED_WINDOW;
	uint64_t usual = space->areas ? THREAD_WINDOW : MAIN_WINDOW;
	if (habits->may_limit || limit != RLIM_INFINITY)
		return usual;
	uint64_t room =
		space->mapped.has_advance ? space->mapped.areas / 4 : ROOM_FOR_LARGE_WINDOWS;
	uint64_t left = room - MIN(room, space->areas_end - AREAS_ADDRESS);
	uint64_t stack = space->areas ? UINT64_MAX : stack_limit(task);
	uint64_t wanted = MIN(LARGEST_WINDOW, stack);
	return MAX(usual, MIN(wanted, left / WINDOW_SCALE / 2));
}

/* A power of two, so that areas suit later threads. Its tree may remember frames that deep. */
static uint64_t wanted_window(const struct task *task)
{
	uint64_t limit = memory_limit(task), largest = largest_window(task, limit);
	uint64_t most = MIN(MIN(largest, stack_size(task)), limit / LIMIT_FOR_WINDOW_BYTE);
	uint64_t window = SMALL_WINDOW;
	while (window < most || (task->thread != NO_INDEX && window < task->tree.reach))
		window *= 2;
	return window;
}

static struct area reuse_area(struct space *space, uint64_t least_window)
{
	for (size_t i = arrlenu(space->free_areas); i-- > 0;) {
		struct area area = space->free_areas[i];
		if (area.stack_covered >= least_window) {
			arrdel(space->free_areas, i);
			return area;
		}
	}
	return (struct area){ 0 };
}

/* The header is in the middle of a page, whose lower half starts the window. The spare stack
 * follows. */
static struct area add_area(struct injection *injection, uint64_t window, uint64_t spare_room)
{
	struct space *space = injection->task->process->space;
	uint64_t end = space->areas_end + AREA_SIZE(window);
	AUTO(error_free) struct error *error = memory_extend_areas(injection, end + spare_room);
	if (error)
		return (struct area){ 0 };
	space->areas_end = end;
	struct area area = { end - SPARE_STACK - HALF_PAGE, window };
	arrput(space->areas, area);
	return area;
}

void area_take(struct injection *injection, struct task *task)
{
	struct space *space = task->process->space;
	uint64_t window = wanted_window(task);
	/* Where no more can be mapped, half of what there is stays for a crowd's small windows. */
	uint64_t spare_room = space->mapped.has_advance ? space->areas_end - AREAS_ADDRESS : 0;
	task->area = reuse_area(space, window);
	if (!task->area.address)
		task->area = add_area(injection, window, MIN(spare_room, 1ULL << 30));
	if (task->area.address || task->thread != NO_INDEX)
		return;
	task->area = reuse_area(space, 0);
	if (!task->area.address)
		task->area = add_area(injection, SMALL_WINDOW, 0);
}

static bool can_count(const struct task *task)
{
	return task->thread != NO_INDEX && task->tree.tables.start && task->area.address &&
	       task->tree.arena_end <= task->process->space->mapped.arena;
}

static uint64_t abandon(const struct tracer *tracer)
{
	__atomic_add_fetch(&tracer->backend->totals->lost_hits, 1, __ATOMIC_RELAXED);
	return PRIVATE(abandoned);
}

/* A new process, whose window is not known yet, can take a tree that suits the usual one. */
static void fit_tree(struct task *task)
{
	task->tree.window = MAX(task->tree.window, MIN(window_size(task), MAIN_WINDOW));
}

static uint64_t write_area(const struct tracer *tracer, struct task *task)
{
	const struct space *space = task->process->space;
	struct thread_area area = blank_area(space, task->area.address);
	fit_tree(task);
	area.stack_top = task->stack.end;
	if (window_size(task))
		area.window_floor = -window_size(task);
	area.thread = remote(space->thread_states + task->thread * sizeof(struct thread_state));
	area.tables = remote(ARENA_ADDRESS + task->tree.tables.start);
	area.masks = task->tree.tables.masks;
	area.spare_stack = spare_stack(space, task->area.address);
	if (!space_write(space, task->area.address, &area, sizeof(area)))
		return abandon(tracer);
	thread_state_of(tracer, task)->area = task->area.address;
	return task->area.address;
}

uint64_t area_assign(const struct tracer *tracer, struct task *task)
{
	if (!can_count(task))
		return abandon(tracer);
	return write_area(tracer, task);
}

/* It writes only where there are frames, since the rest of a window takes no memory. */
static void disown_slots(const struct space *space, uint64_t address, size_t size)
{
	AUTO(free) struct window_slot *slots = xmalloc(size);
	bool has_frames = false;
	if (!space_read(space, address, slots, size))
		return;
	for (struct window_slot *slot = slots; slot < slots + size / sizeof(*slots); slot++) {
		if (slot->function_id == NO_FUNCTION)
			continue;
		*slot = (struct window_slot){ slot->context, NO_FUNCTION, { slot->function_id } };
		has_frames = true;
	}
	if (has_frames)
		space_write_or_warn(space, address, slots, size, "inherited frames");
}

/* The frames that the child has inherited must each ask for a context of its own tree. */
static void disown_frames(const struct task *task, uint64_t sp)
{
	uint64_t size = MIN(task->stack.end - (sp & ~7ULL), window_size(task)) * WINDOW_SCALE;
	for (uint64_t start = task->area.address - size; start < task->area.address;
	     start += DISOWNED_AT_ONCE)
		disown_slots(task->process->space, start,
			     MIN(task->area.address - start, DISOWNED_AT_ONCE));
}

uint64_t area_inherit(const struct tracer *tracer, struct task *task, uint64_t sp)
{
	struct space *space = task->process->space;
	FOR_EACH(area, space->areas)
		if (area->address != task->area.address)
			arrput(space->free_areas, *area);
	if (!can_count(task))
		return abandon(tracer);
	disown_frames(task, sp);
	return write_area(tracer, task);
}

void area_close_side_window(const struct task *task)
{
	const uint64_t sizes[2] = { 0 };
	if (task->area.address)
		space_write_or_warn(task->process->space, task->area.address + AREA_SIDE_SIZE,
				    sizes, sizeof(sizes), "a thread's area");
}

static void write_tables(const struct task *task)
{
	const struct space *space = task->process->space;
	const uint64_t start = ARENA_ADDRESS + task->tree.tables.start;
	space_write_or_warn(space, task->area.address + AREA_TABLES, &start, sizeof(start),
			    "a thread's area");
	space_write_or_warn(space, task->area.address + AREA_BUCKET_MASK, &task->tree.tables.masks,
			    sizeof(struct link_masks), "a thread's area");
}

void area_grow_tables(struct tracer *tracer, struct task *task)
{
	uint32_t links = thread_state_of(tracer, task)->links_kept;
	if (link_tables_suit(&task->tree.tables, links) || !can_count(task) || task->lender ||
	    trees_are_full(tracer))
		return;
	struct injection injection = { .tracer = tracer, .task = task };
	AUTO(error_free)
	struct error *error = memory_make_room(&injection, link_tables_size(links));
	injection_end(&injection);
	if (error)
		return;
	struct link_tables larger = link_tables_new(tracer->backend->arena, links);
	if (!larger.start || link_tables_end(&larger) > task->process->space->mapped.arena)
		return;
	link_tables_move(tracer->backend->arena, &task->tree.tables, &larger);
	task->tree.tables = larger;
	task->tree.arena_end = MAX(task->tree.arena_end, link_tables_end(&larger));
	write_tables(task);
}

void area_change_tree(struct task *task, const struct registers *regs, bool moves_frames)
{
	if (!can_count(task)) {
		area_blank(task, registers_thread_pointer(regs));
		return;
	}
	fit_tree(task);
	write_tables(task);
	area_close_side_window(task);
	if (moves_frames)
		disown_frames(task, registers_sp(regs));
}

void area_blank(const struct task *task, uint64_t thread_pointer)
{
	struct thread_area area = blank_area(task->process->space, task->area.address);
	area.owner = thread_pointer;
	area.spare_stack = spare_stack(task->process->space, task->area.address);
	space_write_or_warn(task->process->space, task->area.address, &area, sizeof(area),
			    "a thread's area");
}

bool area_has_stack_at(const struct task *task, uint64_t sp)
{
	return task->area.address && sp - task->area.address <= HALF_PAGE + SPARE_STACK;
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
