/*
 * The counting of --once: which arcs need a mark, and what a set of marks proves. Marks that were
 * not watched for the whole run leave arcs in doubt, and a search of the graph settles what it can.
 */
#include "plan/reach.h"

enum {
	SEARCH_BUDGET = 1 << 22
};

/* The edges into a block. When there is one, the sum is that one. */
struct in_edges {
	uint32_t count;
	uint32_t sum;
};

static struct in_edges *find_in_edges(const struct graph *graph)
{
	struct in_edges *in_edges = xcalloc(arrlenu(graph->blocks), sizeof(*in_edges));
	FOR_EACH(edge, graph->edges) {
		if (edge->to == OUTSIDE)
			continue;
		in_edges[edge->to].count++;
		in_edges[edge->to].sum += edge - graph->edges;
	}
	return in_edges;
}

bool *reach_needed_marks(const struct graph *graph, const bool *is_unmarkable)
{
	bool *needed = xcalloc(arc_count(graph), sizeof(*needed));
	AUTO(free) struct in_edges *in_edges = find_in_edges(graph);
	FOR_EACH(edge, graph->edges) {
		bool is_implied = edge->to != OUTSIDE && in_edges[edge->to].count == 1 &&
				  !(is_unmarkable && is_unmarkable[edge->to]);
		if (edge->from == OUTSIDE || is_implied)
			continue;
		bool is_arm =
			graph->blocks[edge->from].flow == FLOW_BRANCH || edge->kind == EDGE_CASE;
		needed[is_arm ? (uint32_t)(edge - graph->edges) : block_arc(graph, edge->from)] =
			true;
	}
	return needed;
}

struct solver {
	const struct graph *graph;
	struct in_edges *in_edges;
	const struct flow_break *breaks;
	struct reach reach;
};

static uint64_t block_end(const struct block *block)
{
	return block->vaddr + block->size;
}

/* Follows the only ways in, for as long as there is only one. */
static void infer(struct solver *solver, uint32_t block, uint64_t run_to)
{
	const struct graph *graph = solver->graph;
	struct reach *reach = &solver->reach;
	for (;;) {
		if (run_to > reach->run_to[block])
			reach->run_to[block] = run_to;
		uint32_t in_edge = solver->in_edges[block].sum;
		if (solver->in_edges[block].count != 1 || reach->arcs[in_edge])
			return;
		reach->arcs[in_edge] = true;
		block = graph->edges[in_edge].from;
		if (block == OUTSIDE)
			return;
		run_to = block_end(&graph->blocks[block]);
	}
}

static void take_edge(struct solver *solver, uint32_t index)
{
	uint32_t from = solver->graph->edges[index].from;
	solver->reach.arcs[index] = true;
	infer(solver, from, block_end(&solver->graph->blocks[from]));
}

static uint64_t break_address(const struct graph *graph, const struct flow_break *item)
{
	return graph->insns[item->insn].vaddr + item->faulted;
}

/* A mark that had to go before the last instruction does not vouch for a break after it. */
static void take_block(struct solver *solver, uint32_t index, uint32_t marked_insn)
{
	const struct graph *graph = solver->graph;
	const struct block *block = &graph->blocks[index];
	uint32_t end = block->first_insn + block->insn_count;
	uint64_t run_to = block_end(block);
	FOR_EACH(item, solver->breaks)
		if (item->count > 0 && item->insn >= marked_insn && item->insn + 1 < end)
			run_to = break_address(graph, item);
	infer(solver, index, run_to);
}

static void take_arc(struct solver *solver, uint32_t arc, uint32_t marked_insn)
{
	const struct graph *graph = solver->graph;
	if (arc < block_arc(graph, 0)) {
		take_edge(solver, arc);
		return;
	}
	uint32_t block = arc - block_arc(graph, 0);
	take_block(solver, block,
		   marked_insn == NO_INDEX ? graph->blocks[block].first_insn : marked_insn);
}

static bool is_reached(const struct solver *solver, uint32_t arc)
{
	uint32_t first_block = block_arc(solver->graph, 0);
	return arc < first_block ? solver->reach.arcs[arc]
				 : solver->reach.run_to[arc - first_block] != 0;
}

/* What only this arc would have proved is in doubt with it. */
static void doubt(struct solver *solver, uint32_t arc)
{
	const struct graph *graph = solver->graph;
	uint32_t first_block = block_arc(graph, 0);
	while (!is_reached(solver, arc) && !solver->reach.in_doubt[arc]) {
		solver->reach.in_doubt[arc] = true;
		if (arc < first_block && graph->edges[arc].from != OUTSIDE)
			arc = block_arc(graph, graph->edges[arc].from);
		else if (arc >= first_block && solver->in_edges[arc - first_block].count == 1)
			arc = solver->in_edges[arc - first_block].sum;
	}
}

/* An edge that is the only way on from its block has no mark of its own. */
static bool may_pass(const struct solver *solver, const struct block *from, uint32_t edge)
{
	return is_reached(solver, edge) || solver->reach.in_doubt[edge] || from->edge_count == 1;
}

