#include "drain/readings.h"

#include "job/files.h"
#include "shared/runtime.h"

#include <string.h>

/*
 * A counting sort. Turns each item's owner into its place, or NO_INDEX if there is no such owner,
 * and returns where each owner's items start; or NULL if there are none.
 */
static uint32_t *group_by_owner(uint32_t *owners, size_t count, uint32_t owner_count)
{
	if (!count)
		return NULL;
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
	const struct backend_counts *counts = &readings->counts;
	uint32_t *callers = xcalloc(arrlenu(counts->links) + record_count, sizeof(*callers));
	uint32_t *next = callers;
	FOR_EACH(key, counts->link_keys)
		*next++ =
			CALL_SITE(key->call) == SITE_STAND_IN ? NO_INDEX : CALL_CONTEXT(key->call);
	for (const struct context_record *record = readings->contexts;
	     record < readings->contexts + record_count; record++)
		*next++ = record->kind >= RECORD_LINKED_CONTEXT ? record->parent : NO_INDEX;
	return callers;
}

static void load_links(struct readings *readings, uint32_t record_count)
{
	const struct backend_counts *counts = &readings->counts;
	const struct arena *arena = readings->observed->backend->arena;
	size_t hashed = arrlenu(counts->links);
	AUTO(free) uint32_t *places = find_callers(readings, record_count);
	readings->link_starts =
		group_by_owner(places, hashed + record_count, readings->owner_count);
	readings->links = xcalloc(hashed + record_count, sizeof(*readings->links));
	readings->calls = hashed ? xcalloc(readings->owner_count, sizeof(*readings->calls)) : NULL;
	for (size_t i = 0; i < hashed; i++) {
		const struct link_record *link = &counts->links[i];
		if (places[i] == NO_INDEX || link->context >= readings->owner_count)
			continue;
		readings->links[places[i]] =
			(struct counted_link){ CALL_SITE(counts->link_keys[i].call), link->context,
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

static void load_functions(struct readings *readings)
{
	uint32_t count = readings->record_count,
		 function_count = readings->observed->files->next_function_id;
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (uint32_t id = 0; id < count; id++)
		places[id] = id ? readings->contexts[id].function_id : NO_INDEX;
	readings->function_starts = group_by_owner(places, count, function_count);
	readings->by_function = items_by_place(places, count);
	readings->owned_records = first_owned(readings->function_starts, function_count);
}

static void load_lines(struct readings *readings)
{
	size_t count = arrlenu(readings->counts.counter_keys);
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = readings->counts.counter_keys[i].context;
	readings->line_starts = group_by_owner(places, count, readings->owner_count);
	readings->lines = items_by_place(places, count);
}

static void load_breaks(struct readings *readings)
{
	const struct observations *observed = readings->observed;
	size_t count = hmlenu(observed->breaks);
	AUTO(free) uint32_t *places = xcalloc(count, sizeof(*places));
	for (size_t i = 0; i < count; i++)
		places[i] = observed->breaks[i].key.owner;
	readings->break_starts = group_by_owner(places, count, readings->owner_count);
	readings->breaks = items_by_place(places, count);
}

struct error *readings_load(struct readings *readings, const struct observations *observed)
{
	bool has_contexts = observed->job->strategy->has_contexts;
	readings->observed = observed;
	readings->contexts = observed->backend->contexts;
	readings->record_count = has_contexts ? backend_context_count(observed->backend) : 0;
	readings->owner_count =
		has_contexts ? readings->record_count : observed->files->next_function_id;
	return observed->backend->ops->read_counts(observed->backend, &readings->counts);
}

void readings_group(struct readings *readings)
{
	load_links(readings, readings->record_count);
	load_functions(readings);
	load_lines(readings);
	load_breaks(readings);
}

void readings_free(struct readings *readings)
{
	backend_counts_free(&readings->counts);
	free(readings->calls);
	free(readings->link_starts);
	free(readings->links);
	free(readings->function_starts);
	free(readings->by_function);
	free(readings->line_starts);
	free(readings->lines);
	free(readings->break_starts);
	free(readings->breaks);
}

static bool read_promoted(const struct readings *readings, uint32_t owner, const struct plan *plan,
			  uint32_t function_index, uint64_t *values)
{
	const struct arena *arena = readings->observed->backend->arena;
	size_t count = arrlenu(plan->request.counter_plans[function_index].counters);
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

bool readings_of_probes(const struct readings *readings, uint32_t owner, const struct plan *plan,
			uint32_t index, uint64_t *values)
{

	const struct graph *graph = program_graph(plan->request.program, index, WITH_BLOCKS);
	const struct counter *counters = plan->request.counter_plans[index].counters;
	bool is_sound = true;
	memset(values, 0, arrlenu(counters) * sizeof(*values));
	FOR_EACH_OWNED(item, readings->line_starts, owner) {
		const struct counter_key *key =
			&readings->counts.counter_keys[readings->lines[item]];
		const __u64 *counts = readings->counts.counters[readings->lines[item]].counts;
		if (key->is_jump)
			is_sound &= read_jump(graph, counters, key, counts[0], values);
		for (size_t i = 0; !key->is_jump && i < LINE_COUNTERS; i++)
			if ((size_t)key->line * LINE_COUNTERS + i < arrlenu(counters))
				values[(size_t)key->line * LINE_COUNTERS + i] += counts[i];
	}
	return is_sound;
}

bool readings_of_context(const struct readings *readings, uint32_t id, const struct plan *plan,
			 uint32_t index, uint64_t *values)
{
	if (plan_promotes(plan, index))
		return read_promoted(readings, id, plan, index, values);
	bool is_sound = readings_of_probes(readings, id, plan, index, values);
	values[0] = readings->calls ? readings->calls[id] : 0;
	return is_sound;
}

void readings_fetch_record(const struct readings *readings, uint32_t id)
{
	__builtin_prefetch(&readings->contexts[id]);
	__builtin_prefetch(&readings->link_starts[id]);
}

void readings_fetch_counts(const struct readings *readings, uint32_t id)
{
	enum {
		CACHE_LINE = 64,
		LINES = 3
	};
	const struct arena *arena = readings->observed->backend->arena;
	const char *start =
		arena ? arena_at(arena, (uint64_t)readings->contexts[id].offset * ARENA_UNIT,
				 (size_t)LINES * CACHE_LINE)
		      : NULL;
	for (size_t i = 0; start && i < LINES; i++)
		__builtin_prefetch(start + i * CACHE_LINE);
	__builtin_prefetch(&readings->links[readings->link_starts[id]]);
}

struct frame_depths readings_depths(const struct readings *readings, uint32_t id, bool is_promoted)
{
	const struct context_record *record = &readings->contexts[id];
	if (!is_promoted)
		return record->depths;
	const struct live_context *live =
		arena_at(readings->observed->backend->arena, (uint64_t)record->offset * ARENA_UNIT,
			 sizeof(*live));
	return live ? live->depths : (struct frame_depths){ 0 };
}

struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner,
				   uint32_t function_id)
{
	struct flow_break *breaks = NULL;
	FOR_EACH_OWNED(item, readings->break_starts, owner) {
		const struct break_entry *entry =
			&readings->observed->breaks[readings->breaks[item]];
		if (entry->key.function_id == function_id)
			arrput(breaks,
			       ((struct flow_break){ entry->key.insn, entry->value,
						     entry->key.was_counted, entry->key.faulted }));
	}
	return breaks;
}
