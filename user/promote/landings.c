/*
 * Nothing else runs in a promoted function's original body, so all its bytes are free. A landing
 * takes five of them, and a call takes the five before its return address. Where calls follow too
 * closely for that, the call shrinks to three bytes, or the landing shrinks to a short jump to an
 * island of five bytes nearby, by way of more short jumps if need be; as a last resort the call
 * gives way altogether.
 */
#include "promote/landings.h"

#include "arch/x86_64/machine.h"
#include "base/search.h"
#include "promote/refusals.h"
#include "promote/stops.h"

#include <string.h>

enum {
	NEARBY_STOPS = 24
};

struct placer {
	struct promotion *promotion;
	const struct graph *graphs;
	struct range text;
	bool *is_free; /* For each byte of the text. */
	struct stop *stops;
};

static size_t free_run(const struct placer *placer, uint64_t vaddr, size_t most)
{
	size_t size = 0;
	while (size < most && vaddr + size >= placer->text.start &&
	       vaddr + size < placer->text.end &&
	       placer->is_free[vaddr + size - placer->text.start])
		size++;
	return size;
}

static void set_free(const struct placer *placer, uint64_t vaddr, size_t size, bool is_free)
{
	memset(&placer->is_free[vaddr - placer->text.start], is_free, size);
}

/* With the padding that follows, up to the next aligned address. */
static uint64_t padded_end(const struct image *image, uint64_t end)
{
	struct insn insn;
	while (end % 16 && !image_function_at(image, end)) {
		size_t room = 16 - end % 16;
		const uint8_t *bytes = image_bytes(image, end, room);
		if (!bytes || !insn_decode(bytes, room, end, &insn) || !insn.is_padding)
			break;
		end += insn.size;
	}
	return end;
}

static void find_free_bytes(struct placer *placer)
{
	const struct image *image = placer->promotion->request.program->image;
	placer->text = promotable_span(placer->promotion);
	placer->is_free = xcalloc(placer->text.end - placer->text.start, sizeof(bool));
	FOR_EACH(graph, placer->graphs) {
		const struct promoted_function *function =
			&placer->promotion->functions[graph - placer->graphs];
		if (function->refusal)
			continue;
		FOR_EACH(part, graph->function->parts)
			set_free(placer, part->start, padded_end(image, part->end) - part->start,
				 true);
		for (uint32_t b = 0; function->is_native && b < arrlenu(graph->blocks); b++)
			if (function->is_native[b])
				set_free(placer, graph->blocks[b].vaddr, graph->blocks[b].size,
					 false);
	}
}

/* The size of the call that fits in `room` bytes, or 0. */
static size_t fit_call(const struct stop *call, size_t room)
{
	if (call->size_in_place <= room)
		return call->size_in_place;
	return CALL_R11_SIZE <= room && call->may_use_r11 ? CALL_R11_SIZE : 0;
}

static void place_call(const struct placer *placer, const struct stop *call, size_t size)
{
	bool is_whole = size == call->size_in_place;
	placer->promotion->functions[call->function_index].bounces[call->site] =
		is_whole ? BOUNCE_IN_PLACE
		: size	 ? BOUNCE_BY_R11
			 : BOUNCE_NONE;
	set_free(placer, call->vaddr - size, size, false);
}

/* A landing and the call that follows it share the room between them. */
static void place_landing(const struct placer *placer, const struct stop *stop,
			  const struct stop *next)
{
	struct landing *landing = &placer->promotion->landings[stop->landing];
	size_t gap = next ? next->vaddr - stop->vaddr : SIZE_MAX;
	size_t room = free_run(placer, stop->vaddr, gap < JUMP_SIZE ? gap : JUMP_SIZE);
	landing->size = room == JUMP_SIZE	  ? JUMP_SIZE
			: room >= SHORT_JUMP_SIZE ? SHORT_JUMP_SIZE
						  : room;
	if (next && next->site != NO_INDEX && landing->size == JUMP_SIZE &&
	    !fit_call(next, gap - JUMP_SIZE) && fit_call(next, gap - SHORT_JUMP_SIZE))
		landing->size = SHORT_JUMP_SIZE;
	set_free(placer, stop->vaddr, landing->size, false);
}

