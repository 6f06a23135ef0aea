/*
 * Reading the whole map at each dlopen would take quadratic time. The linker appends to its list,
 * so the new objects follow the last one that was seen, and tell where they are.
 * Whatever does not fit that pattern may have changed anything.
 */
#include "inject/linker.h"

#include "inject/memory.h"

#include <link.h>
#include <sys/param.h>

enum {
	MOST_NEW_OBJECTS = 1 << 16
};

/* As glibc has it from version 2 on. */
struct debug_record {
	struct r_debug base;
	uint64_t next_namespace;
};

static bool read_debug_record(const struct space *space, struct debug_record *record)
{
	return space->linker.debug_record &&
	       space_read(space, space->linker.debug_record, record, sizeof(*record)) &&
	       (record->base.r_version < 2 || !record->next_namespace);
}

static struct range span_of_new_objects(struct space *space, uint64_t first)
{
	struct linker_list *list = &space->linker;
	struct range span = { UINT64_MAX, NO_CHANGE };
	uint64_t at = list->last ? space_word(space, list->last + offsetof(struct link_map, l_next))
				 : first;
	for (int count = 0; at; count++) {
		struct link_map object;
		if (count == MOST_NEW_OBJECTS || !space_read(space, at, &object, sizeof(object)) ||
		    (uintptr_t)object.l_prev != list->last) {
			list->last = 0;
			return (struct range){ .end = ANY_CHANGE };
		}
		uint64_t dynamic = (uintptr_t)object.l_ld;
		span.start = MIN(span.start, object.l_addr <= dynamic ? object.l_addr : 0);
		span.end = dynamic ? MAX(span.end, dynamic + 1) : ANY_CHANGE;
		list->last = at;
		at = (uintptr_t)object.l_next;
	}
	return span;
}

/* The report that follows tells nothing, unless it has more objects or another state. */
static void spare_next_report(struct space *space)
{
	const uint64_t address = PRIVATE(linker_note);
	struct linker_note note = { space->linker.last + offsetof(struct link_map, l_next),
				    space->linker.debug_record +
					    offsetof(struct r_debug, r_state) };
	_Static_assert(RT_CONSISTENT == 0, "The runtime compares the state with 0");
	if (!space->private_memory || !space_write(space, address, &note, sizeof(note)))
		return;
	space->knows_linker_note =
		space->knows_linker_note ||
		space_write(space, space->runtime + runtime_symbol(SYMBOL_LINKER_NOTE), &address,
			    sizeof(address));
}

static enum linker_event finish(struct linker_list *list, uint64_t *end)
{
	bool had_started = list->has_started;
	if (!had_started || (!list->has_grown && *end == NO_CHANGE))
		*end = ANY_CHANGE;
	list->has_started = true;
	list->is_adding = list->has_grown = false;
	return had_started ? LINKER_IS_DONE : LINKER_HAS_STARTED;
}

enum linker_event linker_follow(struct space *space, struct range *added)
{
	struct linker_list *list = &space->linker;
	struct debug_record record;
	added->end = ANY_CHANGE;
	if (!read_debug_record(space, &record)) {
		list->last = 0;
		return finish(list, &added->end);
	}
	if (record.base.r_state == RT_DELETE) {
		*list = (struct linker_list){ list->debug_record, .has_started = true };
		added->end = NO_CHANGE;
		return LINKER_WILL_UNLOAD;
	}
	list->is_adding |= record.base.r_state == RT_ADD;
	if (list->is_adding)
		*added = span_of_new_objects(space, (uintptr_t)record.base.r_map);
	if (record.base.r_state != RT_ADD)
		return finish(list, &added->end);
	list->has_grown = added->end != NO_CHANGE;
	if (list->has_started && list->has_grown && added->end != ANY_CHANGE)
		spare_next_report(space);
	return LINKER_IS_BUSY;
}
