/*
 * Every call has a probe, for the contexts, and a direct one begins the callee's frame, so most
 * functions need none at their entry. A probe on a branch gives both arms. The cheapest set of
 * further probes makes the remaining counts derivable.
 */
#include "plan/probes.h"

#include "arch/x86_64/machine.h"
#include "plan/frequency.h"
#include "plan/reach.h"

struct planner;

/* What differs between counting in contexts and --once. */
struct probe_strategy {
	bool sees_entries; /* A function that is called openly has to find its context. */
	void (*plan_function)(struct planner *planner);
};

struct planner {
	const struct plan_request *request;
	const struct probe_strategy *strategy;
	const bool *is_promoted;
	struct probe_plan plan;
	struct range own_code;
	/* For the function in hand: */
	const struct graph *graph;
	uint32_t index;
	uint32_t *probe_at; /* For each instruction, 1 + its probe's index, or 0. */
};

static bool is_probed(const struct planner *planner, uint32_t index)
{
	return !planner->request->program->graphs[index].unreadable &&
	       !(planner->is_promoted && planner->is_promoted[index]);
}

static const struct graph *whole_graph(const struct planner *planner, uint32_t index)
{
	return program_graph(planner->request->program, index, WITH_INSNS);
}

static uint32_t last_safe_insn(const struct graph *graph, const struct block *block)
{
	for (uint32_t i = block_last_index(block) + 1; i-- > block->first_insn;)
		if (graph->insns[i].probe_cost != PROBE_UNSAFE)
			return i;
	return NO_INDEX;
}

static bool has_readable_branch(const struct graph *graph, const struct block *block)
{
	const struct insn *last = block_last_insn(graph, block);
	return last->flow == FLOW_BRANCH && last->condition != CONDITION_OTHER &&
	       last->probe_cost != PROBE_UNSAFE && block->edge_count == 2;
}

static bool has_readable_switch(const struct graph *graph, const struct block *block)
{
	return block->edge_count && graph->edges[block->first_edge].kind == EDGE_CASE &&
	       block_last_insn(graph, block)->probe_cost != PROBE_UNSAFE;
}

/* As late as is cheaper, but before anything that may fault, or the call would go unseen. */
static uint32_t find_entry_insn(const struct graph *graph)
{
	uint32_t best = NO_INDEX;
	for (uint32_t b = 0; b < arrlenu(graph->blocks); b++) {
		const struct block *block = &graph->blocks[b];
		for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
			const struct insn *insn = &graph->insns[i];
			if (insn->probe_cost == PROBE_EMULATED)
				return i;
			if (insn->probe_cost == PROBE_STEPPED && best == NO_INDEX)
				best = i;
			if (insn->may_fault && best != NO_INDEX)
				return best;
		}
		if (best != NO_INDEX || block_last_insn(graph, block)->flow != FLOW_NEXT)
			break;
	}
	return best;
}

static bool is_direct(const struct planner *planner, uint32_t caller, const struct site *site)
{
	if (site->kind != SITE_DIRECT || !is_probed(planner, caller) ||
	    !is_probed(planner, site->callee))
		return false;
	const struct graph *graph = whole_graph(planner, caller);
	return block_last_insn(graph, &graph->blocks[site->block])->probe_cost == PROBE_EMULATED;
}

static void find_entry_probes(struct planner *planner)
{
	const struct graph *graphs = planner->request->program->graphs;
	AUTO(free) bool *is_called_openly = xcalloc(arrlenu(graphs), sizeof(bool));
	FOR_EACH(graph, graphs)
		FOR_EACH(site, graph->sites)
			if (site->kind == SITE_DIRECT && !is_direct(planner, graph - graphs, site))
				is_called_openly[site->callee] = true;
	FOR_EACH(graph, graphs) {
		uint32_t index = graph - graphs;
		struct probed_function function = { .entry_insn = NO_INDEX };
		if (is_probed(planner, index) && planner->strategy->sees_entries &&
		    (graph->address_escapes || is_called_openly[index])) {
			function.entry_insn = find_entry_insn(whole_graph(planner, index));
			function.hides_own_calls = function.entry_insn == NO_INDEX;
		}
		arrput(planner->plan.functions, function);
	}
}