static size_t free_before(const struct placer *placer, uint64_t vaddr, size_t most)
{
	size_t size = 0;
	while (size < most && free_run(placer, vaddr - size - 1, 1))
		size++;
	return size;
}

static bool take_island(const struct placer *placer, struct landing *landing, uint64_t vaddr)
{
	if (free_run(placer, vaddr, JUMP_SIZE) < JUMP_SIZE)
		return false;
	set_free(placer, vaddr, JUMP_SIZE, false);
	landing->island = vaddr;
	return true;
}

/* Also after a prefix has moved the jump; relays.h has the reason. */
static bool is_good_distance(int distance)
{
	return (uint8_t)distance != BREAKPOINT && (uint8_t)(distance - 1) != BREAKPOINT;
}

/* The furthest free place in one direction that a short jump at `from` reaches; or 0. */
static uint64_t furthest_free(const struct placer *placer, uint64_t from, int direction,
			      size_t size)
{
	/* Not quite the furthest back, as a prefix may yet move the jump. */
	for (int distance = INT8_MAX; distance >= 0; distance--) {
		uint64_t vaddr = from + SHORT_JUMP_SIZE + (int64_t)direction * distance;
		if (free_run(placer, vaddr, size) == size && is_good_distance(direction * distance))
			return vaddr;
	}
	return 0;
}

static bool hop_to_island(const struct placer *placer, struct landing *landing, int direction,
			  size_t most_hops)
{
	uint64_t from = landing->vaddr;
	for (size_t hop = 0; from; hop++) {
		uint64_t island = furthest_free(placer, from, direction, JUMP_SIZE);
		if (island)
			return take_island(placer, landing, island);
		from = hop < most_hops ? furthest_free(placer, from, direction, SHORT_JUMP_SIZE)
				       : 0;
		if (from) {
			set_free(placer, from, SHORT_JUMP_SIZE, false);
			landing->hops[hop] = (int16_t)(from - landing->vaddr);
		}
	}
	for (size_t hop = 0; hop < MAX_HOPS && landing->hops[hop]; hop++)
		set_free(placer, landing->vaddr + landing->hops[hop], SHORT_JUMP_SIZE, true);
	memset(landing->hops, 0, sizeof(landing->hops));
	return false;
}

/* Forwards first: the landings that are still to be completed lie behind. */
static bool find_island(const struct placer *placer, struct landing *landing)
{
	return hop_to_island(placer, landing, 1, 0) || hop_to_island(placer, landing, -1, 0) ||
	       hop_to_island(placer, landing, 1, MAX_HOPS) ||
	       hop_to_island(placer, landing, -1, MAX_HOPS);
}

static const struct stop *landing_after(const struct placer *placer, const struct stop *stop)
{
	const struct stop *end = placer->stops + arrlenu(placer->stops);
	for (stop++; stop < end; stop++)
		if (stop->landing != NO_INDEX)
			return stop;
	return NULL;
}

/* In one byte there is room for a short jump's opcode; the next landing supplies the distance. */
static bool overlap_next(const struct placer *placer, const struct stop *stop)
{
	struct landing *landing = &placer->promotion->landings[stop->landing];
	const struct stop *after = landing_after(placer, stop);
	struct landing *next = after ? &placer->promotion->landings[after->landing] : NULL;
	if (!next || next->vaddr != stop->vaddr + 1 || !next->size)
		return false;
	uint64_t origin = stop->vaddr + SHORT_JUMP_SIZE;
	if (take_island(placer, landing, origin + (int8_t)jump_opcode(next->size != JUMP_SIZE)))
		return true;
	if (next->size == 1 || !free_run(placer, next->vaddr + next->size, 1))
		return false;
	set_free(placer, next->vaddr + next->size, 1, false);
	for (size_t i = 0; i < IDLE_BYTE_COUNT; i++) {
		if (take_island(placer, landing, origin + (int8_t)idle_bytes[i])) {
			next->prefix = idle_bytes[i];
			return true;
		}
	}
	set_free(placer, next->vaddr + next->size, 1, true);
	return false;
}

