/*
 * The copy has the original's blocks, in the order of layout/layout.h. A counter sits inside a
 * block, on an edge that falls through, or in a detour for an edge that jumps.
 */
#include "promote/copy.h"

#include "promote/calls.h"
#include "promote/counters.h"
#include "promote/jumps.h"
#include "promote/refusals.h"

#include <string.h>

void write_way_out(struct writer *writer, uint32_t edge_index, uint32_t next_block)
{
	const struct edge *edge = &writer->graph->edges[edge_index];
	if (edge->to != OUTSIDE) {
		write_edge(writer, edge_index, next_block);
		return;
	}
	write_counter(writer, edge_index, writer->liveness->blocks[edge->from].at_end);
	const struct insn *last =
		block_last_insn(writer->graph, &writer->graph->blocks[edge->from]);
	if (edge->kind == EDGE_CALL)
		write_call(writer, &writer->graph->sites[edge->site]);
	else if (last->flow == FLOW_INDIRECT_JUMP)
		emit_jump_to_target(writer->as, last);
	else /* To a thunk that returns, or jumps to a frame further up. */
		emit_far_jump(writer->as, original_label(writer, last->target));
}

static void write_branch(struct writer *writer, uint32_t index)
{
	const struct block *block = &writer->graph->blocks[index];
	uint32_t falling = falling_edge(writer, index, writer->laid.next);
	bool is_inverted = falling != block->first_edge;
	uint32_t taken = block->first_edge + !is_inverted;
	const struct insn *insn = block_last_insn(writer->graph, block);
	uint32_t to = writer->graph->edges[taken].to;
	bool is_plain = to != OUTSIDE && writer->counter_of[taken] == NO_INDEX &&
			(writer->is_cached || !writer->starts_cached[to]);
	label target = is_plain ? block_label(writer, to) : label_new(writer->as);
	emit_branch_like(writer->as, insn, insn_bytes(writer->promotion, insn), is_inverted,
			 target);
	writer->now.is_target = true;
	if (!is_plain) {
		struct detour detour = detour_begin(writer, target);
		write_way_out(writer, taken, NO_INDEX);
		detour_end(writer, detour);
	}
	note_position(writer);
	write_way_out(writer, falling, writer->laid.next);
}

static void copy_insn(struct writer *writer, const struct insn *insn)
{
	if (!insn->is_padding || insn->may_fault)
		emit_copy(writer->as, insn, insn_bytes(writer->promotion, insn));
	if (insn->writes & REG_BIT(writer->context_reg))
		writer->is_cached = false;
}

static void write_inner_insn(struct writer *writer, uint32_t insn)
{
	copy_insn(writer, &writer->graph->insns[insn]);
	if (!writer->graph->insns[insn].selects)
		return;
	note_inside(writer, insn + 1, false);
	write_select(writer, insn);
}

static void write_last_insn(struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	const struct insn *insn = block_last_insn(graph, block);
	if (insn->flow == FLOW_BRANCH) {
		write_branch(writer, index);
		return;
	}
	if (ends_in_indirect_jump(graph, block)) {
		write_indirect_jump(writer, index);
		return;
	}
	if (insn->flow == FLOW_RETURN && writer->function->hands_context_back)
		load_context(writer, REG_CALL_SCRATCH);
	if (insn->flow == FLOW_NEXT || insn->flow == FLOW_RETURN || insn->flow == FLOW_TRAP)
		copy_insn(writer, insn);
	const struct edge *edge = &graph->edges[block->first_edge];
	if (insn->flow == FLOW_NEXT && edge->to != OUTSIDE)
		note_inside(writer, graph->blocks[edge->to].first_insn, false);
	if (insn->selects)
		write_select(writer, block_last_index(block));
	if (insn->flow == FLOW_NEXT && edge->kind == EDGE_EXIT)
		emit_far_jump(writer->as, original_label(writer, insn->vaddr + insn->size));
	else if (insn->flow != FLOW_RETURN && insn->flow != FLOW_TRAP)
		write_way_out(writer, block->first_edge, writer->laid.next);
}

static void write_region_probe(struct writer *writer, const uint64_t *probes, uint64_t vaddr,
			       enum routine routine)
{
	FOR_EACH(probe, probes)
		if (*probe == vaddr && writer->promotion->request.has_regions)
			emit_plain_routine(writer->as, routine);
}

/* With whatever is counted just before it. */
static void begin_insn(struct writer *writer, uint32_t index, uint32_t insn)
{
	const struct block *block = &writer->graph->blocks[index];
	const struct histogram *histogram = histograms_at(writer->counter_plan->histograms, insn);
	uint32_t arc = block_arc(writer->graph, index), counter = writer->counter_of[arc];
	bool is_counted =
		counter != NO_INDEX && writer->counter_plan->counters[counter].insn == insn;
	writer->now.is_start = true;
	writer->now.is_own = !is_counted && !histogram;
	writer->now.is_target = insn == block->first_insn && !block->follows_call;
	note_inside(writer, insn, false);
	if (is_counted)
		write_counter(writer, arc, writer->live[insn]);
	if (histogram)
		write_histogram(writer, histogram);
	if (is_counted || histogram) {
		writer->now.is_own = true;
		note_position(writer);
	}
}

