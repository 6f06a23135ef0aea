#include "promote/patch_points.h"

#include "promote/refusals.h"
#include "promote/unpatch.h"
#include "promote/writer.h"

#include <string.h>

struct lister {
	struct promotion *promotion;
	const struct graph *graphs;
	bool *is_called_by_original;
	struct patch_point *points;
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
	arrput(lister->points, ((struct patch_point){ .vaddr = vaddr,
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

/* The ways from unpatched code into the copy. */
static void add_ways_from_original(struct lister *lister, uint32_t index)
{
	const struct graph *graph = &lister->graphs[index];
	const struct promoted_function *function = &lister->promotion->functions[index];
	AUTO(free) uint32_t *in_edges = xcalloc(arrlenu(graph->blocks), sizeof(*in_edges));
	for (uint32_t e = 0; e < arrlenu(graph->edges); e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->from == OUTSIDE || !function->is_unpatched[edge->from])
			continue;
		bool is_news =
			graph->blocks[edge->from].edge_count > 1 && !function->reached_arcs[e];
		bool is_diverted = edge->to != OUTSIDE && !function->is_unpatched[edge->to];
		if (edge_can_be_redirected(graph, e) && (is_news || is_diverted))
			add_redirect(lister, index, e);
		else if (is_diverted)
			in_edges[edge->to] = is_news ? e : NO_INDEX;
	}
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (in_edges[b] && graph->blocks[b].resume_edge == NO_INDEX)
			add_landing(lister, index, b, in_edges[b]);
}

static struct patch_point point_of_call(const struct lister *lister, uint32_t index,
					const struct site *site)
{
	const struct graph *graph = &lister->graphs[index];
	const struct insn *call = block_last_insn(graph, &graph->blocks[site->block]);
	regset live = lister->promotion->liveness[index].blocks[site->block].at_end;
	return (struct patch_point){
		.vaddr = call->vaddr + call->size,
		.landing = NO_INDEX,
		.function_index = index,
		.site = site - graph->sites,
		.call_size = call->size,
		.size_in_place = call->flow == FLOW_CALL ? CALL_SIZE : call->size,
		.may_use_register =
			!(live & REG_BIT(REG_CALL_SCRATCH)) && call->size >= CALL_BY_REGISTER_SIZE,
	};
}

static void add_patch_points(struct lister *lister, uint32_t index)
{
	const struct graph *graph = &lister->graphs[index];
	struct promotion *promotion = lister->promotion;
	struct promoted_function *function = &promotion->functions[index];
	if (!block_is_unpatched(function, 0))
		add_landing(lister, index, NO_INDEX, NO_INDEX);
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (graph->blocks[b].resume_edge != NO_INDEX && !block_is_unpatched(function, b))
			add_landing(lister, index, b, NO_INDEX);
	if (function->is_unpatched)
		add_ways_from_original(lister, index);
	free(function->call_styles);
	function->call_styles = xcalloc(arrlenu(graph->sites), 1);
	if (promotion->strategy->keeps_original_calls) {
		memset(function->call_styles, CALL_EMULATED, arrlenu(graph->sites));
		return;
	}
	FOR_EACH(site, graph->sites) {
		if (site_is_linked(promotion, site) && !site->never_returns &&
		    promotion->functions[site->callee].is_self_contained)
			function->call_styles[site - graph->sites] = CALL_IN_COPY;
		else if (!site->is_tail)
			arrput(lister->points, point_of_call(lister, index, site));
	}
}

/* A call comes before a landing at its return address. */
static int compare_points(const void *left, const void *right)
{
	const struct patch_point *a = left, *b = right;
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
	       block->is_side_entry || !has_goto(graph) ||
	       (function->is_unpatched &&
		memchr(function->is_unpatched, true, arrlenu(graph->blocks)));
}

struct patch_point *patch_points_find(struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	AUTO(free) bool *is_called_by_original = xcalloc(arrlenu(graphs), sizeof(bool));
	struct lister lister = { promotion, graphs, is_called_by_original, NULL };
	arrfree(promotion->landings);
	for (uint32_t index = 0; index < arrlenu(graphs); index++) {
		struct promoted_function *function = &promotion->functions[index];
		function->first_landing = arrlenu(promotion->landings);
		if (!function->refusal)
			add_patch_points(&lister, index);
		FOR_EACH(site, graphs[index].sites)
			if (site->kind == SITE_DIRECT &&
			    (function->refusal || block_is_unpatched(function, site->block)))
				is_called_by_original[site->callee] = true;
	}
	FOR_EACH(landing, promotion->landings)
		landing->is_needed = is_needed(&lister, landing);
	ARRAY_SORT(lister.points, compare_points);
	return lister.points;
}