static void give_up_call(const struct placer *placer, const struct stop *call)
{
	uint8_t *bounce = &placer->promotion->functions[call->function_index].bounces[call->site];
	size_t size = *bounce == BOUNCE_IN_PLACE ? call->size_in_place
		      : *bounce == BOUNCE_BY_R11 ? CALL_R11_SIZE
						 : 0;
	set_free(placer, call->vaddr - size, size, true);
	*bounce = BOUNCE_NONE;
}

static bool find_way(const struct placer *placer, const struct stop *stop)
{
	struct landing *landing = &placer->promotion->landings[stop->landing];
	if (landing->size != SHORT_JUMP_SIZE)
		return landing->size == JUMP_SIZE || (landing->size && overlap_next(placer, stop));
	if (free_run(placer, stop->vaddr + SHORT_JUMP_SIZE, JUMP_SIZE) <
	    JUMP_SIZE - SHORT_JUMP_SIZE)
		return find_island(placer, landing);
	set_free(placer, stop->vaddr, JUMP_SIZE, false);
	landing->size = JUMP_SIZE;
	return true;
}

/* Calls give way, the nearest first, until the landing has room. */
static bool make_way(const struct placer *placer, const struct stop *stop)
{
	ptrdiff_t index = stop - placer->stops;
	for (ptrdiff_t step = 1; step <= NEARBY_STOPS; step = step > 0 ? -step : 1 - step) {
		if (index + step < 0 || index + step >= arrlen(placer->stops) ||
		    stop[step].site == NO_INDEX)
			continue;
		give_up_call(placer, &stop[step]);
		if (find_way(placer, stop))
			return true;
	}
	return false;
}

static void complete_landing(const struct placer *placer, const struct stop *stop)
{
	struct landing *landing = &placer->promotion->landings[stop->landing];
	if (find_way(placer, stop) || (landing->is_needed && make_way(placer, stop)))
		return;
	landing->size = 0;
	landing->is_stuck = landing->is_needed;
}

static void list_waypoints(struct promotion *promotion)
{
	arrfree(promotion->waypoints);
	FOR_EACH(landing, promotion->landings) {
		uint32_t index = landing - promotion->landings;
		if (landing->island)
			arrput(promotion->waypoints, ((struct waypoint){ landing->island, index }));
		if (landing->prefix)
			arrput(promotion->waypoints,
			       ((struct waypoint){ landing->vaddr + 1, index }));
		for (size_t hop = 0; hop < MAX_HOPS && landing->hops[hop]; hop++)
			arrput(promotion->waypoints,
			       ((struct waypoint){ landing->vaddr + landing->hops[hop], index }));
	}
	ARRAY_SORT(promotion->waypoints, compare_leading_address);
}

const struct landing *promotion_landing_through(const struct promotion *promotion, uint64_t vaddr)
{
	if (!promotion->waypoints)
		return NULL;
	const struct waypoint *waypoint =
		bsearch(&(struct waypoint){ .vaddr = vaddr }, promotion->waypoints,
			arrlenu(promotion->waypoints), sizeof(*waypoint), compare_leading_address);
	return waypoint ? &promotion->landings[waypoint->landing] : NULL;
}

bool landings_place(struct promotion *promotion)
{
	struct placer placer = { .promotion = promotion,
				 .graphs = promotion->request.program->graphs };
	find_free_bytes(&placer);
	placer.stops = stops_find(promotion);

	const struct stop *last = placer.stops ? &arrlast(placer.stops) : NULL;
	FOR_EACH(stop, placer.stops) {
		if (stop->landing != NO_INDEX)
			place_landing(&placer, stop, stop == last ? NULL : stop + 1);
		else
			place_call(
				&placer, stop,
				fit_call(stop, free_before(&placer, stop->vaddr, stop->call_size)));
	}
	/* From the end, so that a landing of one byte knows the landing that follows it. */
	for (size_t i = arrlenu(placer.stops); i-- > 0;)
		if (placer.stops[i].landing != NO_INDEX)
			complete_landing(&placer, &placer.stops[i]);
	bool is_complete = true;
	FOR_EACH(landing, promotion->landings) {
		if (landing->is_redirect && landing->size == SHORT_JUMP_SIZE)
			landing->is_stuck = !find_island(&placer, landing);
		is_complete &= !landing->is_stuck;
	}
	list_waypoints(promotion);
	free(placer.is_free);
	arrfree(placer.stops);
	return is_complete;
}
