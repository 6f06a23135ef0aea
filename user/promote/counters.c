/*
 * Offers every block and edge to plan/flow.h, at the price of a counter there times a guess at how
 * often it runs. A counter costs least where the flags are dead and the context is in a register.
 */
#include "promote/counters.h"

#include "plan/frequency.h"
#include "promote/refusals.h"

/* In units of one increment. */
static const float EXTRA_JUMP_PRICE = 4;
static const float LIVE_FLAGS_PRICE = 1;
static const float BUSY_REGISTER_PRICE = 0.5F;

static void choose_context_register(struct writer *writer, const float *frequency)
{
	static const enum reg candidates[] = SPARE_REGISTERS;
	const struct graph *graph = writer->graph;
	float use[COUNT_OF(candidates)] = { 0 };
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
		const struct block_liveness *block = &writer->liveness->blocks[b];
		for (size_t i = 0; i < COUNT_OF(candidates); i++)
			if ((block->at_start | graph->blocks[b].writes) & REG_BIT(candidates[i]))
				use[i] += frequency[block_arc(graph, b)];
	}
	size_t best = 0;
	for (size_t i = 1; i < COUNT_OF(candidates); i++)
		if (use[i] < use[best])
			best = i;
	writer->context_reg = writer->function->is_leaf ? REG_CALL_SCRATCH : candidates[best];
}

static float counter_price(const struct writer *writer, regset live)
{
	return 1 + (live & REGSET_FLAGS ? LIVE_FLAGS_PRICE : 0) +
	       (live & REG_BIT(writer->context_reg) ? BUSY_REGISTER_PRICE : 0) +
	       (~live & REGSET_GENERAL & ~REG_BIT(REG_FP) ? 0 : 2);
}

static uint32_t cheapest_insn(const struct writer *writer, const struct block *block)
{
	uint32_t best = block->first_insn;
	float best_price = counter_price(writer, writer->live[best]);
	for (uint32_t i = best + 1; i < block->first_insn + block->insn_count && best_price > 1;
	     i++) {
		float price = counter_price(writer, writer->live[i]);
		if (price < best_price) {
			best = i;
			best_price = price;
		}
	}
	return best;
}

/* The count of a linked call is that of its edge. */
static bool must_count(const struct writer *writer, const struct edge *edge)
{
	return writer->promotion->request.counting >= COUNT_MARKERS && edge->kind == EDGE_CALL &&
	       site_is_linked(writer->promotion, &writer->graph->sites[edge->site]);
}

/* An edge that is the only one out of a block, or into one, is offered as that block. */
static struct offer *make_offers(const struct writer *writer, const float *frequency)
{
	const struct graph *graph = writer->graph;
	AUTO(free) uint32_t *in_edges = xcalloc(arrlenu(graph->blocks), sizeof(*in_edges));
	struct offer *offers = NULL;
	FOR_EACH(edge, graph->edges)
		if (edge->to != OUTSIDE)
			in_edges[edge->to]++;
	FOR_EACH(block, graph->blocks) {
		uint32_t arc = block_arc(graph, block - graph->blocks);
		float price = counter_price(writer, writer->live[cheapest_insn(writer, block)]);
		bool is_required = block->edge_count == 1 &&
				   must_count(writer, &graph->edges[block->first_edge]);
		arrput(offers,
		       ((struct offer){ arc, 1, frequency[arc] * price, is_required, false }));
	}
	FOR_EACH(edge, graph->edges) {
		const struct block *from =
			edge->from == OUTSIDE ? NULL : &graph->blocks[edge->from];
		bool is_arm = from && block_last_insn(graph, from)->flow == FLOW_BRANCH;
		if (edge->to == OUTSIDE
			    ? !is_arm
			    : in_edges[edge->to] == 1 || (from && from->edge_count == 1))
			continue;
		uint32_t arc = edge - graph->edges;
		float price = edge->to == OUTSIDE
				      ? 1
				      : counter_price(writer,
						      writer->liveness->blocks[edge->to].at_start);
		if (edge->kind == EDGE_JUMP || edge->kind == EDGE_CASE ||
		    (edge->kind == EDGE_RESUME && !graph->blocks[edge->to].follows_call))
			price += EXTRA_JUMP_PRICE;
		arrput(offers, ((struct offer){ arc, 1, frequency[arc] * price,
						must_count(writer, edge), false }));
	}
	return offers;
}

/* The hottest counters come first, where their instructions are shortest. */
struct counter *choose_counters(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	AUTO(free) float *frequency = frequency_estimate(graph);
	choose_context_register(writer, frequency);
	AUTO(arrfree) struct offer *offers = make_offers(writer, frequency);
	offers_choose(graph, writer->promotion->request.counting, offers);
	struct counter *counters = NULL;
	FOR_EACH(offer, offers) {
		if (!offer->is_taken)
			continue;
		struct counter counter = { offer->first_arc, NO_INDEX };
		if (counter.arc >= block_arc(graph, 0))
			counter.insn = cheapest_insn(
				writer, &graph->blocks[counter.arc - block_arc(graph, 0)]);
		arrput(counters, counter);
	}
	return counters;
}

static bool ends_cached(const struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	regset reg = REG_BIT(writer->context_reg);
	uint32_t counter = writer->counter_of[block_arc(writer->graph, index)];
	uint32_t counted = counter == NO_INDEX ? NO_INDEX : writer->counters[counter].insn;
	bool is_cached = writer->starts_cached[index];
	if (block_jumps_indirectly(writer->graph, block))
		return false;
	if (!(block->writes & reg) && is_cached)
		return true;
	for (uint32_t i = block->first_insn; i < block->first_insn + block->insn_count; i++) {
		is_cached |= i == counted && !(writer->live[i] & reg);
		is_cached &= !(writer->graph->insns[i].writes & reg);
	}
	return is_cached;
}

/* An edge from outside, or with a counter, loads the context anyway. */
void find_cached_blocks(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++)
		writer->starts_cached[b] =
			!(writer->liveness->blocks[b].at_start & REG_BIT(writer->context_reg)) &&
			!graph->blocks[b].is_label;
	for (bool changed = true; changed;) {
		changed = false;
		for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
			const struct block *block = &graph->blocks[b];
			if (ends_cached(writer, b))
				continue;
			for (uint32_t e = block->first_edge;
			     e < block->first_edge + block->edge_count; e++) {
				uint32_t to = graph->edges[e].to;
				if (to == OUTSIDE || !writer->starts_cached[to] ||
				    writer->counter_of[e] != NO_INDEX)
					continue;
				writer->starts_cached[to] = false;
				changed |= to <= b;
			}
		}
	}
}
