/*
 * Nothing else runs in a promoted function's original body, so all its bytes are free. A landing
 * takes five of them, and a call takes the five before its return address. Where calls follow too
 * closely for that, the call shrinks to three bytes, or the landing shrinks to a short jump to an
 * island of five bytes nearby, by way of more short jumps if need be; as a last resort the call
 * gives way altogether.
 */
#include "promote/landings.h"

#include "promote/native.h"
#include "promote/refusals.h"

#include <string.h>

enum {
	MAX_PADDING = 64,
	NEARBY_STOPS = 24
};

/* A landing, a call's return address, or both. */
struct stop {
	uint64_t vaddr;
	uint32_t landing; /* Or NO_INDEX. */
	uint32_t graph;	  /* Of the call that ends here. */
	uint32_t site;	  /* Or NO_INDEX. */
	uint8_t call_size;
	uint8_t size_in_place;
	bool may_use_r11;
};

struct placer {
	struct promotion *promotion;
	const struct graph *graphs;
	struct range text;
	bool *is_free; /* For each byte of the text. */
	bool *is_called_by_original;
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
	placer->text = (struct range){ placer->graphs[0].function->entry, 0 };
	FOR_EACH(graph, placer->graphs) {
		FOR_EACH(part, graph->function->parts) {
			if (part->start < placer->text.start)
				placer->text.start = part->start;
			if (part->end + MAX_PADDING > placer->text.end)
				placer->text.end = part->end + MAX_PADDING;
		}
	}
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

static bool has_goto(const struct graph *graph)
{
	FOR_EACH(edge, graph->edges)
		if (edge->kind == EDGE_GOTO)
			return true;
	return false;
}

static void add_landing(struct placer *placer, uint32_t graph, uint32_t block, uint32_t edge)
{
	struct promotion *promotion = placer->promotion;
	uint64_t vaddr = placer->graphs[graph].blocks[block == NO_INDEX ? 0 : block].vaddr;
	arrput(placer->stops, ((struct stop){ .vaddr = vaddr,
					      .landing = arrlenu(promotion->landings),
					      .graph = graph,
					      .site = NO_INDEX }));
	arrput(promotion->landings,
	       ((struct landing){ .vaddr = vaddr, .graph = graph, .block = block, .edge = edge }));
}

static void add_redirect(struct placer *placer, uint32_t index, uint32_t edge)
{
	const struct graph *graph = &placer->graphs[index];
	uint32_t from = graph->edges[edge].from;
	const struct insn *jump = block_last_insn(graph, &graph->blocks[from]);
	uint8_t size = jump->size < JUMP_SIZE ? SHORT_JUMP_SIZE : JUMP_SIZE;
	arrput(placer->promotion->landings,
	       ((struct landing){ .vaddr = jump->vaddr + jump->size - size,
				  .graph = index,
				  .block = from,
				  .edge = edge,
				  .is_redirect = true,
				  .size = size }));
}

/* The ways from native code into the copy. */
static void add_ways_from_native(struct placer *placer, uint32_t index)
{
	const struct graph *graph = &placer->graphs[index];
	const struct promoted_function *function = &placer->promotion->functions[index];
	AUTO(free) uint32_t *inlets = xcalloc(arrlenu(graph->blocks), sizeof(*inlets));
	for (uint32_t e = 0; e < arrlenu(graph->edges); e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->from == OUTSIDE || !function->is_native[edge->from])
			continue;
		bool is_news =
			graph->blocks[edge->from].edge_count > 1 && !function->reached_arcs[e];
		bool is_diverted = edge->to != OUTSIDE && !function->is_native[edge->to];
		if (edge_can_be_redirected(graph, e) && (is_news || is_diverted))
			add_redirect(placer, index, e);
		else if (is_diverted)
			inlets[edge->to] = is_news ? e : NO_INDEX;
	}
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (inlets[b] && graph->blocks[b].resume_edge == NO_INDEX)
			add_landing(placer, index, b, inlets[b]);
}

static struct stop stop_of_call(const struct placer *placer, uint32_t index,
				const struct site *site)
{
	const struct graph *graph = &placer->graphs[index];
	const struct insn *call = block_last_insn(graph, &graph->blocks[site->block]);
	regset live = placer->promotion->liveness[index].blocks[site->block].at_end;
	return (struct stop){
		.vaddr = call->vaddr + call->size,
		.landing = NO_INDEX,
		.graph = index,
		.site = site - graph->sites,
		.call_size = call->size,
		.size_in_place = call->flow == FLOW_CALL ? CALL_SIZE : call->size,
		.may_use_r11 = !(live & REG_BIT(REG_11)) && call->size >= CALL_R11_SIZE,
	};
}

