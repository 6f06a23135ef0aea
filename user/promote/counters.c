/*
 * Offers every block and edge to plan/flow.h, at the price of a counter there times how often it
 * is expected to run. A counter costs least where the flags are dead and the context is in a
 * register.
 */
#include "promote/counters.h"

#include "base/search.h"
#include "layout/stripes.h"
#include "plan/frequency.h"
#include "promote/bindings.h"
#include "promote/refusals.h"

/* In units of one increment. */
static const float EXTRA_JUMP_PRICE = 4;
static const float LIVE_FLAGS_PRICE = 1;
static const float BUSY_REGISTER_PRICE = 0.5F;

static const float SELDOM = 0.2F;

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
	       site_has_link(writer->promotion, writer->index, &writer->graph->sites[edge->site]);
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
		if ((is_arm && edge->to != OUTSIDE &&
		     arc != falling_edge(writer, edge->from, writer->layout.next[edge->from])) ||
		    edge->kind == EDGE_CASE ||
		    (edge->kind == EDGE_RESUME && !graph->blocks[edge->to].follows_call))
			price += EXTRA_JUMP_PRICE;
		arrput(offers, ((struct offer){ arc, 1, frequency[arc] * price,
						must_count(writer, edge), false }));
	}
	return offers;
}

/* Where the counter counts. */
static regset live_at(const struct writer *writer, const struct counter *counter)
{
	return counter->insn != NO_INDEX
		       ? writer->live[counter->insn]
		       : writer->liveness->blocks[writer->graph->edges[counter->arc].to].at_start;
}

/* A dead register, which is the context's only if there is no other; or REG_NONE. */
static enum reg stripe_register(const struct writer *writer, regset live)
{
	regset context = REG_BIT(writer->context_reg);
	struct scratch other = scratch_choose(writer, 1, live, context);
	if (!other.saved)
		return other.first;
	return live & context || writer->function->is_leaf ? REG_NONE : writer->context_reg;
}

/* The one that the arc starts in, or OUTSIDE. */
static uint32_t block_of_arc(const struct graph *graph, uint32_t arc)
{
	return arc < block_arc(graph, 0) ? graph->edges[arc].from : arc - block_arc(graph, 0);
}

/* Its register is REG_NONE unless the counter can have stripes, and needs them. */
static struct stride stride_of(const struct writer *writer, const struct counter *counter)
{
	const struct graph *graph = writer->graph;
	uint32_t from = block_of_arc(graph, counter->arc);
	uint32_t to = counter->insn == NO_INDEX ? graph->edges[counter->arc].to : from;
	if (from == OUTSIDE || to == OUTSIDE || !graph->blocks[to].loop_depth ||
	    graph->blocks[from].loop_depth != graph->blocks[to].loop_depth ||
	    live_at(writer, counter) & REGSET_FLAGS ||
	    stripe_register(writer, live_at(writer, counter)) == REG_NONE)
		return (struct stride){ REG_NONE, 0 };
	return stride_around(graph, to);
}

/* The guess still decides among the arcs that have not run. The caller frees the result. */
static float *expected_runs(const struct writer *writer)
{
	float *runs = frequency_estimate(writer->graph);
	for (uint32_t arc = 0; writer->function->runs && arc < arc_count(writer->graph); arc++)
		runs[arc] += writer->function->runs[arc];
	return runs;
}

static struct counter counter_on(const struct writer *writer, uint32_t arc)
{
	const struct graph *graph = writer->graph;
	return (struct counter){
		arc,
		.insn = arc < block_arc(graph, 0)
				? NO_INDEX
				: cheapest_insn(writer, &graph->blocks[arc - block_arc(graph, 0)])
	};
}