static struct probe blank_probe(const struct planner *planner, uint32_t insn)
{
	const struct graph *graph = planner->graph;
	const struct frame_rule *rule = &graph->frames[insn];
	const struct range *body = &graph->function->parts[0];
	uint64_t vaddr = graph->insns[insn].vaddr;
	return (struct probe){
		.function_id = planner->request->first_function_id + planner->index,
		.counter = NO_COUNTER,
		.arm_counter = NO_COUNTER,
		.frame_register = register_offset(rule->reg),
		.frame_offset = rule->offset,
		.entry_offset = (int32_t)(body->start - vaddr),
		.own_start = (int32_t)(planner->own_code.start - vaddr),
		.own_end = (int32_t)(planner->own_code.end - vaddr),
		.body_size = body->end - body->start,
		.condition = graph->insns[insn].flow == FLOW_BRANCH ? graph->insns[insn].condition
								    : ALWAYS,
		.flags = (rule->indirect ? PROBE_FRAME_INDIRECT : 0) |
			 (graph->insns[insn].probe_cost == PROBE_STEPPED ? PROBE_IS_STEPPED : 0) |
			 (graph->is_transparent ? PROBE_IS_TRANSPARENT : 0),
	};
}

/* The pointer lasts until the next call. */
static struct probe *probe_on(struct planner *planner, uint32_t insn)
{
	if (!planner->probe_at[insn]) {
		arrput(planner->plan.probes, blank_probe(planner, insn));
		arrput(planner->plan.vaddrs, planner->graph->insns[insn].vaddr);
		planner->probe_at[insn] = arrlenu(planner->plan.probes);
	}
	return &planner->plan.probes[planner->probe_at[insn] - 1];
}

static void aim_at_address(struct probe *probe, enum target_kind kind, int64_t distance)
{
	probe->target_kind = kind;
	probe->base = register_offset(REG_IP);
	probe->index = NO_REGISTER;
	probe->displacement = (int32_t)distance;
}

static void aim_at_operand(struct probe *probe, const struct insn *jump)
{
	const struct operand *operand = &jump->operand;
	if (operand->base == REG_IP) {
		aim_at_address(probe, TARGET_MEMORY, (int64_t)(jump->target - jump->vaddr));
		return;
	}
	probe->target_kind = operand->in_memory ? TARGET_MEMORY : TARGET_VALUE;
	probe->base = register_offset(operand->base);
	probe->index = register_offset(operand->in_memory ? operand->index : REG_NONE);
	probe->scale = operand->scale;
	probe->displacement = operand->in_memory ? operand->displacement : 0;
}

static void aim_at_tail_call(struct probe *probe, const struct graph *graph,
			     const struct site *site, const struct insn *probed)
{
	const struct insn *jump = block_last_insn(graph, &graph->blocks[site->block]);
	if (site->kind == SITE_IMPORT)
		aim_at_address(probe, TARGET_GOT, (int64_t)(site->got_vaddr - probed->vaddr));
	else if (site->kind != SITE_INDIRECT)
		aim_at_address(probe, TARGET_VALUE, (int64_t)(site->target - probed->vaddr));
	else if (probed == jump && jump->flow == FLOW_INDIRECT_JUMP)
		aim_at_operand(probe, jump);
	if (graph->edges[graph->blocks[site->block].first_edge].kind == EDGE_GOTO)
		probe->flags |= PROBE_MAY_STAY;
}

static void plan_call(struct planner *planner, const struct site *site)
{
	const struct graph *graph = planner->graph;
	uint32_t insn = last_safe_insn(graph, &graph->blocks[site->block]);
	if (insn == NO_INDEX) {
		planner->plan.functions[planner->index].hides_calls = true;
		return;
	}
	struct probe *probe = probe_on(planner, insn);
	probe->site = site - graph->sites;
	probe->flags |= site->is_tail ? PROBE_IS_TAIL : 0;
	if (!is_direct(planner, planner->index, site)) {
		probe->action = DO_OPEN_CALL;
		if (site->is_tail ||
		    (site->kind == SITE_DIRECT && graph->insns[insn].flow == FLOW_CALL))
			aim_at_tail_call(probe, graph, site, &graph->insns[insn]);
		return;
	}
	probe->action = DO_DIRECT_CALL;
	probe->callee = planner->request->first_function_id + site->callee;
	if (planner->request->program->graphs[site->callee].is_transparent)
		probe->flags |= PROBE_CALLEE_TRANSPARENT;
	if (planner->plan.functions[site->callee].entry_insn != NO_INDEX)
		probe->flags |= PROBE_CALLEE_ENTERS;
}

