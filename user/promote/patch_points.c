#include "promote/patch_points.h"

#include "promote/bindings.h"
#include "promote/refusals.h"
#include "promote/shared_jumps.h"
#include "promote/unpatch.h"
#include "promote/writer.h"

#include <string.h>

struct lister {
	struct promotion *promotion;
	const struct graph *graph; /* The one in hand. */
	struct patch_point *points;
};

static bool has_goto(const struct graph *graph)
{
	FOR_EACH(edge, graph->edges)
		if (edge->kind == EDGE_GOTO)
			return true;
	return false;
}

static void add_landing(struct lister *lister, uint32_t block, uint32_t edge)
{
	struct promotion *promotion = lister->promotion;
	uint32_t function_index = lister->graph->index;
	uint64_t vaddr = lister->graph->blocks[block == NO_INDEX ? 0 : block].vaddr;
	const struct range *kept = lister->graph->kept_code;
	if (kept && kept->start == vaddr)
		vaddr = kept->end;
	arrput(lister->points, ((struct patch_point){ .vaddr = vaddr,
						      .landing = arrlenu(promotion->landings),
						      .function_index = function_index,
						      .site = NO_INDEX }));
	bool shares_jump = block_shares_jump(promotion, lister->graph, block);
	arrput(promotion->landings, ((struct landing){ .vaddr = vaddr,
						       .function_index = function_index,
						       .block = block,
						       .edge = edge,
						       .shares_jump = shares_jump }));
}

static void add_redirect(struct lister *lister, uint32_t edge)
{
	const struct graph *graph = lister->graph;
	uint32_t from = graph->edges[edge].from;
	const struct insn *jump = block_last_insn(graph, &graph->blocks[from]);
	uint8_t size = jump->size < JUMP_SIZE ? SHORT_JUMP_SIZE : JUMP_SIZE;
	arrput(lister->promotion->landings,
	       ((struct landing){ .vaddr = jump->vaddr + jump->size - size,
				  .function_index = graph->index,
				  .block = from,
				  .edge = edge,
				  .is_redirect = true,
				  .size = size }));
}

/* The ways from unpatched code into the copy. */
static void add_ways_from_original(struct lister *lister)
{
	const struct graph *graph = lister->graph;
	const struct promoted_function *function = &lister->promotion->functions[graph->index];
	AUTO(free) uint32_t *in_edges = xcalloc(arrlenu(graph->blocks), sizeof(*in_edges));
	for (uint32_t e = 0; e < arrlenu(graph->edges); e++) {
		const struct edge *edge = &graph->edges[e];
		if (edge->from == OUTSIDE || !function->is_unpatched[edge->from])
			continue;
		bool is_news =
			graph->blocks[edge->from].edge_count > 1 && !function->reached_arcs[e];
		bool is_diverted = edge->to != OUTSIDE && !function->is_unpatched[edge->to];
		if (edge_can_be_redirected(graph, e) && (is_news || is_diverted))
			add_redirect(lister, e);
		else if (is_diverted)
			in_edges[edge->to] = is_news ? e : NO_INDEX;
	}
	for (uint32_t b = 1; b < arrlenu(graph->blocks); b++)
		if (in_edges[b] && graph->blocks[b].resume_edge == NO_INDEX)
			add_landing(lister, b, in_edges[b]);
}

static struct patch_point point_of_call(const struct lister *lister, const struct site *site)
{
	const struct graph *graph = lister->graph;
	regset live = lister->promotion->liveness[graph->index].blocks[site->block].at_end;
	bool is_bound = site_binding(lister->promotion, graph->index, site) == BOUND;
	uint8_t size = graph->blocks[site->block].flow == FLOW_CALL ? CALL_SIZE : site->size;
	bool may_use_register =
		!(live & REG_BIT(REG_CALL_SCRATCH)) && site->size >= CALL_BY_REGISTER_SIZE;
	if (site->has_bare_stub && may_use_register)
		size = UINT8_MAX; /* A call through a register spares the stub's jump. */
	return (struct patch_point){
		.vaddr = site->end,
		.landing = NO_INDEX,
		.function_index = graph->index,
		.site = site - graph->sites,
		.call_size = site->size,
		.size_in_place = is_bound ? CALL_BY_REGISTER_SIZE : size,
		.may_use_register = may_use_register,
	};
}