/* Each spanning forest leaves out as many arcs as another, so only stripes may lack room. */
static size_t room_for_stripes(const struct writer *writer, const struct offer *offers)
{
	const struct shape *shape = &writer->function->shape;
	if (!shape->units_after)
		return SIZE_MAX;
	size_t room =
		((size_t)shape->units_after * ARENA_UNIT - CONTEXT_HEADER_SIZE) / sizeof(uint64_t) -
		comparison_counter_count(writer->counter_plan);
	FOR_EACH(offer, offers)
		room -= offer->is_taken;
	FOR_EACH(site, writer->graph->sites)
		room -= site_binding(writer->promotion, writer->index, site) != UNBOUND;
	return room;
}

/* The hottest counters come first, where their instructions are shortest. */
struct counter *choose_counters(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	AUTO(free) float *frequency = expected_runs(writer);
	choose_context_register(writer, frequency);
	AUTO(arrfree) struct offer *offers = make_offers(writer, frequency);
	offers_choose(graph, writer->promotion->request.counting, offers);
	struct counter *counters = NULL;
	size_t room = room_for_stripes(writer, offers);
	FOR_EACH(offer, offers) {
		if (!offer->is_taken)
			continue;
		struct counter counter = counter_on(writer, offer->first_arc);
		bool is_striped =
			room >= STRIPES - 1 && stride_of(writer, &counter).reg != REG_NONE;
		room -= is_striped ? STRIPES - 1 : 0;
		for (int i = is_striped ? STRIPES : 1; i > 0; i--)
			arrput(counters, counter);
	}
	FOR_EACH(site, graph->sites)
		if (site_binding(writer->promotion, writer->index, site) != UNBOUND)
			arrput(counters,
			       ((struct counter){ NO_INDEX, .site = site - graph->sites }));
	return counters;
}

static int compare_miss_counters(const void *left, const void *right)
{
	const struct counter *a = left, *b = right;
	return a->arc != b->arc ? COMPARE(a->arc, b->arc) : COMPARE(a->site, b->site);
}

uint32_t miss_counter_of(const struct writer *writer, uint32_t site)
{
	struct counter key = { NO_INDEX, .site = site };
	return COUNT_UP_TO(writer->counter_plan->counters, &key, compare_miss_counters) - 1;
}

static bool has_stripes(const struct writer *writer, uint32_t counter)
{
	return counter + 1 < arrlenu(writer->counter_plan->counters) &&
	       writer->counter_plan->counters[counter + 1].arc ==
		       writer->counter_plan->counters[counter].arc;
}

/* Whether the context is in its register after the counter, given that the register is dead. */
static bool leaves_cached(const struct writer *writer, uint32_t counter)
{
	return !has_stripes(writer, counter) ||
	       writer->layout.is_unrolled[block_of_arc(
		       writer->graph, writer->counter_plan->counters[counter].arc)] ||
	       stripe_register(writer, live_at(writer, &writer->counter_plan->counters[counter])) !=
		       writer->context_reg;
}

static bool ends_cached(const struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	regset reg = REG_BIT(writer->context_reg);
	uint32_t counter = writer->counter_of[block_arc(writer->graph, index)];
	uint32_t counted =
		counter == NO_INDEX ? NO_INDEX : writer->counter_plan->counters[counter].insn;
	bool is_cached = writer->starts_cached[index];
	if (block_jumps_indirectly(writer->graph, block))
		return false;
	if (!(block->writes & reg) && is_cached && counter == NO_INDEX)
		return true;
	for (uint32_t i = block->first_insn; i < block->first_insn + block->insn_count; i++) {
		if (i == counted && !(writer->live[i] & reg))
			is_cached = leaves_cached(writer, counter);
		is_cached &= !(writer->graph->insns[i].writes & reg);
	}
	return is_cached;
}

