#include "plan/reach.h"

/* The edges into a block. When there is one, the sum is that one. */
struct inlets {
	uint32_t count;
	uint32_t sum;
};

static struct inlets *find_inlets(const struct graph *graph)
{
	struct inlets *inlets = xcalloc(arrlenu(graph->blocks), sizeof(*inlets));
	FOR_EACH(edge, graph->edges) {
		if (edge->to == OUTSIDE)
			continue;
		inlets[edge->to].count++;
		inlets[edge->to].sum += edge - graph->edges;
	}
	return inlets;
}

bool *reach_needed_marks(const struct graph *graph)
{
	bool *needed = xcalloc(arc_count(graph), sizeof(*needed));
	AUTO(free) struct inlets *inlets = find_inlets(graph);
	FOR_EACH(edge, graph->edges) {
		if (edge->from == OUTSIDE || (edge->to != OUTSIDE && inlets[edge->to].count == 1))
			continue;
		const struct insn *last = block_last_insn(graph, &graph->blocks[edge->from]);
		bool is_arm = last->flow == FLOW_BRANCH || edge->kind == EDGE_CASE;
		needed[is_arm ? (uint32_t)(edge - graph->edges) : block_arc(graph, edge->from)] =
			true;
	}
	return needed;
}

struct solver {
	const struct graph *graph;
	struct inlets *inlets;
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
		uint32_t inlet = solver->inlets[block].sum;
		if (solver->inlets[block].count != 1 || reach->arcs[inlet])
			return;
		reach->arcs[inlet] = true;
		block = graph->edges[inlet].from;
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
static uint64_t marked_end(const struct graph *graph, const struct meter *meter,
			   const struct flow_break *breaks)
{
	const struct block *block = &graph->blocks[meter->arc - block_arc(graph, 0)];
	uint32_t end = block->first_insn + block->insn_count;
	FOR_EACH(item, breaks)
		if (item->count > 0 && item->insn >= meter->insn && item->insn + 1 < end)
			return break_address(graph, item);
	return block_end(block);
}

static void doubt(struct solver *solver, uint32_t arc)
{
	const struct graph *graph = solver->graph;
	struct reach *reach = &solver->reach;
	while (!reach->arcs[arc] && !reach->in_doubt[arc]) {
		reach->in_doubt[arc] = true;
		if (arc < block_arc(graph, 0) && graph->edges[arc].from != OUTSIDE)
			arc = block_arc(graph, graph->edges[arc].from);
		else if (arc >= block_arc(graph, 0) &&
			 solver->inlets[arc - block_arc(graph, 0)].count == 1)
			arc = solver->inlets[arc - block_arc(graph, 0)].sum;
	}
}

/* An edge that nobody watched was still not taken if its target never began. */
static bool may_have_run(const struct solver *solver, uint32_t arc)
{
	const struct graph *graph = solver->graph;
	if (arc >= block_arc(graph, 0) || graph->edges[arc].to == OUTSIDE)
		return true;
	return solver->reach.run_to[graph->edges[arc].to] != 0;
}

struct reach reach_solve(const struct graph *graph, const struct meter *meters,
			 const uint64_t *readings, const struct flow_break *breaks)
{
	AUTO(free) struct inlets *inlets = find_inlets(graph);
	struct solver solver = { graph,
				 inlets,
				 { xcalloc(arc_count(graph), sizeof(bool)),
				   xcalloc(arc_count(graph), sizeof(bool)),
				   xcalloc(arrlenu(graph->blocks), sizeof(uint64_t)) } };
	FOR_EACH(meter, meters) {
		uint64_t reading = readings[meter - meters];
		if (!reading || reading == MARK_UNWATCHED)
			continue;
		if (meter->arc < block_arc(graph, 0))
			take_edge(&solver, meter->arc);
		else
			infer(&solver, meter->arc - block_arc(graph, 0),
			      marked_end(graph, meter, breaks));
	}
	FOR_EACH(item, breaks)
		if (item->count > 0)
			infer(&solver, graph_block_at(graph, graph->insns[item->insn].vaddr),
			      break_address(graph, item));
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		solver.reach.arcs[block_arc(graph, b)] =
			solver.reach.run_to[b] == block_end(&graph->blocks[b]);
	FOR_EACH(meter, meters)
		if (readings[meter - meters] == MARK_UNWATCHED && may_have_run(&solver, meter->arc))
			doubt(&solver, meter->arc);
	return solver.reach;
}

void reach_free(struct reach *reach)
{
	free(reach->arcs);
	free(reach->in_doubt);
	free(reach->run_to);
}