/* Returns its style, which placing the point may change. */
static enum call_style add_call(struct lister *lister, const struct site *site)
{
	const struct promotion *promotion = lister->promotion;
	if (promotion->strategy->keeps_original_calls)
		return CALL_EMULATED;
	if (site_is_linked(promotion, site) && !site->never_returns &&
	    (promotion->functions[site->callee].is_self_contained ||
	     site_calls_leaf(promotion, lister->graph->index, site)))
		return CALL_IN_COPY;
	enum thrift thrift = promotion->functions[lister->graph->index].thrift;
	bool is_rare = site->never_returns || lister->graph->blocks[site->block].exceptional;
	if ((!site->is_tail && thrift >= (is_rare ? THRIFT_RARE_CALLS : THRIFT_ALL_CALLS)) ||
	    block_shares_jump(promotion, lister->graph, site->block + 1))
		return CALL_EMULATED;
	if (!site->is_tail)
		arrput(lister->points, point_of_call(lister, site));
	return CALL_IN_ORIGINAL;
}

static void add_patch_points(struct lister *lister)
{
	const struct graph *graph = lister->graph;
	struct promotion *promotion = lister->promotion;
	struct promoted_function *function = &promotion->functions[graph->index];
	if (!block_is_unpatched(function, 0))
		add_landing(lister, NO_INDEX, NO_INDEX);
	free(function->call_styles);
	function->call_styles = xcalloc(arrlenu(graph->sites), 1);
	for (uint32_t b = 0, site = 0; b < arrlenu(graph->blocks); b++) {
		if (b && graph->blocks[b].resume_edge != NO_INDEX &&
		    !block_is_unpatched(function, b))
			add_landing(lister, b, NO_INDEX);
		for (; site < arrlenu(graph->sites) && graph->sites[site].block == b; site++)
			function->call_styles[site] = add_call(lister, &graph->sites[site]);
	}
	if (function->is_unpatched)
		add_ways_from_original(lister);
}

/* A call comes before a landing at its return address. */
static int compare_points(const void *left, const void *right)
{
	const struct patch_point *a = left, *b = right;
	return a->vaddr != b->vaddr ? COMPARE(a->vaddr, b->vaddr) : COMPARE(a->site, b->site);
}

static bool *find_called_by_original(const struct promotion *promotion)
{
	const struct graph *graphs = promotion->request.program->graphs;
	bool *is_called = xcalloc(arrlenu(graphs), sizeof(bool));
	FOR_EACH(graph, graphs) {
		const struct promoted_function *function = &promotion->functions[graph->index];
		FOR_EACH(site, graph->sites)
			if (site->kind == SITE_DIRECT &&
			    (function->refusal || block_is_unpatched(function, site->block)))
				is_called[site->callee] = true;
	}
	return is_called;
}

/* The labels of computed gotos are found through a table, unless some code runs in place. */
static void find_needed_landings(const struct lister *lister, bool is_called_by_original)
{
	const struct graph *graph = lister->graph;
	struct promotion *promotion = lister->promotion;
	const struct promoted_function *function = &promotion->functions[graph->index];
	bool needs_labels =
		!has_goto(graph) || (function->is_unpatched &&
				     memchr(function->is_unpatched, true, arrlenu(graph->blocks)));
	FOR_EACH_LANDING(landing, promotion, function) {
		const struct block *block =
			landing->block == NO_INDEX ? NULL : &graph->blocks[landing->block];
		landing->is_needed = block ? needs_labels || !block->is_label ||
						     block->follows_call || block->is_landing_pad ||
						     block->is_side_entry
					   : graph->address_escapes || is_called_by_original;
	}
}

struct patch_point *patch_points_find(struct promotion *promotion)
{
	const struct program *program = promotion->request.program;
	AUTO(free) bool *is_called_by_original = find_called_by_original(promotion);
	struct lister lister = { .promotion = promotion };
	arrfree(promotion->landings);
	for (uint32_t index = 0; index < arrlenu(program->graphs); index++) {
		struct promoted_function *function = &promotion->functions[index];
		function->first_landing = arrlenu(promotion->landings);
		function->landing_count = 0;
		if (function->refusal)
			continue;
		AUTO(graph_release) struct graph graph = graph_unpack(program, index, WITH_BLOCKS);
		lister.graph =
			function->is_unpatched ? program_graph(program, index, WITH_INSNS) : &graph;
		add_patch_points(&lister);
		function->landing_count = arrlenu(promotion->landings) - function->first_landing;
		find_needed_landings(&lister, is_called_by_original[index]);
	}
	arrtrim(promotion->landings);
	ARRAY_SORT(lister.points, compare_points);
	return lister.points;
}
