/*
 * Finds how deep in loops each block is, and which blocks only an exception reaches. Both look at
 * flow as the source has it: a call leads to the block after it, and a computed goto to every
 * label, by way of one extra node.
 */
#include "cfg/listing.h"

struct in_edge {
	uint32_t from;
	uint32_t next; /* Of those into the same node. */
};

struct node {
	uint32_t order;	     /* In a depth-first walk, counted from 1. */
	uint32_t last_below; /* The order of its last descendant. */
	uint32_t next_successor;
	uint32_t first_in_edge;
	uint32_t header;    /* Of the innermost loop around it, other than its own; or NO_INDEX. */
	uint32_t outermost; /* A shortcut through the headers that have been found so far. */
	uint32_t depth;
	bool is_header;
};

struct forest {
	const struct graph *graph;
	struct node *nodes; /* The blocks, then the node for gotos. */
	struct in_edge *in_edges;
	uint32_t *by_order;
	uint32_t *stack;
};

static uint32_t successor_count(const struct graph *graph, uint32_t node)
{
	return node < arrlenu(graph->blocks) ? graph->blocks[node].edge_count
					     : arrlenu(graph->blocks);
}

/* NO_INDEX if that way leads out of the function. */
static uint32_t successor(const struct graph *graph, uint32_t node, uint32_t which)
{
	uint32_t count = arrlenu(graph->blocks);
	if (node == count)
		return graph->blocks[which].is_label ? which : NO_INDEX;
	const struct edge *edge = &graph->edges[graph->blocks[node].first_edge + which];
	if (edge->kind == EDGE_GOTO)
		return count;
	if (edge->kind == EDGE_CALL && node + 1 < count && graph->blocks[node + 1].follows_call)
		return node + 1;
	return edge->to;
}

static void enter(struct forest *forest, uint32_t node)
{
	arrput(forest->by_order, node);
	arrput(forest->stack, node);
	forest->nodes[node] = (struct node){
		.order = arrlenu(forest->by_order),
		.first_in_edge = NO_INDEX,
		.header = NO_INDEX,
		.outermost = node,
	};
}

static void number_from(struct forest *forest, uint32_t root)
{
	enter(forest, root);
	while (arrlenu(forest->stack)) {
		uint32_t from = arrlast(forest->stack);
		struct node *node = &forest->nodes[from];
		if (node->next_successor == successor_count(forest->graph, from)) {
			forest->nodes[arrpop(forest->stack)].last_below = arrlenu(forest->by_order);
			continue;
		}
		uint32_t to = successor(forest->graph, from, node->next_successor++);
		if (to == NO_INDEX)
			continue;
		if (!forest->nodes[to].order)
			enter(forest, to);
		arrput(forest->in_edges,
		       ((struct in_edge){ from, forest->nodes[to].first_in_edge }));
		forest->nodes[to].first_in_edge = arrlenu(forest->in_edges) - 1;
	}
}

static uint32_t find_outermost(struct node *nodes, uint32_t node)
{
	while (nodes[node].outermost != node) {
		nodes[node].outermost = nodes[nodes[node].outermost].outermost;
		node = nodes[node].outermost;
	}
	return node;
}

/* Takes into the header's loop those predecessors of `member` that descend from the header. */
static void absorb_predecessors(struct forest *forest, uint32_t header, uint32_t member)
{
	struct node *nodes = forest->nodes;
	for (uint32_t i = nodes[member].first_in_edge; i != NO_INDEX;
	     i = forest->in_edges[i].next) {
		uint32_t from = find_outermost(nodes, forest->in_edges[i].from);
		if (nodes[from].order < nodes[header].order ||
		    nodes[from].order > nodes[header].last_below)
			continue;
		nodes[header].is_header = true;
		if (from == header)
			continue;
		nodes[from].header = nodes[from].outermost = header;
		arrput(forest->stack, from);
	}
}

void graph_find_loops(struct graph *graph)
{
	uint32_t count = arrlenu(graph->blocks);
	AUTO(free) struct node *nodes = xcalloc(count + 1, sizeof(*nodes));
	struct forest forest = { .graph = graph, .nodes = nodes };
	arrsetcap(forest.by_order, count + 1);
	arrsetcap(forest.stack, count + 1);
	arrsetcap(forest.in_edges, arrlenu(graph->edges));
	for (uint32_t i = 0; i < count; i++)
		if (!nodes[i].order)
			number_from(&forest, i);
	for (size_t i = arrlenu(forest.by_order); i-- > 0;) {
		arrput(forest.stack, forest.by_order[i]);
		while (arrlenu(forest.stack))
			absorb_predecessors(&forest, forest.by_order[i], arrpop(forest.stack));
	}
	FOR_EACH(index, forest.by_order) {
		struct node *node = &nodes[*index];
		node->depth = node->is_header +
			      (node->header == NO_INDEX ? 0 : nodes[node->header].depth);
		if (*index < count)
			graph->blocks[*index].loop_depth =
				node->depth < UINT8_MAX ? node->depth : UINT8_MAX;
	}
	arrfree(forest.in_edges);
	arrfree(forest.by_order);
	arrfree(forest.stack);
}

static void spread(struct graph *graph, bool *is_seen, uint32_t root, bool exceptional)
{
	AUTO(arrfree) uint32_t *pending = NULL;
	arrput(pending, root);
	while (arrlenu(pending)) {
		uint32_t from = arrpop(pending);
		if (is_seen[from])
			continue;
		is_seen[from] = true;
		if (from < arrlenu(graph->blocks))
			graph->blocks[from].exceptional = exceptional;
		for (uint32_t i = 0; i < successor_count(graph, from); i++) {
			uint32_t to = successor(graph, from, i);
			/* Only a call that does not return has a landing pad straight after it. */
			if (to != NO_INDEX &&
			    (to == arrlenu(graph->blocks) || !graph->blocks[to].is_landing_pad))
				arrput(pending, to);
		}
	}
}

void graph_find_exceptional(struct graph *graph)
{
	uint32_t count = arrlenu(graph->blocks);
	AUTO(free) bool *is_seen = NULL;
	for (uint32_t i = 0; i < count; i++) {
		if (!graph->blocks[i].is_landing_pad)
			continue;
		if (!is_seen) {
			is_seen = xcalloc(count + 1, sizeof(*is_seen));
			spread(graph, is_seen, 0, false);
			spread(graph, is_seen, count, false);
		}
		spread(graph, is_seen, i, true);
	}
}