/* The arcs that the run may have got to without passing `avoided`. The caller frees them. */
static bool *find_possible(const struct solver *solver, uint32_t avoided)
{
	const struct graph *graph = solver->graph;
	bool *is_possible = xcalloc(arc_count(graph), sizeof(bool));
	AUTO(arrfree) uint32_t *pending = NULL;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		if (b == 0 || graph->blocks[b].is_label || graph->blocks[b].is_landing_pad)
			arrput(pending, b);
	while (arrlenu(pending)) {
		uint32_t index = arrpop(pending), arc = block_arc(graph, index);
		const struct block *block = &graph->blocks[index];
		if (is_possible[arc] || arc == avoided ||
		    !(is_reached(solver, arc) || solver->reach.in_doubt[arc]))
			continue;
		is_possible[arc] = true;
		for (uint32_t e = block->first_edge; e < block->first_edge + block->edge_count;
		     e++) {
			is_possible[e] = e != avoided && may_pass(solver, block, e);
			if (is_possible[e] && graph->edges[e].to != OUTSIDE)
				arrput(pending, graph->edges[e].to);
		}
		if (index + 1 < arrlenu(graph->blocks) && block[1].follows_call)
			arrput(pending, index + 1);
	}
	return is_possible;
}

/* Whether the run cannot have got to some block that it did reach, without this arc. */
static bool is_unavoidable(const struct solver *solver, const bool *is_possible, uint32_t avoided)
{
	AUTO(free) bool *without = find_possible(solver, avoided);
	for (uint32_t arc = block_arc(solver->graph, 0); arc < arc_count(solver->graph); arc++)
		if (is_reached(solver, arc) && is_possible[arc] && !without[arc])
			return true;
	return false;
}

static bool is_entered_for_certain(const struct solver *solver, uint32_t block)
{
	const struct graph *graph = solver->graph;
	FOR_EACH(edge, graph->edges) {
		if (edge->to != block || edge->from == OUTSIDE)
			continue;
		const struct block *from = &graph->blocks[edge->from];
		if (solver->reach.arcs[edge - graph->edges] ||
		    (from->edge_count == 1 && solver->reach.run_to[edge->from] == block_end(from)))
			return true;
	}
	return false;
}

/* Where control would have gone next, had it passed the arc; or OUTSIDE. */
static uint32_t block_after(const struct graph *graph, uint32_t arc)
{
	if (arc < block_arc(graph, 0))
		return graph->edges[arc].to;
	const struct block *block = &graph->blocks[arc - block_arc(graph, 0)];
	return block->edge_count == 1 ? graph->edges[block->first_edge].to : OUTSIDE;
}

/* Each doubt costs a search of the function, so a huge one with many keeps some. */
static void settle_doubts(struct solver *solver, bool saw_every_entry)
{
	const struct graph *graph = solver->graph;
	bool *in_doubt = solver->reach.in_doubt;
	AUTO(free) bool *is_possible = find_possible(solver, NO_INDEX);
	uint32_t searches = saw_every_entry ? SEARCH_BUDGET / (arc_count(graph) + 1) : 0;
	for (uint32_t arc = 0; arc < arc_count(graph); arc++) {
		bool is_block = arc >= block_arc(graph, 0);
		if (!in_doubt[arc] || (!is_block && graph->edges[arc].from == OUTSIDE))
			continue;
		uint32_t to = block_after(graph, arc);
		if (saw_every_entry &&
		    (!is_possible[arc] || (to != OUTSIDE && !is_possible[block_arc(graph, to)])))
			in_doubt[arc] = false;
		else if ((is_block && is_entered_for_certain(solver, arc - block_arc(graph, 0))) ||
			 (searches && searches-- && is_unavoidable(solver, is_possible, arc)))
			take_arc(solver, arc, NO_INDEX);
	}
}

struct reach reach_solve(const struct graph *graph, const struct counter *counters,
			 const uint64_t *readings, const struct flow_break *breaks,
			 bool saw_every_entry)
{
	AUTO(free) struct in_edges *in_edges = find_in_edges(graph);
	struct solver solver = { graph,
				 in_edges,
				 breaks,
				 { xcalloc(arc_count(graph), sizeof(bool)),
				   xcalloc(arc_count(graph), sizeof(bool)),
				   xcalloc(arrlenu(graph->blocks), sizeof(uint64_t)) } };
	FOR_EACH(counter, counters)
		if (readings[counter - counters] && readings[counter - counters] != MARK_UNWATCHED)
			take_arc(&solver, counter->arc, counter->insn);
	FOR_EACH(item, breaks)
		if (item->count > 0)
			infer(&solver, graph_block_at(graph, graph->insns[item->insn].vaddr),
			      break_address(graph, item));
	bool has_doubts = false;
	FOR_EACH(counter, counters) {
		if (readings[counter - counters] == MARK_UNWATCHED) {
			doubt(&solver, counter->arc);
			has_doubts = true;
		}
	}
	if (has_doubts)
		settle_doubts(&solver, saw_every_entry);
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		solver.reach.arcs[block_arc(graph, b)] =
			solver.reach.run_to[b] == block_end(&graph->blocks[b]);
	return solver.reach;
}

void reach_free(struct reach *reach)
{
	free(reach->arcs);
	free(reach->in_doubt);
	free(reach->run_to);
}
