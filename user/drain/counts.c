#include "drain/counts.h"

#include <string.h>

uint32_t origin_arc(const struct graph *graph, const struct point_origin *origin)
{
	return origin->kind == POINT_ARM ? origin->edge : block_arc(graph, origin->block);
}

uint64_t origin_address(const struct graph *graph, const struct point_origin *origin)
{
	return origin->kind == POINT_MARKER ? graph->markers[origin->marker].vaddr
					    : graph->blocks[origin->block].vaddr;
}

/* The passes that got beyond the point, and not to the end of its block. */
static int64_t add_cuts(const struct graph *graph, const struct point_origin *origin,
			uint32_t point, const struct flow_break *breaks, struct context *context)
{
	const struct block *block = &graph->blocks[origin->block];
	int64_t total = 0;
	FOR_EACH(item, breaks) {
		uint64_t vaddr = graph->insns[item->insn].vaddr + item->faulted;
		if (item->insn - block->first_insn >= block->insn_count ||
		    vaddr <= origin_address(graph, origin))
			continue;
		total += item->count;
		if (origin->kind == POINT_BLOCK)
			arrput(context->cuts, ((struct cut){ point, vaddr, item->count }));
	}
	return total;
}

bool counts_from_flow(const struct counted_function *function, const struct solution *solution,
		      struct count *room, struct context *context)
{
	const struct graph *graph = function->graph;
	size_t used = 0;
	FOR_EACH(origin, function->origins) {
		uint32_t point = origin - function->origins;
		uint32_t arc = origin_arc(graph, origin);
		uint64_t count = solution->arcs[arc];
		if (solution->breaks && origin->kind != POINT_ARM)
			count += add_cuts(graph, origin, point, solution->breaks, context);
		if (!solution->is_known[arc])
			function->proc->points[point].unmeasured = true;
		else if (count > COUNT_MAX)
			return false;
		else if (count)
			room[used++] = (struct count){ point, count };
	}
	if (used)
		memcpy(arraddnptr(context->counts, used), room, used * sizeof(*room));
	return true;
}