/* Such an edge may as well load the context, if all the busy ways into its block have it. */
static bool is_seldom_way_in(const struct writer *writer, uint32_t index)
{
	const struct edge *edge = &writer->graph->edges[index];
	const float *runs = writer->function->runs;
	return runs && edge->kind != EDGE_CASE &&
	       runs[index] < SELDOM * runs[block_arc(writer->graph, edge->to)];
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
			bool is_cached = ends_cached(writer, b);
			for (uint32_t e = block->first_edge;
			     e < block->first_edge + block->edge_count; e++) {
				uint32_t to = graph->edges[e].to;
				uint32_t counter = writer->counter_of[e];
				if (to == OUTSIDE || !writer->starts_cached[to] ||
				    is_seldom_way_in(writer, e) ||
				    (counter == NO_INDEX ? is_cached
							 : leaves_cached(writer, counter)))
					continue;
				writer->starts_cached[to] = false;
				changed |= to <= b;
			}
		}
	}
}

static void write_stripes(struct writer *writer, uint32_t arc)
{
	const struct counter *counter = &writer->counter_plan->counters[writer->counter_of[arc]];
	regset live = live_at(writer, counter);
	enum reg context = writer->context_reg, spare = stripe_register(writer, live);
	if (spare == context) {
		writer->is_cached = false;
		note_position(writer);
	} else if (!(live & REG_BIT(context))) {
		load_context(writer, context);
	}
	emit_count_in_stripes(writer->as, writer->is_cached ? context : REG_NONE,
			      writer->counter_of[arc], stride_of(writer, counter), spare);
	note_counted(writer, arc);
}

void write_increment(struct writer *writer, uint32_t arc, regset live)
{
	uint32_t counter = writer->counter_of[arc];
	if (has_stripes(writer, counter)) {
		if (!writer->layout.is_unrolled[block_of_arc(writer->graph, arc)]) {
			write_stripes(writer, arc);
			return;
		}
		counter += writer->laid.round;
	}
	struct scratch scratch = scratch_choose(writer, live & REGSET_FLAGS ? 2 : 1, live, 0);
	scratch_take(writer, &scratch, true);
	load_context(writer, scratch.first);
	emit_count(writer->as, scratch.first, counter, scratch.second);
	note_counted(writer, arc);
	scratch_release(writer, &scratch);
}

void write_select(struct writer *writer, uint32_t insn)
{
	const struct select *select = selects_at(writer->counter_plan->selects, insn);
	if (!select)
		return;
	struct assembler *as = writer->as;
	regset live = insn == block_last_index(&writer->graph->blocks[select->block])
			      ? writer->liveness->blocks[select->block].at_end
			      : writer->live[insn + 1];
	uint32_t counter = select_counter(writer->counter_plan, select);
	struct scratch scratch = scratch_choose(writer, 2, live, 0);
	scratch_take(writer, &scratch, true);
	load_context(writer, scratch.first);
	emit_count_if(as, select->condition, scratch.first, counter, scratch.second,
		      live & REGSET_FLAGS);
	note_position(writer);
	scratch_release(writer, &scratch);
}

static label write_bin_table(struct assembler *as, const struct histogram *histogram)
{
	uint8_t bins[BYTE_VALUES] = { 0 };
	for (unsigned value = 1; value < BYTE_VALUES; value++)
		bins[value] = bins[value - 1] + value_set_has(&histogram->starts, value);
	enum section section = as->section;
	label table = label_new(as);
	as->section = SECTION_DATA;
	label_bind(as, table);
	emit_data(as, bins, sizeof(bins));
	as->section = section;
	return table;
}

void write_histogram(struct writer *writer, const struct histogram *histogram)
{
	struct assembler *as = writer->as;
	regset live = writer->live[histogram->insn];
	struct scratch scratch = scratch_choose(writer, 2, live, REG_BIT(writer->context_reg));
	scratch.saved |= live & REGSET_FLAGS;
	scratch_take(writer, &scratch, true);
	emit_find_bin(as, &scratch,
		      (struct bin_lookup){ histogram->reg, histogram->added, histogram->width,
					   write_bin_table(as, histogram) });
	load_context(writer, scratch.first);
	emit_count_in_bin(as, &scratch, first_bin_counter(writer->counter_plan, histogram));
	scratch_release(writer, &scratch);
}
