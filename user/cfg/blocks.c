/* Cuts a listing into blocks, joins them with edges, and drops the padding between them. */
#include "cfg/listing.h"

#include <string.h>

struct cutter {
	struct listing *listing;
	struct graph *graph;
	uint32_t *block_of; /* For each instruction that starts a block. */
	size_t next_site;
};

static bool is_way_in(const struct insn_info *info)
{
	return info->last_predecessor != NO_INDEX || info->is_label || info->is_landing_pad ||
	       info->bounds_region;
}

static void start_block(struct cutter *cutter, uint32_t insn, bool follows_call)
{
	const struct insn_info *info = &cutter->listing->infos[insn];
	struct block block = {
		.vaddr = cutter->graph->insns[insn].vaddr,
		.first_insn = insn,
		.resume_edge = NO_INDEX,
		.follows_call = follows_call,
		.is_landing_pad = info->is_landing_pad,
		.is_label = info->is_label,
		.is_side_entry = info->is_side_entry,
	};
	cutter->block_of[insn] = arrlenu(cutter->graph->blocks);
	arrput(cutter->graph->blocks, block);
}

static void cut(struct cutter *cutter)
{
	struct graph *graph = cutter->graph;
	bool falls_in = false;
	for (uint32_t i = 0; i < arrlenu(graph->insns); i++) {
		const struct insn_info *info = &cutter->listing->infos[i];
		if (info->is_bypass || (i > 0 && !falls_in && graph->insns[i].is_padding &&
					!is_way_in(info) && !info->is_marked))
			continue;
		uint8_t before = falls_in ? graph->insns[i - 1].flow : FLOW_TRAP;
		if (before != FLOW_NEXT || is_way_in(info))
			start_block(cutter, i, before == FLOW_CALL || before == FLOW_INDIRECT_CALL);
		arrlast(graph->blocks).insn_count++;
		arrlast(graph->blocks).flow = graph->insns[i].flow;
		arrlast(graph->blocks).size += graph->insns[i].size;
		falls_in = listing_continues(cutter->listing, i);
	}
}

static void add_edge(struct graph *graph, uint32_t from, uint32_t to, enum edge_kind kind)
{
	arrput(graph->edges, ((struct edge){ from, to, kind, NO_INDEX }));
}

static void add_call(struct graph *graph, uint32_t block, struct site site)
{
	site.block = block;
	site.edge = arrlenu(graph->edges);
	arrput(graph->edges, ((struct edge){ block, OUTSIDE, EDGE_CALL, arrlenu(graph->sites) }));
	arrput(graph->sites, site);
}

static void add_dispatch(struct cutter *cutter, uint32_t block, uint32_t insn)
{
	const struct listing *listing = cutter->listing;
	const struct dispatch *dispatch = listing_dispatch(listing, insn);
	FOR_EACH(target, dispatch->cases)
		add_edge(cutter->graph, block, cutter->block_of[*target], EDGE_CASE);
	if (dispatch->is_goto)
		add_edge(cutter->graph, block, OUTSIDE, EDGE_GOTO);
	if (dispatch->is_tail_call)
		add_call(cutter->graph, block, listing->sites[listing->infos[insn].site].site);
	if (!dispatch->cases && !dispatch->is_goto && !dispatch->is_tail_call)
		add_edge(cutter->graph, block, OUTSIDE, EDGE_EXIT);
}

static void add_fall(struct cutter *cutter, uint32_t block, uint32_t insn)
{
	const struct listing *listing = cutter->listing;
	if (!listing->infos[insn].ends_part) {
		add_edge(cutter->graph, block, block + 1, EDGE_NEXT);
		return;
	}
	while (listing->sites[cutter->next_site].insn != insn)
		cutter->next_site++;
	add_call(cutter->graph, block, listing->sites[cutter->next_site].site);
}

static void add_exits(struct cutter *cutter, uint32_t block)
{
	struct graph *graph = cutter->graph;
	uint32_t last = block_last_index(&graph->blocks[block]);
	const struct insn_info *info = &cutter->listing->infos[last];
	uint8_t flow = graph->insns[last].flow;
	if (flow == FLOW_NEXT || flow == FLOW_BRANCH)
		add_fall(cutter, block, last);
	if (info->target != NO_INDEX)
		add_edge(graph, block, cutter->block_of[info->target], EDGE_JUMP);
	else if (info->dispatches)
		add_dispatch(cutter, block, last);
	else if (info->site != NO_INDEX)
		add_call(graph, block, cutter->listing->sites[info->site].site);
	else if (info->returns || flow == FLOW_TRAP)
		add_edge(graph, block, OUTSIDE, EDGE_EXIT);
}

void graph_add_resume_edges(struct graph *graph)
{
	FOR_EACH(block, graph->blocks) {
		if (!block->follows_call && !block->is_landing_pad && !block->is_label)
			continue;
		block->resume_edge = arrlenu(graph->edges);
		add_edge(graph, OUTSIDE, block - graph->blocks, EDGE_RESUME);
	}
}

static void join(struct cutter *cutter)
{
	struct graph *graph = cutter->graph;
	arrsetcap(graph->edges, 2 * arrlenu(graph->blocks) + 1);
	add_edge(graph, OUTSIDE, 0, EDGE_ENTRY);
	for (uint32_t i = 0; i < arrlenu(graph->blocks); i++) {
		graph->blocks[i].first_edge = arrlenu(graph->edges);
		add_exits(cutter, i);
		graph->blocks[i].edge_count = arrlenu(graph->edges) - graph->blocks[i].first_edge;
	}
	graph_add_resume_edges(graph);
}

static void drop_padding(struct graph *graph)
{
	uint32_t kept = 0;
	FOR_EACH(block, graph->blocks) {
		if (block->first_insn != kept) {
			memmove(&graph->insns[kept], &graph->insns[block->first_insn],
				block->insn_count * sizeof(*graph->insns));
			memmove(&graph->frames[kept], &graph->frames[block->first_insn],
				block->insn_count * sizeof(*graph->frames));
			memmove(&graph->forms[kept], &graph->forms[block->first_insn],
				block->insn_count * sizeof(*graph->forms));
		}
		block->first_insn = kept;
		kept += block->insn_count;
	}
	arrtruncate(graph->insns, kept);
	arrtruncate(graph->frames, kept);
	arrtruncate(graph->forms, kept);
	arrtrim(graph->forms);
}

void listing_cut_blocks(struct listing *listing)
{
	AUTO(free) uint32_t *block_of = xcalloc(arrlenu(listing->infos), sizeof(*block_of));
	struct cutter cutter = { .listing = listing,
				 .graph = listing->graph,
				 .block_of = block_of };
	cut(&cutter);
	join(&cutter);
	drop_padding(listing->graph);
}
