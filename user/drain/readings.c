#include "drain/readings.h"

#include "job/files.h"
#include "plan/reach.h"
#include "shared/runtime.h"

#include <string.h>

/*
 * A counting sort. Turns each item's owner into its place, or NO_INDEX if there is no such owner,
 * and returns where each owner's items start.
 */
static uint32_t *group_by_owner(uint32_t *owners, size_t count, uint32_t owner_count)
{
	uint32_t *starts = xcalloc((size_t)owner_count + 2, sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		if (owners[i] < owner_count)
			starts[owners[i] + 2]++;
	for (size_t owner = 2; owner < (size_t)owner_count + 2; owner++)
		starts[owner] += starts[owner - 1];
	for (size_t i = 0; i < count; i++)
		owners[i] = owners[i] < owner_count ? starts[owners[i] + 1]++ : NO_INDEX;
	return starts;
}

static uint32_t *items_by_place(const uint32_t *places, size_t count)
{
	uint32_t *items = xcalloc(count, sizeof(*items));
	for (size_t i = 0; i < count; i++)
		if (places[i] != NO_INDEX)
			items[places[i]] = i;
	return items;
}

static uint64_t cached_count(const struct arena *arena, uint32_t offset)
{
	const struct cached_link *cached =
		arena && offset ? arena_at(arena, (uint64_t)offset * ARENA_UNIT, sizeof(*cached))
				: NULL;
	return cached ? cached->count : 0;
}

/* The links of the hash map come first, and then a place for each record. */
static uint32_t *find_callers(const struct readings *readings, uint32_t record_count)
{
	const struct kernel_maps *maps = &readings->maps;
	uint32_t *callers = xcalloc(arrlenu(maps->links) + record_count, sizeof(*callers));
	uint32_t *next = callers;
	FOR_EACH(key, maps->link_keys)
		*next++ =
			CALL_SITE(key->call) == SITE_STAND_IN ? NO_INDEX : CALL_CONTEXT(key->call);
	for (const struct context_record *record = readings->contexts;
	     record < readings->contexts + record_count; record++)
		*next++ = record->kind >= RECORD_LINKED_CONTEXT ? record->parent : NO_INDEX;
	return callers;
}

static void load_links(struct readings *readings, uint32_t record_count)
{
	const struct kernel_maps *maps = &readings->maps;
	const struct arena *arena = readings->tracer->arena;
	size_t hashed = arrlenu(maps->links);
	AUTO(free) uint32_t *places = find_callers(readings, record_count);
	readings->link_starts =
		group_by_owner(places, hashed + record_count, readings->owner_count);
	readings->links = xcalloc(hashed + record_count, sizeof(*readings->links));
	readings->calls = xcalloc(readings->owner_count, sizeof(*readings->calls));
	for (size_t i = 0; i < hashed; i++) {
		const struct link_record *link = &maps->links[i];
		if (places[i] == NO_INDEX || link->context >= readings->owner_count)
			continue;
		readings->links[places[i]] =
			(struct counted_link){ CALL_SITE(maps->link_keys[i].call), link->context,
					       count_add(link->count,
							 cached_count(arena, link->offset)) };
		readings->calls[link->context] += link->count;
	}
	for (uint32_t id = 0; id < record_count; id++) {
		const struct context_record *record = &readings->contexts[id];
		if (places[hashed + id] != NO_INDEX)
			readings->links[places[hashed + id]] =
				(struct counted_link){ record->site, record->origin,
						       cached_count(arena, record->link_offset) };
	}
}

static void load_lines(struct readings *readings)
{
	size_t count = arrlenu(readings->maps.counter_keys);
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = readings->maps.counter_keys[i].context;
	readings->line_starts = group_by_owner(places, count, readings->owner_count);
	readings->lines = items_by_place(places, count);
}

static void load_breaks(struct readings *readings)
{
	const struct tracer *tracer = readings->tracer;
	size_t count = hmlenu(tracer->breaks);
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = tracer->counting == COUNT_ONCE ? tracer->breaks[i].key.function_id
							   : tracer->breaks[i].key.context;
	readings->break_starts = group_by_owner(places, count, readings->owner_count);
	readings->breaks = items_by_place(places, count);
}

struct error *readings_load(struct readings *readings, const struct tracer *tracer)
{
	readings->tracer = tracer;
	TRY(kernel_read_maps(tracer->kernel, &readings->maps));
	bool is_once = tracer->counting == COUNT_ONCE;
	readings->contexts = tracer->kernel->contexts;
	readings->owner_count =
		is_once ? tracer->next_function_id : kernel_context_count(tracer->kernel);
	load_links(readings, is_once ? 0 : readings->owner_count);
	load_lines(readings);
	load_breaks(readings);
	return NULL;
}

void readings_free(struct readings *readings)
{
	kernel_maps_free(&readings->maps);
	free(readings->calls);
	free(readings->link_starts);
	free(readings->links);
	free(readings->line_starts);
	free(readings->lines);
	free(readings->break_starts);
	free(readings->breaks);
}

static bool read_promoted(const struct readings *readings, uint32_t owner, const struct plan *plan,
			  uint32_t function_index, uint64_t *values)
{
	const struct arena *arena = readings->tracer->arena;
	size_t count = arrlenu(plan->request.counter_plans[function_index].counters);
	if (plan->request.counting == COUNT_ONCE) {
		const uint8_t *marks = arena_at(
			arena, plan->marks + plan->promotion->functions[function_index].first_mark,
			count);
		for (size_t i = 0; marks && i < count; i++)
			values[i] = marks[i];
		return marks;
	}
	uint64_t offset = (uint64_t)readings->contexts[owner].offset * ARENA_UNIT;
	const void *counters =
		arena_at(arena, offset + CONTEXT_HEADER_SIZE, count * sizeof(*values));
	if (counters && offset)
		memcpy(values, counters, count * sizeof(*values));
	return counters && offset;
}

static bool read_jump(const struct graph *graph, const struct counter *counters,
		      const struct counter_key *key, uint64_t count, uint64_t *values)
{
	FOR_EACH(counter, counters) {
		const struct edge *edge =
			counter->arc < block_arc(graph, 0) ? &graph->edges[counter->arc] : NULL;
		if (edge && edge->kind == EDGE_CASE && edge->from == key->line &&
		    graph->blocks[edge->to].vaddr == graph->function->entry + key->target) {
			values[counter - counters] = count;
			return true;
		}
	}
	return false;
}

/* An arm's probe counts its hits in the counter before the arms'. */
static void mark_unwatched(const struct graph *graph, const struct counter *counters,
			   uint64_t *values)
{
	uint64_t hits = 0;
	for (size_t i = 0; i < arrlenu(counters); i++) {
		bool is_arm = counters[i].arc < block_arc(graph, 0);
		if (!is_arm)
			hits = counters[i].insn == NO_INDEX ? 1 : values[i];
		if (values[i])
			continue;
		if (counters[i].insn == NO_INDEX ? hits : is_arm && hits >= ONCE_PATIENCE)
			values[i] = MARK_UNWATCHED;
	}
}

bool readings_of_owner(const struct readings *readings, uint32_t owner, const struct plan *plan,
		       uint32_t index, uint64_t *values)
{
	if (plan_promotes(plan, index))
		return read_promoted(readings, owner, plan, index, values);
	const struct graph *graph = &plan->file->program->graphs[index];
	const struct counter *counters = plan->request.counter_plans[index].counters;
	bool is_sound = true;
	memset(values, 0, arrlenu(counters) * sizeof(*values));
	FOR_EACH_OWNED(item, readings->line_starts, owner) {
		const struct counter_key *key = &readings->maps.counter_keys[readings->lines[item]];
		const __u64 *counts = readings->maps.counters[readings->lines[item]].counts;
		if (key->is_jump)
			is_sound &= read_jump(graph, counters, key, counts[0], values);
		for (size_t i = 0; !key->is_jump && i < LINE_COUNTERS; i++)
			if ((size_t)key->line * LINE_COUNTERS + i < arrlenu(counters))
				values[(size_t)key->line * LINE_COUNTERS + i] += counts[i];
	}
	if (plan->request.counting == COUNT_ONCE)
		mark_unwatched(graph, counters, values);
	else
		values[0] = readings->calls[owner];
	return is_sound;
}

struct frame_depths readings_depths(const struct readings *readings, uint32_t id)
{
	const struct context_record *record = &readings->contexts[id];
	const struct plan *plan = plan_of_function(readings->tracer, record->function_id);
	if (!plan_promotes(plan, record->function_id - plan->request.first_function_id))
		return record->depths;
	const struct live_context *live = arena_at(
		readings->tracer->arena, (uint64_t)record->offset * ARENA_UNIT, sizeof(*live));
	return live ? live->depths : (struct frame_depths){ 0 };
}

struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner,
				   uint32_t function_id)
{
	struct flow_break *breaks = NULL;
	FOR_EACH_OWNED(item, readings->break_starts, owner) {
		const struct break_entry *entry = &readings->tracer->breaks[readings->breaks[item]];
		if (entry->key.function_id == function_id)
			arrput(breaks,
			       ((struct flow_break){ entry->key.insn, entry->value,
						     entry->key.was_counted, entry->key.faulted }));
	}
	return breaks;
}
