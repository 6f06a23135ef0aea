#include "promote/stops.h"

#include "promote/native.h"
#include "promote/refusals.h"

#include <string.h>

struct lister {
	struct promotion *promotion;
	const struct graph *graphs;
	bool *is_called_by_original;
	struct stop *stops;
};

static bool has_goto(const struct graph *graph)
{
	FOR_EACH(edge, graph->edges)
		if (edge->kind == EDGE_GOTO)
			return true;
	return false;
}

static void add_landing(struct lister *lister, uint32_t function_index, uint32_t block,
			uint32_t edge)
{
	struct promotion *promotion = lister->promotion;
	uint64_t vaddr = lister->graphs[function_index].blocks[block == NO_INDEX ? 0 : block].vaddr;
	arrput(lister->stops, ((struct stop){ .vaddr = vaddr,
					      .landing = arrlenu(promotion->landings),
					      .function_index = function_index,
					      .site = NO_INDEX }));
	arrput(promotion->landings, ((struct landing){ .vaddr = vaddr,
						       .function_index = function_index,
						       .block = block,
						       .edge = edge }));
}

static void add_redirect(struct lister *lister, uint32_t index, uint32_t edge)
{
	const struct graph *graph = &lister->graphs[index];
	uint32_t from = graph->edges[edge].from;
	const struct insn *jump = block_last_insn(graph, &graph->blocks[from]);
	uint8_t size = jump->size < JUMP_SIZE ? SHORT_JUMP_SIZE : JUMP_SIZE;
	arrput(lister->promotion->landings,
	       ((struct landing){ .vaddr = jump->vaddr + jump->size - size,
				  .function_index = index,
				  .block = from,
				  .edge = edge,
				  .is_redirect = true,
				  .size = size }));
}

/* The ways from native code into the copy. */
static void add_ways_from_native(struct lister *lister, uint32_t index)
{
	const struct graph *graph = &lister->graphs[index];
	const struct promoted_function *function = &lister->promotion->functions[index];
	AUTO(free) uint32_t *inlets = xcalloc(arrlenu(graph->blocks), sizeof(*inlets));
	for (uint32_t e = 0; e < arrlenu(graph->edges); e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->from == OUTSIDE || !function->is_native[edge->from])
			continue;
		bool is_news =
			graph->blocks[edge->from].edge_count > 1 && !function->reached_arcs[e];
		bool is_diverted = edge->to != OUTSIDE && !function->is_native[edge->to];
		if (edge_can_be_redirected(graph, e) && (is_news || is_diverted))
			add_redirect(lister, index, e);
		else if (is_diverted)
			inlets[edge->to] = is_news ? e : NO_INDEX;
	}
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (inlets[b] && graph->blocks[b].resume_edge == NO_INDEX)
			add_landing(lister, index, b, inlets[b]);
}

static struct stop stop_of_call(const struct lister *lister, uint32_t index,
				const struct site *site)
{
	const struct graph *graph = &lister->graphs[index];
	const struct insn *call = block_last_insn(graph, &graph->blocks[site->block]);
	regset live = lister->promotion->liveness[index].blocks[site->block].at_end;
	return (struct stop){
		.vaddr = call->vaddr + call->size,
		.landing = NO_INDEX,
		.function_index = index,
		.site = site - graph->sites,
		.call_size = call->size,
		.size_in_place = call->flow == FLOW_CALL ? CALL_SIZE : call->size,
		.may_use_r11 = !(live & REG_BIT(REG_11)) && call->size >= CALL_R11_SIZE,
	};
}

static void add_stops(struct lister *lister, uint32_t index)
{
	const struct graph *graph = &lister->graphs[index];
	struct promotion *promotion = lister->promotion;
	struct promoted_function *function = &promotion->functions[index];
	if (!block_is_native(function, 0))
		add_landing(lister, index, NO_INDEX, NO_INDEX);
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (graph->blocks[b].resume_edge != NO_INDEX && !block_is_native(function, b))
			add_landing(lister, index, b, NO_INDEX);
	if (function->is_native)
		add_ways_from_native(lister, index);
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
			arrput(lister->stops, stop_of_call(lister, index, site));
	}
}

/* A call comes before a landing at its return address. */
static int compare_stops(const void *left, const void *right)
{
	const struct stop *a = left, *b = right;
	return a->vaddr != b->vaddr ? COMPARE(a->vaddr, b->vaddr) : COMPARE(a->site, b->site);
}

static bool is_needed(const struct lister *lister, const struct landing *landing)
{
	const struct graph *graph = &lister->graphs[landing->function_index];
	if (landing->block == NO_INDEX)
		return graph->address_escapes ||
		       lister->is_called_by_original[landing->function_index];
	const struct block *block = &graph->blocks[landing->block];
	const struct promoted_function *function =
		&lister->promotion->functions[landing->function_index];
	return !block->is_label || block->follows_call || block->is_landing_pad ||
	       !has_goto(graph) ||
	       (function->is_native && memchr(function->is_native, true, arrlenu(graph->blocks)));
}

struct stop *stops_find(struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	AUTO(free) bool *is_called_by_original = xcalloc(arrlenu(graphs), sizeof(bool));
	struct lister lister = { promotion, graphs, is_called_by_original, NULL };
	arrfree(promotion->landings);
	for (uint32_t index = 0; index < arrlenu(graphs); index++) {
		struct promoted_function *function = &promotion->functions[index];
		function->first_landing = arrlenu(promotion->landings);
		if (!function->refusal)
			add_stops(&lister, index);
		FOR_EACH(site, graphs[index].sites)
			if (site->kind == SITE_DIRECT &&
			    (function->refusal || block_is_native(function, site->block)))
				is_called_by_original[site->callee] = true;
	}
	FOR_EACH(landing, promotion->landings)
		landing->is_needed = is_needed(&lister, landing);
	ARRAY_SORT(lister.stops, compare_stops);
	return lister.stops;
}
