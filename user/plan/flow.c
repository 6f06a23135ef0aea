/*
 * Knuth's method for counting edges: the arcs that run most form a spanning forest and get no
 * counter. At a leaf of the forest all arcs but one are known, so that one follows from the balance
 * of flow, and the forest is solved from its leaves inwards.
 */
#include "plan/flow.h"

#include <string.h>

/* Block b starts at vertex 2b and ends at 2b + 1. The last vertex is the outside. */
static uint32_t outside_vertex(const struct graph *graph)
{
	return 2 * arrlenu(graph->blocks);
}

struct ends {
	uint32_t from;
	uint32_t to;
};

static inline struct ends arc_ends(const struct graph *graph, uint32_t arc)
{
	uint32_t edge_count = arrlenu(graph->edges);
	if (arc >= edge_count)
		return (struct ends){ 2 * (arc - edge_count), 2 * (arc - edge_count) + 1 };
	const struct edge *edge = &graph->edges[arc];
	return (struct ends){ edge->from == OUTSIDE ? outside_vertex(graph) : 2 * edge->from + 1,
			      edge->to == OUTSIDE ? outside_vertex(graph) : 2 * edge->to };
}

static uint32_t tree_of(uint32_t *forest, uint32_t vertex)
{
	while (forest[vertex] != vertex) {
		forest[vertex] = forest[forest[vertex]];
		vertex = forest[vertex];
	}
	return vertex;
}

static void join(const struct graph *graph, uint32_t *forest, uint32_t arc)
{
	struct ends ends = arc_ends(graph, arc);
	forest[tree_of(forest, ends.from)] = tree_of(forest, ends.to);
}

/* The arcs of an offer all leave one vertex. `seen` tells which offer last met each tree. */
static bool closes_cycle(const struct graph *graph, uint32_t *forest, const struct offer *offer,
			 uint32_t *seen)
{
	uint32_t stamp = offer->first_arc + 1;
	seen[tree_of(forest, arc_ends(graph, offer->first_arc).from)] = stamp;
	for (uint32_t i = 0; i < offer->arc_count; i++) {
		uint32_t tree = tree_of(forest, arc_ends(graph, offer->first_arc + i).to);
		if (seen[tree] == stamp)
			return true;
		seen[tree] = stamp;
	}
	return false;
}

/* Among equals, by their arcs. The bits of a price, which is not negative, rise with it. */
static void sort_dearest_first(const struct graph *graph, struct offer *offers)
{
	AUTO(free) struct offer *by_arc = xrealloc(NULL, arc_count(graph) * sizeof(*by_arc));
	AUTO(free) uint64_t *keys = xcalloc(arrlenu(offers), sizeof(*keys));
	FOR_EACH(offer, offers) {
		uint32_t bits = 0;
		if (offer->price > 0)
			memcpy(&bits, &offer->price, sizeof(bits));
		keys[offer - offers] = (uint64_t)~bits << 32 | offer->first_arc;
		by_arc[offer->first_arc] = *offer;
	}
	numbers_sort(keys, arrlenu(offers));
	FOR_EACH(offer, offers)
		*offer = by_arc[(uint32_t)keys[offer - offers]];
}

/* Kruskal's method: the dearest arcs join the forest first, after those that nobody can measure. */
static void take_fewest(const struct graph *graph, struct offer *offers)
{
	uint32_t vertex_count = outside_vertex(graph) + 1;
	AUTO(free) uint32_t *forest = xcalloc(vertex_count, sizeof(*forest));
	AUTO(free) uint32_t *seen = xcalloc(vertex_count, sizeof(*seen));
	AUTO(free) bool *offered = xcalloc(arc_count(graph), sizeof(*offered));
	for (uint32_t vertex = 0; vertex < vertex_count; vertex++)
		forest[vertex] = vertex;
	FOR_EACH(offer, offers)
		memset(&offered[offer->first_arc], true, offer->arc_count);
	for (uint32_t arc = 0; arc < arc_count(graph); arc++)
		if (!offered[arc])
			join(graph, forest, arc);

	sort_dearest_first(graph, offers);
	FOR_EACH(offer, offers) {
		offer->is_taken = offer->is_required || closes_cycle(graph, forest, offer, seen);
		for (uint32_t i = 0; i < offer->arc_count && !offer->is_taken; i++)
			join(graph, forest, offer->first_arc + i);
	}
}

static bool measures_marker(const struct graph *graph, const struct offer *offer)
{
	FOR_EACH(marker, graph->markers)
		if (offer->first_arc == block_arc(graph, graph_block_at(graph, marker->vaddr)))
			return true;
	return false;
}

void offers_choose(const struct graph *graph, enum counting counting, struct offer *offers)
{
	if (counting == COUNT_DERIVED) {
		take_fewest(graph, offers);
		return;
	}
	FOR_EACH(offer, offers)
		offer->is_taken = offer->is_required || counting == COUNT_DIRECT ||
				  (counting == COUNT_MARKERS && measures_marker(graph, offer));
}