static void add_stops(struct placer *placer, uint32_t index)
{
	const struct graph *graph = &placer->graphs[index];
	struct promotion *promotion = placer->promotion;
	struct promoted_function *function = &promotion->functions[index];
	if (!block_is_native(function, 0))
		add_landing(placer, index, NO_INDEX, NO_INDEX);
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (graph->blocks[b].resume_edge != NO_INDEX && !block_is_native(function, b))
			add_landing(placer, index, b, NO_INDEX);
	if (function->is_native)
		add_ways_from_native(placer, index);
	free(function->bounces);
	function->bounces = xcalloc(arrlenu(graph->sites), 1);
	/* The original calls will be needed for native code, which is soon all that matters. */
	if (promotion->request.counting == COUNT_ONCE) {
		memset(function->bounces, BOUNCE_NONE, arrlenu(graph->sites));
		return;
	}
	FOR_EACH(site, graph->sites) {
		if (site_is_linked(promotion, site) && !site->never_returns &&
		    promotion->functions[site->callee].is_self_contained)
			function->bounces[site - graph->sites] = BOUNCE_NEEDLESS;
		else if (!site->is_tail)
			arrput(placer->stops, stop_of_call(placer, index, site));
	}
}

/* A call comes before a landing at its return address. */
static int compare_stops(const void *left, const void *right)
{
	const struct stop *a = left, *b = right;
	return a->vaddr != b->vaddr ? COMPARE(a->vaddr, b->vaddr) : COMPARE(a->site, b->site);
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
	placer->promotion->functions[call->graph].bounces[call->site] = is_whole ? BOUNCE_IN_PLACE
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

/* The furthest free place in one direction that a short jump at `from` reaches; or 0. */
static uint64_t furthest_free(const struct placer *placer, uint64_t from, int direction,
			      size_t size)
{
	/* Not quite the furthest back, as a prefix may yet move the jump. */
	for (int distance = INT8_MAX; distance >= 0; distance--) {
		uint64_t vaddr = from + SHORT_JUMP_SIZE + (int64_t)direction * distance;
		if (free_run(placer, vaddr, size) == size)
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

static bool is_needed(const struct placer *placer, const struct landing *landing)
{
	const struct graph *graph = &placer->graphs[landing->graph];
	if (landing->block == NO_INDEX)
		return graph->address_escapes || placer->is_called_by_original[landing->graph];
	const struct block *block = &graph->blocks[landing->block];
	const struct promoted_function *function = &placer->promotion->functions[landing->graph];
	return !block->is_label || block->follows_call || block->is_landing_pad ||
	       !has_goto(graph) ||
	       (function->is_native && memchr(function->is_native, true, arrlenu(graph->blocks)));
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
	uint8_t *bounce = &placer->promotion->functions[call->graph].bounces[call->site];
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
	if (find_way(placer, stop) || (is_needed(placer, landing) && make_way(placer, stop)))
		return;
	landing->size = 0;
	landing->is_stuck = is_needed(placer, landing);
}

static void find_stops(struct placer *placer)
{
	struct promotion *promotion = placer->promotion;
	arrfree(promotion->landings);
	for (uint32_t index = 0; index < arrlenu(placer->graphs); index++) {
		struct promoted_function *function = &promotion->functions[index];
		function->first_landing = arrlenu(promotion->landings);
		if (!function->refusal)
			add_stops(placer, index);
		FOR_EACH(site, placer->graphs[index].sites)
			if (site->kind == SITE_DIRECT &&
			    (function->refusal || block_is_native(function, site->block)))
				placer->is_called_by_original[site->callee] = true;
	}
	ARRAY_SORT(placer->stops, compare_stops);
}

static int compare_waypoints(const void *a, const void *b)
{
	return COMPARE(((const struct waypoint *)a)->vaddr, ((const struct waypoint *)b)->vaddr);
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
	ARRAY_SORT(promotion->waypoints, compare_waypoints);
}

const struct landing *promotion_landing_through(const struct promotion *promotion, uint64_t vaddr)
{
	if (!promotion->waypoints)
		return NULL;
	const struct waypoint *waypoint =
		bsearch(&(struct waypoint){ .vaddr = vaddr }, promotion->waypoints,
			arrlenu(promotion->waypoints), sizeof(*waypoint), compare_waypoints);
	return waypoint ? &promotion->landings[waypoint->landing] : NULL;
}

bool landings_place(struct promotion *promotion)
{
	struct placer placer = { .promotion = promotion,
				 .graphs = promotion->request.program->graphs };
	AUTO(free) bool *is_called_by_original = xcalloc(arrlenu(placer.graphs), sizeof(bool));
	placer.is_called_by_original = is_called_by_original;
	find_free_bytes(&placer);
	find_stops(&placer);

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
