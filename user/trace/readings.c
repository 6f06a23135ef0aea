#include "trace/readings.h"

#include "plan/reach.h"
#include "shared/runtime.h"

#include <string.h>

static struct chains chains_new(const struct readings *readings, size_t items)
{
	return (struct chains){ xcalloc(readings->owner_count, sizeof(uint32_t)),
				xcalloc(items, sizeof(uint32_t)) };
}

static void chain(const struct readings *readings, struct chains *chains, uint32_t owner,
		  uint32_t item)
{
	if (owner >= readings->owner_count)
		return;
	chains->next[item] = chains->first[owner];
	chains->first[owner] = item + 1;
}

uint64_t readings_of_link(const struct readings *readings, const struct link_record *link)
{
	const struct arena *arena = readings->tracer->arena;
	const struct cached_link *cached =
		arena && link->offset
			? arena_at(arena, (uint64_t)link->offset * ARENA_UNIT, sizeof(*cached))
			: NULL;
	return count_add(link->count, cached ? cached->count : 0);
}

struct error *readings_load(struct readings *readings, const struct tracer *tracer)
{
	const struct kernel_maps *maps = &readings->maps;
	bool is_once = tracer->counting == COUNT_ONCE;
	readings->tracer = tracer;
	TRY(kernel_read_maps(tracer->kernel, &readings->maps));
	readings->owner_count = is_once ? tracer->next_proc : tracer->kernel->totals->contexts + 1;
	readings->contexts = xcalloc(readings->owner_count, sizeof(void *));
	readings->calls = xcalloc(readings->owner_count, sizeof(*readings->calls));
	readings->links = chains_new(readings, arrlenu(maps->links));
	readings->counters = chains_new(readings, arrlenu(maps->counters));
	readings->breaks = chains_new(readings, hmlenu(tracer->breaks));
	for (size_t i = 0; i < arrlenu(maps->contexts) && !is_once; i++)
		if (maps->context_ids[i] < readings->owner_count)
			readings->contexts[maps->context_ids[i]] = &maps->contexts[i];
	for (uint32_t i = 0; i < arrlenu(maps->links); i++) {
		const struct link_record *link = &maps->links[i];
		if (CALL_SITE(maps->link_keys[i].call) == SITE_STAND_IN ||
		    link->context >= readings->owner_count)
			continue;
		chain(readings, &readings->links, CALL_CONTEXT(maps->link_keys[i].call), i);
		readings->calls[link->context] += link->count;
	}
	for (uint32_t i = 0; i < arrlenu(maps->counters); i++)
		chain(readings, &readings->counters, maps->counter_keys[i].context, i);
	for (uint32_t i = 0; i < hmlenu(tracer->breaks); i++) {
		const struct break_key *key = &tracer->breaks[i].key;
		chain(readings, &readings->breaks, is_once ? key->proc : key->context, i);
	}
	return NULL;
}

static void chains_free(struct chains *chains)
{
	free(chains->first);
	free(chains->next);
}

void readings_free(struct readings *readings)
{
	kernel_maps_free(&readings->maps);
	free(readings->contexts);
	free(readings->calls);
	chains_free(&readings->links);
	chains_free(&readings->counters);
	chains_free(&readings->breaks);
}

static bool read_promoted(const struct readings *readings, uint32_t owner, const struct plan *plan,
			  uint32_t graph, uint64_t *values)
{
	const struct arena *arena = readings->tracer->arena;
	size_t count = arrlenu(plan->request.meterings[graph].meters);
	if (plan->request.counting == COUNT_ONCE) {
		const uint8_t *marks = arena_at(
			arena, plan->marks + plan->promotion->functions[graph].first_mark, count);
		for (size_t i = 0; marks && i < count; i++)
			values[i] = marks[i];
		return marks;
	}
	uint64_t offset = (uint64_t)readings->contexts[owner]->offset * ARENA_UNIT;
	const void *counters =
		arena_at(arena, offset + CONTEXT_HEADER_SIZE, count * sizeof(*values));
	if (counters && offset)
		memcpy(values, counters, count * sizeof(*values));
	return counters && offset;
}

static bool read_jump(const struct graph *graph, const struct meter *meters,
		      const struct counter_key *key, uint64_t count, uint64_t *values)
{
	FOR_EACH(meter, meters) {
		const struct edge *edge =
			meter->arc < block_arc(graph, 0) ? &graph->edges[meter->arc] : NULL;
		if (edge && edge->kind == EDGE_CASE && edge->from == key->line &&
		    graph->blocks[edge->to].vaddr == graph->function->entry + key->target) {
			values[meter - meters] = count;
			return true;
		}
	}
	return false;
}

/* An arm's probe counts its hits in the meter before the arms'. */
static void mark_unwatched(const struct graph *graph, const struct meter *meters, uint64_t *values)
{
	uint64_t hits = 0;
	for (size_t i = 0; i < arrlenu(meters); i++) {
		bool is_arm = meters[i].arc < block_arc(graph, 0);
		if (!is_arm)
			hits = meters[i].insn == NO_INDEX ? 1 : values[i];
		if (values[i])
			continue;
		if (meters[i].insn == NO_INDEX ? hits : is_arm && hits >= ONCE_PATIENCE)
			values[i] = MARK_UNWATCHED;
	}
}

bool readings_of_owner(const struct readings *readings, uint32_t owner, const struct plan *plan,
		       uint32_t index, uint64_t *values)
{
	if (plan_promotes(plan, index))
		return read_promoted(readings, owner, plan, index, values);
	const struct graph *graph = &plan->file->program->graphs[index];
	const struct meter *meters = plan->request.meterings[index].meters;
	bool is_sound = true;
	memset(values, 0, arrlenu(meters) * sizeof(*values));
	FOR_EACH_CHAINED(item, readings->counters, owner)
	{
		const struct counter_key *key = &readings->maps.counter_keys[item];
		const __u64 *counts = readings->maps.counters[item].counts;
		if (key->is_jump)
			is_sound &= read_jump(graph, meters, key, counts[0], values);
		for (size_t i = 0; !key->is_jump && i < LINE_COUNTERS; i++)
			if ((size_t)key->line * LINE_COUNTERS + i < arrlenu(meters))
				values[(size_t)key->line * LINE_COUNTERS + i] += counts[i];
	}
	if (plan->request.counting == COUNT_ONCE)
		mark_unwatched(graph, meters, values);
	else
		values[0] = readings->calls[owner];
	return is_sound;
}

struct flow_break *readings_breaks(const struct readings *readings, uint32_t owner, uint32_t proc)
{
	struct flow_break *breaks = NULL;
	FOR_EACH_CHAINED(item, readings->breaks, owner)
	{
		const struct break_entry *entry = &readings->tracer->breaks[item];
		if (entry->key.proc == proc)
			arrput(breaks,
			       ((struct flow_break){ entry->key.insn, entry->value,
						     entry->key.was_counted, entry->key.faulted }));
	}
	return breaks;
}