void counter_plan_find_comparisons(struct counter_plan *counter_plan, enum counting counting,
				   const struct image *image, const struct graph *graph)
{
	if ((counting != COUNT_DERIVED && counting != COUNT_DIRECT) || !graph->function->has_lines)
		return;
	counter_plan->selects = selects_find(graph);
	counter_plan->histograms = histograms_find(image, graph);
}

void counter_plan_add_comparisons(struct counter_plan *counter_plan)
{
	for (size_t i = 0; i < comparison_counter_count(counter_plan); i++)
		arrput(counter_plan->counters, ((struct counter){ NO_INDEX, .site = NO_INDEX }));
}

/* The arcs at a vertex that are not yet known. When one is left, the sum is that one. */
struct unknowns {
	uint32_t count;
	uint32_t sum;
};

void counter_plan_prepare(struct counter_plan *counter_plan, const struct graph *graph)
{
	uint32_t outside = outside_vertex(graph);
	AUTO(free) struct unknowns *at = xcalloc(outside + 1, sizeof(*at));
	counter_plan->is_known = xcalloc(arc_count(graph), sizeof(bool));
	FOR_EACH(counter, counter_plan->counters)
		if (counter->arc != NO_INDEX)
			counter_plan->is_known[counter->arc] = true;
	for (uint32_t arc = 0; arc < arc_count(graph); arc++) {
		struct ends ends = arc_ends(graph, arc);
		if (counter_plan->is_known[arc])
			continue;
		at[ends.from] =
			(struct unknowns){ at[ends.from].count + 1, at[ends.from].sum + arc };
		at[ends.to] = (struct unknowns){ at[ends.to].count + 1, at[ends.to].sum + arc };
	}
	arrsetcap(counter_plan->derivations, outside);
	for (uint32_t start = 0; start < outside; start++) {
		for (uint32_t vertex = start; vertex != outside && at[vertex].count == 1;) {
			uint32_t arc = at[vertex].sum;
			struct ends ends = arc_ends(graph, arc);
			bool leaves = ends.from == vertex;
			struct derivation derivation = { arc, vertex, leaves ? ends.to : ends.from,
							 leaves };
			arrput(counter_plan->derivations, derivation);
			counter_plan->is_known[arc] = true;
			at[vertex].count = 0;
			vertex = derivation.far_vertex;
			at[vertex] =
				(struct unknowns){ at[vertex].count - 1, at[vertex].sum - arc };
		}
	}
}

void counter_plan_free(struct counter_plan *counter_plan)
{
	arrfree(counter_plan->counters);
	arrfree(counter_plan->selects);
	arrfree(counter_plan->histograms);
	arrfree(counter_plan->derivations);
	free(TAKE(counter_plan->is_known));
}

static uint32_t block_of_break(const struct graph *graph, const struct flow_break *flow_break)
{
	return graph_block_at(graph, graph->insns[flow_break->insn].vaddr);
}

/* How many of the passes that a block's counter counted did not get to the block's end. */
static int64_t breaks_after(const struct graph *graph, const struct counter *counter,
			    const struct flow_break *breaks)
{
	int64_t total = 0;
	FOR_EACH(item, breaks)
		if ((item->insn > counter->insn ||
		     (item->insn == counter->insn && item->was_counted)) &&
		    counter->arc == block_arc(graph, block_of_break(graph, item)))
			total += item->count;
	return total;
}

/* Counters are untrusted, so sums may wrap, and are kept unsigned. */
void flow_solve(const struct graph *graph, const struct counter_plan *counter_plan,
		const uint64_t *readings, const struct flow_break *breaks, int64_t *arcs)
{
	AUTO(free) uint64_t *surplus = xcalloc(outside_vertex(graph) + 1, sizeof(*surplus));
	memset(arcs, 0, arc_count(graph) * sizeof(*arcs));
	FOR_EACH(item, breaks)
		surplus[2 * (size_t)block_of_break(graph, item)] -= item->count;
	FOR_EACH(counter, counter_plan->counters) {
		if (counter->arc == NO_INDEX)
			break;
		uint64_t value = readings[counter - counter_plan->counters];
		if (breaks &&
		    (counter == counter_plan->counters || counter[-1].arc != counter->arc))
			value -= breaks_after(graph, counter, breaks);
		if (!value)
			continue;
		struct ends ends = arc_ends(graph, counter->arc);
		arcs[counter->arc] = (int64_t)(arcs[counter->arc] + value);
		surplus[ends.from] -= value;
		surplus[ends.to] += value;
	}
	FOR_EACH(derivation, counter_plan->derivations) {
		uint64_t value = surplus[derivation->vertex];
		arcs[derivation->arc] = (int64_t)(derivation->leaves ? value : -value);
		surplus[derivation->far_vertex] += value;
	}
}