/* A loop that starts at the entry probe must not look like a series of calls. */
static void plan_entry(struct planner *planner)
{
	const struct graph *graph = planner->graph;
	struct probed_function *function = &planner->plan.functions[planner->index];
	if (function->entry_insn == NO_INDEX)
		return;
	probe_on(planner, function->entry_insn)->flags |= PROBE_ENTERS;
	uint32_t entry_block = graph_block_at(graph, graph->insns[function->entry_insn].vaddr);
	FOR_EACH(edge, graph->edges) {
		if (edge->from == OUTSIDE || edge->to > entry_block || edge->from < entry_block)
			continue;
		const struct block *from = &graph->blocks[edge->from];
		if (edge->kind == EDGE_JUMP &&
		    block_last_insn(graph, from)->probe_cost == PROBE_EMULATED)
			probe_on(planner, block_last_index(from))->action = DO_LOOP;
		else
			function->hides_own_calls = true;
	}
}

static float insn_price(const struct planner *planner, uint32_t insn)
{
	if (planner->probe_at[insn])
		return 0;
	const struct graph *graph = planner->graph;
	float price = graph->insns[insn].probe_cost == PROBE_EMULATED ? 1 : STEPPED_PRICE;
	return graph->frames[insn].reg == REG_NONE ? 2 * STEPPED_PRICE : price;
}

static uint32_t cheapest_insn(const struct planner *planner, const struct block *block)
{
	uint32_t entry = planner->plan.functions[planner->index].entry_insn;
	uint32_t best = NO_INDEX;
	for (uint32_t i = block->first_insn; i <= block_last_index(block); i++) {
		if (planner->graph->insns[i].probe_cost == PROBE_UNSAFE ||
		    (entry != NO_INDEX && i < entry))
			continue;
		if (best == NO_INDEX || insn_price(planner, i) < insn_price(planner, best))
			best = i;
	}
	return best;
}

static struct offer *make_offers(const struct planner *planner)
{
	const struct graph *graph = planner->graph;
	AUTO(free) float *frequency = frequency_estimate(graph);
	/* Without all counts, nothing else would show that an open call has returned. */
	bool is_sparse = planner->request->counting >= COUNT_MARKERS;
	struct offer *offers = NULL;
	arrput(offers, ((struct offer){ .first_arc = 0, .arc_count = 1, .is_required = true }));
	FOR_EACH(block, graph->blocks) {
		uint32_t arc = block_arc(graph, block - graph->blocks);
		uint32_t insn = cheapest_insn(planner, block);
		if (insn != NO_INDEX) {
			/* Where the two would share a probe, the arms are the better buy. */
			float price = frequency[arc] * insn_price(planner, insn) * 1.01F;
			arrput(offers, ((struct offer){ arc, 1, price,
							is_sparse && block->resume_edge != NO_INDEX,
							false }));
		}
		if (has_readable_branch(graph, block) || has_readable_switch(graph, block))
			arrput(offers, ((struct offer){
					       block->first_edge, block->edge_count,
					       frequency[arc] *
						       insn_price(planner, block_last_index(block)),
					       false, false }));
	}
	return offers;
}

static uint32_t add_counters(const struct planner *planner, uint32_t first_arc, uint32_t count,
			     uint32_t insn)
{
	struct counter_plan *counter_plan = &planner->request->counter_plans[planner->index];
	for (uint32_t i = 0; i < count; i++)
		arrput(counter_plan->counters, ((struct counter){ first_arc + i, .insn = insn }));
	return arrlenu(counter_plan->counters) - count;
}

static void measure_block(struct planner *planner, uint32_t block, uint32_t insn)
{
	uint32_t counter = add_counters(planner, block_arc(planner->graph, block), 1, insn);
	if (insn != NO_INDEX)
		probe_on(planner, insn)->counter = counter;
}

static void measure_arms(struct planner *planner, const struct block *block)
{
	const struct graph *graph = planner->graph;
	bool is_branch = has_readable_branch(graph, block);
	bool is_readable = is_branch || has_readable_switch(graph, block);
	uint32_t counter = add_counters(planner, block->first_edge, block->edge_count,
					is_readable ? block_last_index(block) : NO_INDEX);
	if (!is_readable)
		return;
	struct probe *probe = probe_on(planner, block_last_index(block));
	if (is_branch) {
		probe->arm_counter = counter;
		return;
	}
	probe->action = DO_SWITCH;
	probe->site = block - graph->blocks;
	aim_at_operand(probe, block_last_insn(graph, block));
}

