#include "drain/counts.h"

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
			uint32_t point, const struct flow_break *breaks, struct cut **cuts)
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
			arrput(*cuts, ((struct cut){ point, vaddr, item->count }));
	}
	return total;
}

void counts_mark_unknown(const struct counted_function *function, const bool *is_known)
{
	FOR_EACH(origin, function->origins)
		if (!is_known[origin_arc(function->graph, origin)])
			function->proc->points[origin - function->origins].unmeasured = true;
}

bool counts_from_flow(const struct counted_function *function, const struct solution *solution,
		      struct count **counts, struct cut **cuts)
{
	const struct graph *graph = function->graph;
	uint64_t all_bits = 0;
	arrsetcap(*counts, arrlenu(function->origins) + 1);
	struct count *next = *counts;
	FOR_EACH(origin, function->origins) {
		uint32_t point = origin - function->origins;
		uint32_t arc = origin_arc(graph, origin);
		uint64_t count = solution->arcs[arc];
		if (solution->breaks && origin->kind != POINT_ARM)
			count += add_cuts(graph, origin, point, solution->breaks, cuts);
		*next = (struct count){ point, solution->is_known[arc] ? count : 0 };
		all_bits |= next->value;
		next += next->value != 0;
	}
	arrtruncate(*counts, all_bits > COUNT_MAX ? 0 : next - *counts);
	return all_bits <= COUNT_MAX;
}