static void write_block(struct writer *writer, uint32_t index)
{
	const struct graph *graph = writer->graph;
	const struct block *block = &graph->blocks[index];
	uint32_t last = block_last_index(block);
	uint32_t indexed = indexed_switch_start(writer, index);
	struct detour fallback = { 0 };
	writer->strategy->begin_block(writer, index);
	writer->is_cached = writer->starts_cached[index];
	for (uint32_t i = block->first_insn; i <= last; i++) {
		begin_insn(writer, index, i);
		if (i == block->first_insn) {
			write_region_probe(writer, graph->region_starts, block->vaddr,
					   ROUTINE_START_SAMPLING);
			write_region_probe(writer, graph->region_stops, block->vaddr,
					   ROUTINE_STOP_SAMPLING);
		}
		if (i == 0 && graph->is_hook)
			emit_plain_routine(writer->as, ROUTINE_TEST_HOOK);
		if (i == indexed)
			fallback = write_indexed_switch(writer, index);
		if (i == last)
			write_last_insn(writer, index);
		else
			write_inner_insn(writer, i);
	}
	if (indexed != NO_INDEX)
		detour_end(writer, fallback);
}

static void write_blocks(struct writer *writer)
{
	FOR_EACH(laid, writer->layout.order) {
		writer->laid = *laid;
		if (writer->laid.is_rare && writer->as->section != SECTION_RARE) {
			writer->as->section = SECTION_RARE;
			note_outside(writer);
		}
		write_block(writer, writer->laid.block);
	}
	writer->as->section = SECTION_HOT;
}

static void note_stack_move(void *writer)
{
	note_position(writer);
}

static void write_function(struct writer *writer)
{
	const struct graph *graph = writer->graph;
	writer->counter_of = xcalloc(arc_count(graph), sizeof(*writer->counter_of));
	memset(writer->counter_of, 0xff, arc_count(graph) * sizeof(*writer->counter_of));
	for (size_t i = arrlenu(writer->counter_plan->counters); i-- > 0;)
		if (writer->counter_plan->counters[i].arc != NO_INDEX)
			writer->counter_of[writer->counter_plan->counters[i].arc] = i;
	writer->starts_cached = xcalloc(arrlenu(graph->blocks), sizeof(bool));
	writer->closings = xcalloc(arrlenu(graph->blocks), sizeof(*writer->closings));
	writer->as->on_stack_move = note_stack_move;
	writer->as->owner = writer;
	writer->first_label = arrlenu(writer->as->labels);
	for (uint32_t i = 0; i < FUNCTION_LABELS + arrlenu(graph->blocks); i++)
		label_new(writer->as);

	note_outside(writer);
	writer->strategy->write_entry(writer);
	write_edge(writer, 0, 0);
	write_blocks(writer);
	writer->strategy->finish(writer);
	emit_align(writer->as, CODE_ALIGNMENT);
	dispatch_free(writer->gotos);
	xfree(writer->starts_cached);
	xfree(writer->closings);
	xfree(writer->counter_of);
	xfree(writer->live);
	layout_free(&writer->layout);
}

static struct writer writer_new(struct promotion *promotion, const struct graph *graph,
				struct assembler *as)
{
	uint32_t index = graph->index;
	return (struct writer){
		.promotion = promotion,
		.strategy = promotion->strategy,
		.as = as,
		.index = index,
		.graph = graph,
		.function = &promotion->functions[index],
		.liveness = &promotion->liveness[index],
		.layout = layout_blocks(graph, promotion->functions[index].runs),
		.live = liveness_by_insn(graph, &promotion->liveness[index]),
		.counter_plan = &promotion->request.counter_plans[index],
		.context_reg = promotion->functions[index].context_reg,
		.now = { .function_index = index },
	};
}

void copy_write(struct promotion *promotion, uint32_t function_index, struct assembler *as)
{
	struct promoted_function *function = &promotion->functions[function_index];
	AUTO(graph_release)
	struct graph graph = graph_unpack(promotion->request.program, function_index, WITH_INSNS);
	struct writer writer = writer_new(promotion, &graph, as);
	struct counter_plan *counter_plan = &promotion->request.counter_plans[function_index];
	counter_plan->counts_bins = true;
	counter_plan_find_comparisons(counter_plan, promotion->request.counting,
				      promotion->request.program->image, &graph);
	counter_plan->counters = promotion->strategy->choose_counters(&writer);
	counter_plan_add_comparisons(counter_plan);
	arrtrim(counter_plan->counters);
	function->context_reg = writer.context_reg;
	function->shape.function_id = promotion->request.first_function_id + function_index;
	function->shape.is_transparent = graph.is_transparent;
	write_function(&writer);
	for (enum function_label which = 0; which < FUNCTION_LABELS; which++)
		promotion->symbols[function_symbol(function_index, which)] =
			own_label(&writer, which);
}

void copy_rewrite(struct promotion *promotion, uint32_t function_index, struct assembler *as)
{
	AUTO(graph_release)
	struct graph graph = graph_unpack(promotion->request.program, function_index, WITH_INSNS);
	struct writer writer = writer_new(promotion, &graph, as);
	writer.is_rewrite = true;
	write_function(&writer);
}

struct position *copy_positions(struct promotion *promotion, uint32_t function_index)
{
	struct assembler as = { 0 };
	struct position *sections[SECTION_COUNT] = { 0 };
	struct writer writer = writer_new(
		promotion, program_graph(promotion->request.program, function_index, WITH_INSNS),
		&as);
	writer.positions = sections;
	writer.is_rewrite = true;
	write_function(&writer);
	assembler_free(&as);

	struct position *positions = NULL;
	for (enum section section = 0; section < SECTION_COUNT; section++) {
		FOR_EACH(position, sections[section]) {
			position->offset += writer.function->place->starts[section];
			arrput(positions, *position);
		}
		arrfree(sections[section]);
	}
	return positions;
}