/* A probe has one action, and a call's may be on the same instruction. */
static void measure_selects(struct planner *planner)
{
	struct counter_plan *counter_plan = &planner->request->counter_plans[planner->index];
	uint32_t entry = planner->plan.functions[planner->index].entry_insn;
	counter_plan_find_comparisons(counter_plan, planner->request->counting,
				      planner->request->program->image, planner->graph);
	counter_plan_add_comparisons(counter_plan);
	FOR_EACH(select, counter_plan->selects) {
		select->is_unseen =
			planner->graph->insns[select->insn].probe_cost == PROBE_UNSAFE ||
			(entry != NO_INDEX && select->insn < entry) ||
			probe_on(planner, select->insn)->action != DO_NOTHING;
		if (select->is_unseen)
			continue;
		struct probe *probe = probe_on(planner, select->insn);
		probe->action = DO_SELECT;
		probe->condition = select->condition;
		probe->site = select_counter(counter_plan, select);
	}
}

static void plan_counts(struct planner *planner)
{
	const struct graph *graph = planner->graph;
	plan_entry(planner);
	FOR_EACH(site, graph->sites)
		plan_call(planner, site);
	AUTO(arrfree) struct offer *offers = make_offers(planner);
	offers_choose(graph, planner->request->counting, offers);
	add_counters(planner, 0, 1, NO_INDEX);
	FOR_EACH(offer, offers) {
		if (!offer->is_taken || offer->first_arc == 0)
			continue;
		uint32_t block = offer->first_arc - block_arc(graph, 0);
		if (offer->first_arc >= block_arc(graph, 0))
			measure_block(planner, block,
				      cheapest_insn(planner, &graph->blocks[block]));
		else
			measure_arms(planner, &graph->blocks[graph->edges[offer->first_arc].from]);
	}
	measure_selects(planner);
}

/* A counter with no instruction has no probe. A probe counts its hits, to know when it can go. */
static void plan_marks(struct planner *planner)
{
	const struct graph *graph = planner->graph;
	AUTO(free) bool *is_unmarkable = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	FOR_EACH(block, graph->blocks)
		is_unmarkable[block - graph->blocks] = last_safe_insn(graph, block) == NO_INDEX;
	AUTO(free) bool *needed = reach_needed_marks(graph, is_unmarkable);
	FOR_EACH(block, graph->blocks) {
		uint32_t index = block - graph->blocks;
		uint32_t wanted_arms = 0;
		for (uint32_t i = 0; i < block->edge_count; i++)
			wanted_arms |= needed[block->first_edge + i] << (i > 0);
		if (wanted_arms || needed[block_arc(graph, index)])
			measure_block(planner, index, last_safe_insn(graph, block));
		if (wanted_arms)
			measure_arms(planner, block);
		if (wanted_arms && has_readable_branch(graph, block))
			probe_on(planner, block_last_index(block))->wanted_arms = wanted_arms;
	}
}

double probes_cost(const struct graph *graph, const struct counter_plan *counter_plan,
		   const uint64_t *readings)
{
	double cost = 0;
	FOR_EACH(counter, counter_plan->counters) {
		bool is_stepped = counter->insn != NO_INDEX &&
				  graph->insns[counter->insn].probe_cost == PROBE_STEPPED;
		cost += (double)readings[counter - counter_plan->counters] *
			(is_stepped ? STEPPED_PRICE : 1);
	}
	return cost;
}

struct range program_own_code(const struct program *program)
{
	const struct image *image = program->image;
	struct range code = { image->segments[0].memory.start,
			      arrlast(image->segments).memory.end };
	if (image_symbol(image, "__libc_start_main"))
		code.end = code.start;
	return code;
}

static const struct probe_strategy *strategy_for(enum counting counting)
{
	static const struct probe_strategy counts = { true, plan_counts },
					   marks = { false, plan_marks };
	return counting == COUNT_ONCE ? &marks : &counts;
}

struct probe_plan probe_plan_build(const struct plan_request *request, const bool *is_promoted)
{
	struct planner planner = { .request = request,
				   .strategy = strategy_for(request->counting),
				   .is_promoted = is_promoted,
				   .own_code = program_own_code(request->program) };
	find_entry_probes(&planner);
	for (; planner.index < arrlenu(request->program->graphs); planner.index++) {
		if (!is_probed(&planner, planner.index))
			continue;
		const struct graph *graph = planner.graph = whole_graph(&planner, planner.index);
		AUTO(free) uint32_t *probe_at = xcalloc(arrlenu(graph->insns), sizeof(*probe_at));
		planner.probe_at = probe_at;
		planner.strategy->plan_function(&planner);
	}
	return planner.plan;
}

void probe_plan_free(struct probe_plan *plan)
{
	arrfree(plan->probes);
	arrfree(plan->vaddrs);
	arrfree(plan->functions);
}
